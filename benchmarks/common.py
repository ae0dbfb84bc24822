"""What the benchmarks share: timing, the bridge to R, and the tables."""

import shutil
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from robsm import Gaussian, SquareRoot

Record = dict[str, Any]


def timed(
    work: Callable[[], Any], *, warm_up: bool = True, seconds: float = 2
) -> tuple[float, Any]:
    """Return the least CPU time of one call, over batches of at least 0.2 s, and its result."""
    if warm_up:
        work()
    best, total = np.inf, 0.0
    while total < seconds:
        start, calls, spent = time.process_time(), 0, 0.0
        while spent < 0.2:
            result, calls = work(), calls + 1
            spent = time.process_time() - start
        best, total = min(best, spent / calls), total + spent
    return best, result


def in_r(
    task: str, X: np.ndarray, *arguments: object, penalties: Any = ()
) -> tuple[float, np.ndarray] | None:
    """Return the CPU time and the result of a task in peers.R, or None if its package is absent."""
    if not shutil.which("Rscript"):
        return None
    with TemporaryDirectory() as folder:
        np.ascontiguousarray(X, float).tofile(Path(folder, "x.bin"))
        np.array(penalties, float).tofile(Path(folder, "penalties.bin"))
        command = [
            "Rscript",
            Path(__file__).with_name("peers.R"),
            task,
            folder,
            *X.shape,
            *arguments,
        ]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if done.returncode == 3:
            return None
        if done.returncode:
            raise RuntimeError(done.stderr)
        result = np.fromfile(Path(folder, "result.bin"))
    return result[0], result[1:]


def standardized(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / X.std(axis=0)


@cache
def stock_returns() -> np.ndarray | None:
    """The 1,257 × 452 standardised log-returns in the R package huge, if that is installed."""
    found = in_r("huge.stocks", np.zeros((1, 1)))
    return found and standardized(found[1].reshape(-1, 452))


def personality_items() -> np.ndarray | None:
    """The 2,800 answers to 25 items in the R package psych, with their gaps, if it is installed."""
    found = in_r("psych.personality", np.zeros((1, 1)))
    # R's NA is a signalling NaN, on which NumPy warns.
    return found and np.where(np.isnan(found[1]), np.nan, found[1]).reshape(-1, 25)


def gaussian_chain(n: int, m: int, seed: int = 0) -> np.ndarray:
    """Normal rows whose neighbouring columns have the partial correlation 0.4."""
    theta = np.eye(m) - 0.4 * (np.eye(m, k=1) + np.eye(m, k=-1))
    return Gaussian().sample(theta, n, random_state=seed)


def sparse_precision(m: int, rng: np.random.Generator) -> np.ndarray:
    """About 4 entries ±U(0.5, 1) in each row, and a diagonal of 0.4 plus 0.9 of their sum."""
    upper = sparse.triu(sparse.random_array((m, m), density=min(4 / m, 1), random_state=rng), 1)
    upper.data = rng.uniform(0.5, 1, upper.nnz) * rng.choice([-1, 1], upper.nnz)
    theta = (upper + upper.T).toarray()
    return theta + np.diag(0.4 + 0.9 * abs(theta).sum(axis=1))


def sparse_gaussian(n: int, m: int, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return standardized(Gaussian().sample(sparse_precision(m, rng), n, random_state=rng))


def squared_gaussian(n: int, m: int, seed: int = 0) -> np.ndarray:
    """A positive table for the square-root paths."""
    return 0.01 + sparse_gaussian(n, m, seed) ** 2


def sparse_square_root(n: int, m: int, seed: int = 0) -> np.ndarray:
    """Rows from the square-root model, for the default fit."""
    rng = np.random.default_rng(seed)
    return SquareRoot().sample(sparse_precision(m, rng), n, random_state=rng)
