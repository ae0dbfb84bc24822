"""RobustScoreMatching: what it promises of any table, and of every pairing of options."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from robsm import (
    Gamma,
    Gaussian,
    Power,
    PowerInteraction,
    RobustScoreMatching,
    SquareRoot,
    TruncatedGaussian,
    contaminate,
    load_sachs,
    random_interactions,
    score_matching_path,
)

TRUTH = random_interactions(8, "chain", min_eigenvalue=0.3, random_state=0)
MODELS = [
    *["auto", "gaussian", "copula", "sqrt", "truncated_gaussian", "gamma"],
    Gaussian(centered=True),
    SquareRoot(centered=True, h=Power(2, cap=3)),
    PowerInteraction(0, 0),
    PowerInteraction(0.75, 0.5),
    PowerInteraction(0.5, 1),
]
CHOICES = [{"selector": name} for name in ("fdr", "ebic", "cv", "stars")]
CHOICES += [{"n_edges": 7}, {"penalty": 0.1}]


def pairs(fit):
    return {frozenset(pair) for pair in zip(fit.edges_.source, fit.edges_.target, strict=True)}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("reweight", [True, False])
@pytest.mark.parametrize("choice", CHOICES, ids=str)
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_pairing_gives_a_proper_density(model, choice, reweight):
    X = SquareRoot().sample(TRUTH, 200, eta=np.ones(8), random_state=1)
    X[[3, 50], [1, 4]] = np.nan
    fit = RobustScoreMatching(model, reweight=reweight, random_state=0, **choice).fit(X)
    fit.model_.check_proper(fit.interactions_, fit.eta_)
    assert fit.converged_ and np.isfinite(fit.score(X))
    assert np.count_nonzero(np.triu(fit.interactions_, 1)) == len(fit.edges_)
    assert len(fit.edges_) == choice.get("n_edges", len(fit.edges_))


@pytest.mark.parametrize(
    "model, eta",
    [
        (Gaussian(), 3.0),
        (SquareRoot(), 1.0),
        (TruncatedGaussian(), 1.0),
        (Gamma(), 2.0),
        (PowerInteraction(0, 0), 0.5),
    ],
    ids=str,
)
def test_recovers_the_parameters_in_the_tables_units(model, eta):
    theta, eta = 5 * TRUTH, np.full(8, eta)
    fit = RobustScoreMatching(model).fit(model.sample(theta, 30_000, eta=eta, random_state=2))
    assert np.linalg.norm(fit.interactions_ - theta) < 0.08 * np.linalg.norm(theta)
    assert np.abs(fit.eta_ - eta).mean() < 0.25 * eta.mean() and fit.outliers_.mean() < 0.01


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["auto", "gaussian", "sqrt", "gamma", "copula"]),
    st.sampled_from([(40, 60), (300, 12)]),
    st.sampled_from(["noise", "cells", "cluster"]),
)
@example(65535, "sqrt", (40, 60), "cells")  # a band of cells whose support is all rounding error
@pytest.mark.filterwarnings("ignore::robsm.DataWarning")
def test_order_units_and_mean_change_nothing(seed, name, shape, kind):
    rng, (n, m) = np.random.default_rng(seed), shape
    model = SquareRoot() if name in ("sqrt", "gamma") else Gaussian()
    truth = random_interactions(m, edge_probability=3 / m, random_state=rng)
    X, _ = contaminate(
        model.sample(truth, n, random_state=rng), 0.05, kind, model=model, random_state=rng
    )
    X[rng.random(shape) < 0.02] = np.nan
    units, order = 10 ** rng.uniform(-6, 6, m), rng.permutation(n)
    shift = 0 if model.nonnegative else 100 * rng.normal(size=m)
    one, other = (RobustScoreMatching(name).fit(x) for x in (X, (X[order] + shift) * units))
    scale = np.ones(m) if name == "copula" else units**model.a
    assert np.array_equal(one.outliers_[order], other.outliers_) and pairs(one) == pairs(other)
    reversed_columns = RobustScoreMatching(name).fit(X[:, ::-1]).interactions_
    assert np.allclose(reversed_columns[::-1, ::-1], one.interactions_, rtol=1e-4, atol=1e-6)
    assert np.allclose(
        other.interactions_ * np.outer(scale, scale), one.interactions_, rtol=1e-5, atol=1e-6
    )


@pytest.mark.parametrize("model", ["auto", "gaussian", "sqrt", "copula"])
def test_independent_columns_give_no_edges(model):
    tables = np.random.default_rng(3).gamma(4, size=(40, 150, 12))
    fits = [RobustScoreMatching(model).fit(X) for X in tables]
    assert np.mean([fit.edges_.empty for fit in fits]) >= 0.9
    assert np.mean([fit.outliers_ for fit in fits]) < 0.01


@pytest.mark.filterwarnings("ignore::robsm.DataWarning")
@pytest.mark.parametrize("model", ["sqrt", "copula"])
@pytest.mark.parametrize("share", [0, 0.05, 0.15])
def test_sachs_survives_scaled_rows(model, share):
    data, consensus = load_sachs()
    wrong = np.random.default_rng(4).random(len(data)) < share
    fit = RobustScoreMatching(model).fit(data * np.where(wrong, 20, 1)[:, None])
    known = pairs(fit) & set(map(frozenset, consensus.to_numpy()))
    assert fit.outliers_[wrong].all() and len(fit.edges_) >= 7 and len(known) >= 6


def test_without_reweighting_it_is_the_thesis_estimator():
    X = Gaussian().sample(TRUTH, 200, random_state=5) * np.arange(1, 9) + 7
    fit = RobustScoreMatching(reweight=False, n_blocks=20, penalty=0.1).fit(X)
    Z = X - np.median(X, axis=0)
    Z /= 1.4826 * np.median(abs(Z), axis=0)
    path = score_matching_path(Z, Gaussian(), n_blocks=20, beta=1e-3, penalties=fit.path_.penalties)
    assert np.allclose(
        path.interactions[20].toarray(), fit.path_.interactions[20].toarray(), atol=5e-3
    )
    assert not fit.outliers_.any() and not fit.cell_outliers_.any()


def test_score_ranks_fits_and_ignores_bad_rows():
    train, test = Gaussian().sample(TRUTH, 2000, random_state=6).reshape(2, 1000, 8)
    train, dirty = (contaminate(X, 0.05, "gross", random_state=6)[0] for X in (train, test))
    options = [{}, {"n_edges": 0}, {"reweight": False, "n_blocks": 1, "n_edges": 7}]
    best, *worse = (RobustScoreMatching("gaussian", **option).fit(train) for option in options)
    assert all(best.score(X) > fit.score(X) for fit in worse for X in (test, dirty))
    assert np.isclose(best.score(dirty), best.score(test), rtol=0.05)


def test_copula_finds_the_graph_behind_bent_columns():
    X = Gaussian().sample(TRUTH, 600, random_state=7)
    bent, straight = (
        RobustScoreMatching("copula").fit(x).interactions_ for x in (np.exp(3 * X), X)
    )
    assert np.allclose(bent, straight, atol=0.05) and bent[TRUTH != 0].all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_labels(frame):
    X = Gaussian().sample(TRUTH, 500, random_state=8)
    columns = {
        name: [None, *column[1:]] for name, column in zip("abcdefgh", X.T.tolist(), strict=True)
    }
    fit = RobustScoreMatching().fit(frame(columns))
    graph = fit.to_networkx()
    assert list(graph) == list(fit.feature_names_in_) == list("abcdefgh")
    assert graph["a"]["b"]["weight"] == fit.edges_.set_index(["source", "target"]).weight["a", "b"]
    assert np.sign(graph["a"]["b"]["weight"]) == -np.sign(TRUTH[0, 1])
    assert fit.score(frame(dict(reversed(columns.items())))) == fit.score(frame(columns))


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [RobustScoreMatching(), RobustScoreMatching("sqrt"), RobustScoreMatching("copula")]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_search_clone_and_pickle():
    X = np.exp(Gaussian().sample(TRUTH, 600, random_state=9))
    pipeline = make_pipeline(FunctionTransformer(np.log), RobustScoreMatching())
    search = GridSearchCV(pipeline, {"robustscorematching__n_edges": [0, 3, 7]}).fit(X)
    assert search.best_estimator_[-1].n_edges == 7
    fit = clone(RobustScoreMatching(SquareRoot(h=Power(2, cap=5)), forced_edges=[(0, 5)])).fit(X)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.edges_.equals(fit.edges_) and np.array_equal(copy.path_.n_edges, fit.path_.n_edges)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"model": "poisson"}, "model must be one of"),
        ({"selector": "aic"}, "selector"),
        ({"n_edges": 3, "penalty": 0.1}, "only one"),
        ({"n_edges": 29}, "from 0 to 28"),
        ({"n_blocks": 51}, "from 1 to 50"),
        ({"fdr": 1.5}, "fdr"),
        ({"forced_edges": [(0, 1)], "forbidden_edges": [(1, 0)]}, "both forced and forbidden"),
        ({"forced_edges": [(0, 0)]}, "two different columns"),
        ({"penalty_weights": -np.ones((8, 8))}, "negative"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        RobustScoreMatching(**options).fit(Gaussian().sample(TRUTH, 50, random_state=0))


@pytest.mark.parametrize("model", ["auto", "gaussian", "sqrt", "truncated_gaussian", "copula"])
@pytest.mark.parametrize("reweight", [True, False])
def test_never_writes_to_the_table(model, reweight):
    X = SquareRoot().sample(TRUTH, 100, random_state=10)
    X[0, 0], X[1, 1] = np.nan, 1e9
    X.flags.writeable = False
    assert RobustScoreMatching(model, reweight=reweight).fit(X).converged_


def test_refuses_work_that_cannot_fit():
    with pytest.raises(MemoryError, match="GB"):
        RobustScoreMatching().fit(np.zeros((3, 500_000)))


@pytest.mark.parametrize("model", ["auto", "sqrt", "gamma"])
def test_min_weight_filters_the_weight_that_is_shown(model):
    chain = np.diag([0.15, 0.4] * 3 + [0.15], 1)
    X = SquareRoot().sample(np.eye(8) - chain - chain.T, 4000, random_state=11)
    edges = RobustScoreMatching(model).fit(X).edges_
    least = edges.weight[:3].min() - 0.01
    strong = RobustScoreMatching(model, min_weight=least).fit(X).edges_
    assert len(edges) > 3 and strong.equals(edges[:3])


def test_compositional_refuses_what_a_second_fit_could_not_read():
    X = np.random.default_rng(0).lognormal(size=(50, 6))
    for parts in iter(range(5)), [iter(range(5))]:
        with pytest.raises(ValueError, match="use up"):
            RobustScoreMatching(compositional=parts).fit(X)
