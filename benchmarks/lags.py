"""The lagged and contemporaneous networks of simulated diaries, beside graphicalVAR's."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import tables as t
from common import Record, in_r, timed

from robsm import RobustScoreMatching

SEEDS = range(9000, 9010)
N_PENALTIES = 20  # for each of graphicalVAR's two penalties
STUDIES = [(1, 300, False), (1, 300, True), (50, 60, False), (50, 60, True), (200, 14, False)]


def scores(diary: t.Diary, lagged: np.ndarray, contemporaneous: np.ndarray) -> Record:
    """Score the edges (m, m) that were found. Self-loops are not counted."""
    between_columns = ~np.eye(len(lagged), dtype=bool)
    record = {}
    for name, found, truth in (
        ("lagged", lagged, diary.slopes),
        ("contemporaneous", contemporaneous | contemporaneous.T, diary.precision),
    ):
        found, real = found[between_columns], truth[between_columns] != 0
        record[f"{name}_fdr"] = np.sum(found & ~real) / max(found.sum(), 1)
        record[f"{name}_power"] = np.sum(found & real) / max(real.sum(), 1)
    return record


def fitted(diary: t.Diary) -> RobustScoreMatching:
    with warnings.catch_warnings(action="ignore"):
        return RobustScoreMatching(lags=1).fit(diary.X, **diary.design)


def networks(fit: RobustScoreMatching) -> np.ndarray:
    """The masks (2, m, m) of the lagged and the contemporaneous edges."""
    m = fit.n_features_in_
    return np.array([t.edge_mask(edges, m) for edges in (fit.lagged_edges_, fit.edges_)])


def graphical_var(diary: t.Diary) -> tuple[float, np.ndarray] | None:
    """The peer's time on one series, and its masks as in `networks`."""
    order = np.argsort(diary.design["time"])
    table = np.column_stack([diary.X, diary.design["time"] + 1])[order]
    answer = in_r("graphicalVAR.fit", table, N_PENALTIES)
    return answer and (answer[0], answer[1].reshape(2, *diary.slopes.shape) != 0)


def with_graphical_var(diary: t.Diary) -> Record | None:
    answer = graphical_var(diary)
    return answer and scores(diary, *answer[1]) | {"seconds": answer[0]}


def run() -> Iterator[Record]:
    for people, length, spoiled in STUDIES:
        diaries = [t.diary(people, length, np.random.default_rng(seed), spoiled) for seed in SEEDS]
        study = {"people": people, "prompts": length, "spoiled": spoiled}
        own = pd.DataFrame(scores(diary, *networks(fitted(diary))) for diary in diaries).mean()
        seconds = timed(partial(fitted, diaries[0]))[0]
        yield {**study, "method": "robsm", **own, "seconds": seconds}
        peer = list(filter(None, map(with_graphical_var, diaries))) if people == 1 else []
        if peer:
            yield {**study, "method": "graphicalVAR", **pd.DataFrame(peer).mean()}
