"""Other methods that choose a graph. Each maps tables to masks (m, m) of edges, by method.

A mask is None where a method refuses the table.
"""

from contextlib import suppress

import numpy as np
import pandas as pd
from common import in_r, standardized
from scipy import linalg, stats
from sklearn.covariance import MinCovDet
from sklearn.preprocessing import SplineTransformer
from tables import Case, partial_correlations

FDR = 0.1  # robsm's default
Graphs = dict[str, list[np.ndarray | None]]


def adjusted(case: Case) -> np.ndarray | pd.DataFrame:
    """The table with its covariates and clusters projected out, since no peer takes them.

    Numeric covariates get cubic splines. The rows returned are orthonormal contrasts, so normal
    rows stay independent, and a peer counts the right degrees of freedom.
    """
    if not case.design:
        return case.X
    design = pd.DataFrame(case.design.get("covariates"))
    if "clusters" in case.design:
        design["cluster"] = pd.Categorical(case.design["clusters"])
    terms = [
        SplineTransformer().fit_transform(column.to_frame())
        if pd.api.types.is_numeric_dtype(column)
        else pd.get_dummies(column, dtype=float)
        for _, column in design.items()
    ]
    return linalg.null_space(np.hstack(terms).T).T @ case.X


def normal_scores(X: np.ndarray) -> np.ndarray:
    return stats.norm.ppf(pd.DataFrame(X).rank() / (1 + np.sum(~np.isnan(X), axis=0)))


def tested(covariance: np.ndarray, n: int) -> np.ndarray | None:
    """Fisher's test of each partial correlation, at Benjamini and Hochberg's rate."""
    m = len(covariance)
    if n <= m + 3 or not np.isfinite(covariance).all():
        return None
    pairs = np.triu_indices(m, 1)
    r = partial_correlations(np.linalg.pinv(covariance))[pairs].clip(-1, 1)
    p = 2 * stats.norm.sf(abs(np.arctanh(r)) * np.sqrt(n - m - 1))
    found = np.zeros((m, m), bool)
    found[pairs] = stats.false_discovery_control(np.nan_to_num(p, nan=1)) <= FDR
    return found


def _from_r(task: str, tables: list[np.ndarray], *arguments: object) -> np.ndarray:
    """A matrix for each table, NaN where the package fails. Empty if it is not installed."""
    n, m = tables[0].shape
    answer = in_r(task, np.vstack(tables), n, *arguments)
    return np.empty((0, m, m)) if answer is None else answer[1].reshape(-1, m, m)


def _masks(matrices: np.ndarray, cut: float = 0) -> list[np.ndarray | None]:
    return [None if np.isnan(matrix).any() else abs(matrix) > cut for matrix in matrices]


def fisher_tests(tables: list[np.ndarray]) -> Graphs:
    def test(X: np.ndarray) -> np.ndarray | None:
        n = int(np.median(~np.isnan(X).T @ (1.0 * ~np.isnan(X))))  # a typical pair's rows
        return tested(pd.DataFrame(X).corr().to_numpy(), n)

    return {
        "tests": [test(X) for X in tables],
        "tests on ranks": [test(normal_scores(X)) for X in tables],
    }


def robust_tests(tables: list[np.ndarray]) -> Graphs:
    found: Graphs = {}
    with suppress(ValueError):  # it refuses gaps, and most tables with ties
        fits = [MinCovDet(random_state=0).fit(X) for X in tables]
        found["MCD"] = [tested(fit.covariance_, fit.support_.sum()) for fit in fits]
    for name in "cellMCD", "DDC":
        found[name] = [tested(S, len(tables[0])) for S in _from_r(f"cellWise.{name}", tables)]
    return found


def ebic_glasso(tables: list[np.ndarray]) -> Graphs:
    return {"EBICglasso": _masks(_from_r("qgraph.graphs", tables))}


def silggm(tables: list[np.ndarray]) -> Graphs:
    return {"SILGGM": _masks(_from_r("SILGGM.graphs", list(map(standardized, tables)), FDR))}


def silggm_on_ranks(tables: list[np.ndarray]) -> Graphs:
    return {"SILGGM on ranks": silggm(list(map(normal_scores, tables)))["SILGGM"]}


def _at_bayesian_rate(probabilities: np.ndarray) -> np.ndarray | None:
    """The most edges whose mean posterior probability of being false is at most the rate."""
    if np.isnan(probabilities).any():
        return None
    pairs = np.transpose(np.triu_indices(len(probabilities), 1))
    false = 1 - probabilities[*pairs.T]
    order = false.argsort()
    chosen = order[false[order].cumsum() <= FDR * np.arange(1, len(order) + 1)]
    found = np.zeros(probabilities.shape, bool)
    found[*pairs[chosen].T] = True
    return found


def bdgraph(tables: list[np.ndarray]) -> Graphs:
    probabilities = _from_r("BDgraph.probabilities", tables)
    return {
        "BDgraph": _masks(probabilities, cut=0.5),  # its own default
        "BDgraph at the rate": list(map(_at_bayesian_rate, probabilities)),
    }


def mgm_levels(frame: pd.DataFrame) -> list[int]:
    """Categorical and binary columns are declared as such, and the others as Gaussian, by a 1."""
    return [
        column.nunique() if column.dtype == "category" or column.nunique() == 2 else 1
        for _, column in frame.items()
    ]


def coded(frame: pd.DataFrame) -> np.ndarray:
    return frame.apply(lambda x: x.cat.codes if x.dtype == "category" else x).to_numpy(float)


def mgm(tables: list[np.ndarray | pd.DataFrame]) -> Graphs:
    frames = list(map(pd.DataFrame, tables))
    codes, levels = list(map(coded, frames)), mgm_levels(frames[0])
    return {
        f"mgm, {rule}": _masks(_from_r("mgm.graphs", codes, rule, *levels))
        for rule in ("CV", "EBIC")
    }
