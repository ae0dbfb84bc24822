"""robsm beside its peers, in CPU time on one thread."""

import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import graph_peers
import lags
import numpy as np
import pandas as pd
import tables as t
from common import (
    Record,
    gaussian_chain,
    in_r,
    personality_items,
    sparse_gaussian,
    squared_gaussian,
    standardized,
    stock_returns,
    timed,
)

import robsm
from robsm import Gaussian, SquareRoot, random_interactions, score_matching_path
from robsm.models.power import PowerInteraction


def record(work: str, peer: str, ours: float, theirs: float, agreement: str) -> Record:
    return {"work": work, "peer": peer, "robsm_s": ours, "peer_s": theirs, "agreement": agreement}


def time_path(X: np.ndarray, model: PowerInteraction, **options: float) -> tuple[float, robsm.Path]:
    def work() -> robsm.Path:
        path = score_matching_path(X, model, **{"min_ratio": 0.1, **options})
        assert path.converged.all() and len(path.interactions) == 30
        return path

    return timed(work)


def path_races(
    work: str, X: np.ndarray, model: PowerInteraction, *, blocks: bool = False, **options: float
) -> Iterator[Record]:
    ours, path = time_path(X, model, **options)
    last, n_edges = path.interactions[-1].toarray(), path.n_edges[-1]
    setting = "exp" if model.nonnegative else "gaussian"
    if peer := in_r(
        "genscore.path",
        X,
        setting,
        model.centered,
        options.get("beta", 0),
        penalties=path.penalties,
    ):
        differ = np.triu((peer[1].reshape(last.shape) != 0) != (last != 0), 1).sum()
        yield record(work, "genscore", ours, peer[0], f"{differ} of {n_edges} edges differ")
    if not model.nonnegative and (peer := in_r("glassoFast.path", X, n_edges, "both")):
        size = np.count_nonzero(np.triu(peer[1].reshape(last.shape), 1))
        yield record(work, "glassoFast", ours, peer[0], f"{n_edges} and {size} edges")
    if not model.nonnegative and (peer := in_r("huge.mb", X, n_edges)):
        yield record(work, "huge", ours, peer[0], f"{n_edges} and {peer[1][0]:.0f} edges")
    for name, count in {"n/5": len(X) // 5, "n": len(X)}.items() if blocks else ():
        seconds, other = time_path(X, model, n_blocks=count)
        yield record(
            f"{work}, K = {name}",
            "robsm at K = 1",
            seconds,
            ours,
            f"{other.n_edges[-1]} and {n_edges} edges",
        )


def paths() -> Iterator[Record]:
    def draw(
        model: PowerInteraction, n: int, m: int, graph: str = "random", **options: float
    ) -> np.ndarray:
        return model.sample(
            random_interactions(m, graph, random_state=1, **options), n, random_state=2
        )

    if (stocks := stock_returns()) is not None:
        yield from path_races("Gaussian path, stock returns", stocks, Gaussian(True), blocks=True)
    yield from path_races(
        "Square-root path, 1000 × 200", squared_gaussian(1000, 200), SquareRoot(True), blocks=True
    )
    yield from path_races("Gaussian path, 200 × 20", draw(Gaussian(), 200, 20), Gaussian(True))
    yield from path_races(
        "Square-root path, 200 × 10, with η", draw(SquareRoot(), 200, 10), SquareRoot()
    )
    others = {
        "Gaussian, 200 × 20, to 0.001": (
            draw(Gaussian(), 200, 20),
            Gaussian(True),
            {"min_ratio": 1e-3},
        ),
        "Gaussian with η, grid, 500 × 100": (
            standardized(draw(Gaussian(), 500, 100, "grid")) + 1,
            Gaussian(),
            {},
        ),
        "Gaussian, hubs, 300 × 300, β = 0.1": (
            standardized(draw(Gaussian(), 300, 300, "hub")),
            Gaussian(True),
            {"beta": 0.1},
        ),
        "Gaussian, wide, 100 × 600, β = 0.5": (
            sparse_gaussian(100, 600),
            Gaussian(True),
            {"beta": 0.5, "min_ratio": 0.3},
        ),
        "Gaussian, tall, 100,000 × 30": (sparse_gaussian(100_000, 30), Gaussian(True), {}),
        "Gaussian, near-singular chain, 500 × 100": (
            standardized(np.random.default_rng(3).normal(size=(500, 100)).cumsum(axis=1)),
            Gaussian(True),
            {},
        ),
        "Square root with η, scale-free, 500 × 60": (
            draw(SquareRoot(), 500, 60, "scale_free"),
            SquareRoot(),
            {},
        ),
        "Square root with η, wide, 80 × 150, β = 0.3": (
            squared_gaussian(80, 150),
            SquareRoot(),
            {"beta": 0.3},
        ),
        "Square root, tall, 50,000 × 20": (squared_gaussian(50_000, 20), SquareRoot(True), {}),
    }
    for work, (X, model, options) in others.items():
        yield from path_races(work, X, model, **options)


def time_default(X: np.ndarray) -> tuple[float, int]:
    """Return the time of the default fit, and its number of edges."""
    with warnings.catch_warnings(action="ignore"):
        return timed(lambda: len(robsm.RobustScoreMatching().fit(X).edges_))


def default_fit() -> Iterator[Record]:
    from sklearn.covariance import GraphicalLassoCV

    if (stocks := stock_returns()) is not None:
        ours, n_edges = time_default(stocks)
        with warnings.catch_warnings(action="ignore"):
            theirs, peer = timed(lambda: GraphicalLassoCV().fit(stocks), warm_up=False)
        sizes = f"{n_edges} and {np.count_nonzero(np.triu(peer.precision_, 1))} edges"
        yield record("Default fit, stock returns", "GraphicalLassoCV", ours, theirs, sizes)

    if (items := personality_items()) is not None:
        # With gaps, most of the peer's time goes to ranking each pair of columns afresh.
        for name, X in ("", items), (", complete rows", items[~np.isnan(items).any(axis=1)]):
            if peer := in_r("qgraph.speed", X):
                ours, n_edges = time_default(X)
                work = f"Default fit, personality items{name}"
                sizes = f"{n_edges} and {np.count_nonzero(peer[1]) // 2} edges"
                yield record(work, "EBICglasso", ours, peer[0], sizes)

    rng = np.random.default_rng(1)
    X = gaussian_chain(1000, 50)
    X = np.where(rng.random(X.shape) < 0.1, rng.normal(6, 1, X.shape), X)
    if peer := in_r("cellWise.speed", X):
        ours, n_edges = time_default(X)
        work = "Default fit, 1000 × 50, 10% outlying cells"
        yield record(work, "cellMCD", ours, peer[0], f"{n_edges} edges, for a chain of 49")


def tally(truth: np.ndarray, ours: np.ndarray, theirs: np.ndarray, things: str) -> str:
    """Say how many true and false things each of two masks holds."""
    counts = (
        f"{np.sum(found & truth):,} true and {np.sum(found & ~truth):,} false"
        for found in (ours, theirs)
    )
    return f"{' against '.join(counts)}, of {truth.sum():,} {things}"


def time_graph(case: t.Case) -> tuple[float, np.ndarray]:
    """Return the time of the default fit, and the mask (m, m) of its edges."""
    with warnings.catch_warnings(action="ignore"):
        seconds, fit = timed(lambda: robsm.RobustScoreMatching().fit(case.X, **case.design))
    return seconds, t.edge_mask(fit.edges_, fit.n_features_in_)


def graph_race(
    work: str, case: t.Case, peer: str, task: str, *arguments: object
) -> Iterator[Record]:
    table = graph_peers.coded(pd.DataFrame(case.X))
    if answer := in_r(task, table, len(table), *arguments):
        ours, found = time_graph(case)
        theirs = np.triu(answer[1].reshape(found.shape), 1) != 0
        yield record(work, peer, ours, answer[0], tally(t.true_edges(case), found, theirs, "edges"))


def wide_race() -> Iterator[Record]:
    case = t.draw([t.normal(200, t.chain, 300, 0.5)], seed=1)
    yield from graph_race("Default fit, 200 × 300", case, "SILGGM", "SILGGM.speed", graph_peers.FDR)


def ratings_race() -> Iterator[Record]:
    case = t.draw([t.normal(300, t.questionnaire, 5, 5), t.bent(t.likert)], seed=1)
    work = "Default fit, 300 × 25 ratings"
    yield from graph_race(work, case, "EBICglasso", "qgraph.speed")
    yield from graph_race(work, case, "SILGGM", "SILGGM.speed", graph_peers.FDR)


def nominal_race() -> Iterator[Record]:
    case = t.draw([partial(t.categories, 5, 800)], seed=1)
    levels = graph_peers.mgm_levels(case.X)
    yield from graph_race("Nominal columns, 800 × 15", case, "mgm", "mgm.speed", "EBIC", *levels)


def series_race() -> Iterator[Record]:
    diary = t.diary(1, 334, np.random.default_rng(1))  # 300 of its prompts are answered
    if peer := lags.graphical_var(diary):
        ours, fit = timed(partial(lags.fitted, diary))
        others = ~np.eye(len(diary.slopes), dtype=bool)
        counted = np.array([others, np.triu(others)])  # no self-loops, and each pair once
        truth = np.array([diary.slopes, diary.precision]) != 0
        masks = (mask & counted for mask in (truth, lags.networks(fit), peer[1]))
        work = "One series, 300 × 10, lags=1"
        yield record(work, "graphicalVAR", ours, peer[0], tally(*masks, "edges"))


def screener_race() -> Iterator[Record]:
    case = t.draw([t.normal(3000, t.grid, 8, 10), partial(t.moderate_cells, 0.05)], seed=1)
    if peer := in_r("cellWise.DDC_speed", case.X):
        flagged = robsm.Screener().fit_transform(case.X) != case.X
        flags = tally(case.bad_cells, flagged, peer[1].reshape(flagged.shape) > 0, "outlying cells")
        for method in "fit", "fit_transform":
            ours = timed(partial(getattr(robsm.Screener(), method), case.X))[0]
            yield record(f"Screener.{method}, 3,000 × 80", "DDC", ours, peer[0], flags)


def levels_race() -> Iterator[Record]:
    """The fit with a covariate, beside the plain fit to the table before the levels shifted it."""
    rng = np.random.default_rng(1)
    plain = t.normal(10_000, t.grid, 5, 10)(rng)
    level = rng.integers(500, size=len(plain.X))
    shifted = plain.X + rng.normal(size=(500, plain.X.shape[1]))[level]
    ours, found = time_graph(
        t.Case(shifted, plain.precision, design={"covariates": level.astype(str)})
    )
    theirs, plain_found = time_graph(plain)
    edges = tally(t.true_edges(plain), found, plain_found, "edges")
    work = "Default fit, 10,000 × 50, a covariate of 500 levels"
    yield record(work, "robsm on the plain table", ours, theirs, edges)


def jobs() -> Iterator[Record]:
    """Each job beside the package that is made for it, on a table whose truth is known."""
    for race in wide_race, ratings_race, nominal_race, series_race, screener_race, levels_race:
        yield from race()


def hard_tables() -> Iterator[Record]:
    """The default fit on a hard table, beside itself on an easy one of that size."""
    rng = np.random.default_rng(1)
    correlated = 0.9**0.5 * rng.normal(size=(1000, 1)) + 0.1**0.5 * rng.normal(size=(1000, 1000))
    complete = gaussian_chain(2000, 500)
    gappy = np.where(rng.random(complete.shape) < 0.2, np.nan, complete)
    for work, hard, peer, easy in [
        ("1000 × 1000, all correlations 0.9", correlated, "a chain", gaussian_chain(1000, 1000)),
        ("2000 × 500, 20% missing", gappy, "the complete table", complete),
    ]:
        ours, n_edges = time_default(hard)
        theirs, easy_edges = time_default(easy)
        sizes = f"{n_edges} and {easy_edges} edges"
        yield record(f"Default fit, {work}", f"robsm on {peer}", ours, theirs, sizes)


def medians() -> Iterator[Record]:
    for n, p in (100_000, 10), (20_000, 200), (200, 5000):
        X = np.random.default_rng(0).exponential(size=(n, p))
        X[: n // 10] += 5
        ours, median = timed(partial(robsm.geometric_median, X))
        peers = {
            task.replace(".", " "): in_r(task, X)
            for task in ("Gmedian.Weiszfeld", "pcaPP.l1median", "pcaPP.VaZh")
        }
        if find_spec("geom_median"):
            from geom_median.numpy import compute_geometric_median

            peers["geom-median"] = timed(
                lambda X=X: compute_geometric_median(X).median, warm_up=False
            )
        if found := {name: peer for name, peer in peers.items() if peer}:
            name = min(found, key=lambda name: found[name][0])
            gap = abs(found[name][1] - median).max()
            yield record(
                f"Geometric median, {n:,} × {p:,}", name, ours, found[name][0], f"{gap:.0e} apart"
            )


def others() -> Iterator[Record]:
    theta = random_interactions(10, random_state=0)
    ours, X = timed(
        lambda: SquareRoot().sample(theta, 500, burn_in=1000, thinning=100, random_state=0)
    )
    if peer := in_r("genscore.gen", theta, 500):
        yield record(
            "Square-root sampler, 51,000 sweeps of 10",
            "genscore",
            ours,
            peer[0],
            f"means {X.mean():.2f} and {peer[1].mean():.2f}",
        )
    X = np.random.default_rng(0).exponential(size=(1000, 2))
    ours, depths = timed(lambda: robsm.tukey_depth(X, X))
    if peer := in_r("ddalpha.depth", X):
        yield record(
            "Tukey depth, 1,000 points in the plane",
            "ddalpha",
            ours,
            peer[0],
            f"{np.sum(abs(depths - peer[1]) > 1e-9)} depths differ",
        )


def run() -> Iterator[Record]:
    for group in paths, medians, others, default_fit, jobs, hard_tables:
        yield from group()
