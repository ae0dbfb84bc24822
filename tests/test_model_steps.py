"""Each step of the fit under a model earns its place, on any seed; see `steps.py`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import log_ndtr
from steps import FIRST_SEED, Step, check
from test_model_route import ANGLES, NORMAL, angles, chain

from benchmarks import tables as t
from benchmarks.tables import bent, normal
from robsm import Box, Gamma, Gaussian, RobustScoreMatching, SquareRoot, Term
from robsm.graph.corrections import empirical_z
from robsm.inference import neighbourhoods
from robsm.inference.all_pairs import Scan
from robsm.inference.equations import EndRows, NodeFit
from robsm.inference.sandwich import Sandwich
from robsm.inference.scan import scan
from robsm.inference.taper import Ramp, Taper, cell_taper

pytestmark = pytest.mark.filterwarnings("ignore::robsm.DataWarning")

IN_BOX = Gaussian(domain=Box(-99, 99))
SQRT = partial(t.model, "sqrt")
NO_RAMP = Ramp(50, 60)


def own_model(case, rng):
    """The normal law as a model of one's own, scaled so that Θ holds the partial correlations."""
    model = replace(NORMAL, pair=Term(lambda x, y: x * y, lambda x, y: y, lambda x, y: 0))
    return replace(case, X=case.X * np.sqrt(case.precision.diagonal()), options={"model": model})


def unchanged(first, *_):
    return first


STEPS = {
    "the cells' taper": Step(
        "inference.taper.NARROW",
        NO_RAMP,
        [normal(1000, t.chain, 10, 0.6), partial(t.cells, 0.05, 0, 10), own_model],
        "bias",
        -0.2,
        0.1,
    ),
    "the rows' taper": Step(
        "inference.taper.ROW_RAMP",
        NO_RAMP,
        [normal(1000, t.chain, 20, 0.8), partial(t.noise_rows, 0.1, 3), own_model],
        "bias",
        -0.1,
        0.1,
    ),
    "screening on a symmetric scale": Step(
        "analysis.model_route._about_normal",
        lambda model, X, *_: X,
        [normal(1000, t.chain, 10, 0.5), bent(lambda X: -log_ndtr(-X)), SQRT],
        "cells",
        0,
        0.005,
    ),
    "gaps are drawn from the model": Step(
        "inference.table.MOST_ROUNDS",
        0,
        [
            normal(5000, t.chain, 8, 0.7),
            t.missing_given_neighbour,
            bent(lambda X: (X + 4).clip(0.1) ** 2),
            SQRT,
        ],
        "bias",
        -0.07,
        0.07,
    ),
    "found edges complete the sets": Step(
        "analysis.model_route.omissions_matter",
        lambda *_: False,
        [normal(40, t.chain, 40, 0.85), partial(t.model, IN_BOX)],
        "fdr",
        0,
        0.25,
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_table_needs_the_step(name, monkeypatch):
    check(STEPS[name], monkeypatch)


class InnerStep(NamedTuple):
    """A step that shows in something other than the edges, which `figure(rng)` measures."""

    name: str
    without: object
    figure: Callable[[np.random.Generator], float]
    low: float
    high: float
    n_tables: int = 3


def diagonal(rng):
    X = rng.normal(size=(3000, 3))
    return RobustScoreMatching(NORMAL).fit(X).interactions_.diagonal().mean()


def unrelated(rng, n=40, m=100):
    return RobustScoreMatching(IN_BOX).fit(rng.normal(size=(n, m))).result_


def far_null_z(rng):
    """The mean of the 20 largest |z| of 4,950, which is 3.2 for the normal law."""
    return np.sort(abs(unrelated(rng).tests.z))[-20:].mean()


def chance_neighbours(rng):
    return np.mean([len(given) for given in unrelated(rng, 100, 60).conditioning])


def neighbours_held(rng):
    """The share of a clique's edges that the sets hold. The lasso proposes too few."""
    case = own_model(t.gaussian(partial(t.cliques, 2, 9, 0.6), 2000, rng), rng)
    sets = RobustScoreMatching(**case.options).fit(case.X).result_.conditioning
    return np.mean([np.count_nonzero(case.precision[j, given]) for j, given in enumerate(sets)]) / 8


def rows_in_use(rng):
    X = rng.exponential(size=(100, 20))
    return RobustScoreMatching("sqrt").fit(X).result_.route.table.taper.node.mean()


def edges_examined(rng):
    """The share of a short table's edges whose weight is that of both ends' own equations."""
    X = Gaussian().sample(chain(60, 0.3), 100, random_state=rng)
    result = RobustScoreMatching(IN_BOX, fdr=0.4).fit(X).result_
    return np.isclose(result.route.influences(result.edges)[0], result.weights).mean()


INNER_STEPS = {
    "the taper's slope": InnerStep(
        "inference.taper.cell_taper",
        lambda v, ramp: (cell_taper(v, ramp)[0], 0 * v),
        diagonal,
        0.9,
        1.1,
    ),
    "a small table keeps its tails": InnerStep(
        "inference.taper.LARGE_TABLE", 1, rows_in_use, 0.99, 1
    ),
    "pruning": InnerStep("inference.neighbourhoods._prune", unchanged, chance_neighbours, 0, 0.5),
    "a higher bar on a wide table": InnerStep(
        "inference.neighbourhoods.CHANCE_SHARE", 1e9, chance_neighbours, 0, 0.5
    ),
    "growing": InnerStep("inference.neighbourhoods._grow", unchanged, neighbours_held, 0.96, 1),
    "promising pairs are examined": InnerStep(
        "inference.all_pairs.EXAMINED_PER_COLUMN", 0, edges_examined, 0.98, 1, 10
    ),
    "a margin for the far tail": InnerStep(
        "inference.all_pairs.TAIL_ROWS", 0, far_null_z, 2, 3.13, 6
    ),
    "a cap on empirical likelihood": InnerStep(
        "inference.edges._size_of_mean",
        lambda rows: empirical_z(rows / np.linalg.norm(rows)),
        far_null_z,
        2,
        3.13,
        6,
    ),
}


@pytest.mark.parametrize("name", INNER_STEPS)
def test_a_figure_needs_the_step(name, monkeypatch):
    step = INNER_STEPS[name]
    seeds = range(FIRST_SEED, FIRST_SEED + step.n_tables)

    def within_bounds():
        figure = np.mean([step.figure(np.random.default_rng(seed)) for seed in seeds])
        return step.low <= figure <= step.high

    assert within_bounds()
    monkeypatch.setattr(f"robsm.{step.name}", step.without)
    assert not within_bounds()


N_ROWS = 2500  # several blocks of the kernels and of the scan, the last of them short


def node_fits(model, X, sets):
    taper = Taper.narrow(model.cell_scale(X), np.ones(X.T.shape, bool))
    return [NodeFit(model.nodes(X)(j), taper, j, np.array(given, int)) for j, given in sets.items()]


@pytest.fixture(params=[SquareRoot(centered=True), Gamma(), ANGLES], ids=type)
def model_and_table(request):
    rng = np.random.default_rng(FIRST_SEED)
    X = angles(N_ROWS, 6, rng) if request.param is ANGLES else rng.gamma(3, size=(N_ROWS, 6))
    return request.param, X


def test_influences_are_widened_by_leverage(model_and_table):
    (fit,) = node_fits(*model_and_table, {1: [0, 4, 2]})
    z, w = fit.equation.z, fit.equation.w
    gamma = (w * z) @ z.T
    leverage = w * (z * np.linalg.solve(gamma, z)).sum(axis=0)
    psi = fit.equation.psi(fit.theta)
    assert np.allclose(psi.sum(axis=1), 0, atol=1e-5)
    assert np.allclose(fit.influence, -np.linalg.solve(gamma, psi) / (1 - leverage), atol=1e-8)


def test_examining_a_target_is_fitting_it_as_a_neighbour(model_and_table):
    (fit,) = node_fits(*model_and_table, {1: [0, 4]})
    whole = fit.given([0, 4, 2])
    ends = EndRows.empty(2, N_ROWS)
    for place, start in enumerate([fit, whole]):
        start.examine(2, np.ones(N_ROWS, bool), ends, place)
    assert np.allclose(ends.null_rows.sum(axis=1), whole.theta[-1])
    assert np.allclose(ends.null_rows[0], ends.null_rows[1])
    assert np.allclose(ends.influence[1], whole.influence[-1])
    errors = Sandwich().error(ends.influence)
    assert np.isclose(*errors, rtol=0.01) and (ends.correction > 1).all()


def test_the_scan_is_the_examination_of_targets_that_have_no_taper(model_and_table):
    fits = node_fits(*model_and_table, {1: [0, 4], 3: [], 5: [4]})
    fits[0].taper.neighbour[2] = 1
    ends = EndRows.empty(3, N_ROWS)
    for place, fit in enumerate(fits):
        fit.examine(2, np.ones(N_ROWS, bool), ends, place)
    for sandwich in Sandwich(), Sandwich(np.arange(N_ROWS) // 5):
        estimate, error = np.array(scan(fits, sandwich))[..., 2].T
        assert np.allclose(estimate, ends.null_rows.sum(axis=1))
        assert np.allclose(error, sandwich.error(ends.null_rows * [fit.factors for fit in fits]))


def test_obvious_neighbours_need_no_second_scan(monkeypatch):
    X = Gaussian().sample(chain(8, 0.4), 2000, random_state=FIRST_SEED)
    monkeypatch.setattr(neighbourhoods, "_grow", unchanged)
    fits, _ = neighbourhoods.search(node_fits(Gaussian(), X, {2: [], 5: [0]}), Sandwich())
    assert all({fit.j - 1, fit.j + 1} <= set(fit.neighbours) for fit in fits)


def test_a_set_has_five_rows_for_each_neighbour():
    X = np.random.default_rng(FIRST_SEED).normal(size=(40, 16))
    X[:, 0] = X[:, 1:].sum(axis=1) + X[:, 0] / 1000
    taper = Taper.flat(np.ones(40), np.ones((16, 40), bool))
    start = NodeFit(Gaussian().nodes(X)(0), taper, 0, np.arange(1, 16))
    (fit,), _ = neighbourhoods.hold([start], Sandwich())
    assert 0 < len(fit.neighbours) <= 8


def test_the_scan_allows_for_the_hot_deck_in_a_targets_gaps():
    rng = np.random.default_rng(FIRST_SEED)
    X = Gaussian().sample(chain(2, 0.3), 40_000, random_state=rng)
    X[rng.random(len(X)) < 0.5, 1] = np.nan
    table = RobustScoreMatching(NORMAL).fit(X).result_.route.table
    alone = Scan.of(
        table, [np.empty(0, int)] * 2, lambda fits, sandwich: (fits, scan(fits, sandwich))
    )
    assert -0.36 < alone.estimate[0, 1] < -0.22
