"""Everything else that users call, on a small and a large input."""

import io
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd
from common import Record, sparse_gaussian, sparse_square_root, timed

import robsm
from robsm import RobustScoreMatching

COMMAND = str(Path(sys.executable).with_name("robsm"))


def wall(*command: str, repeats: int = 3, **environment: str) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        times.append(time.perf_counter() - start)
    return min(times)


def processes() -> Iterator[tuple[str, float]]:
    yield (
        "import numba, pandas, sklearn.base",
        wall(sys.executable, "-c", "import numba, pandas, sklearn.base"),
    )
    yield "import robsm", wall(sys.executable, "-c", "import robsm")
    yield "robsm fit --example sachs", wall(COMMAND, "fit", "--example", "sachs")
    with TemporaryDirectory() as folder:
        yield (
            "the same, compiling its kernels",
            wall(COMMAND, "fit", "--example", "sachs", repeats=1, NUMBA_CACHE_DIR=folder),
        )
        for n, m in (2000, 500), (100_000, 50):
            pd.DataFrame(sparse_gaussian(n, m)).add_prefix("x").to_csv(
                file := f"{folder}/x.csv", index=False, float_format="%.5f"
            )
            yield f"robsm fit, {n:,} × {m}", wall(COMMAND, "fit", file, repeats=2)


def calls(n: int, m: int) -> dict[str, Callable[[], object]]:
    X, positive = sparse_gaussian(n, m), sparse_square_root(n, m)
    theta = robsm.random_interactions(m, edge_probability=3 / m, random_state=0)
    fit, plane = RobustScoreMatching().fit(X), X[:, :2]

    def drawn(plot: Callable[..., plt.Axes]) -> None:
        plot(fit).figure.savefig(io.BytesIO())
        plt.close("all")

    return {
        "default fit": lambda: RobustScoreMatching().fit(X),
        "copula": lambda: RobustScoreMatching("copula").fit(X),
        "square root": lambda: RobustScoreMatching("sqrt").fit(positive),
        "reweight=False": lambda: RobustScoreMatching(reweight=False).fit(X),
        "n_edges=2m": lambda: RobustScoreMatching(n_edges=2 * m).fit(X),
        **{
            f'selector="{s}"': lambda s=s: RobustScoreMatching(selector=s).fit(X)
            for s in ("ebic", "cv", "stars")
        },
        "edge_stability, 20 resamples": lambda: robsm.edge_stability(fit, X, n_resamples=20),
        "score": lambda: fit.score(X),
        "Gaussian sample": lambda: robsm.Gaussian().sample(theta, n),
        "square-root sample": lambda: robsm.SquareRoot().sample(theta, n),
        "tukey_depth of all rows, 2 columns": lambda: robsm.tukey_depth(plane, plane),
        "tukey_median, 2 columns": lambda: robsm.tukey_median(plane),
        **{
            plot.__name__: lambda plot=plot: drawn(plot)
            for plot in (
                robsm.plot_network,
                robsm.plot_interactions,
                robsm.plot_path,
                robsm.plot_outliers,
            )
        },
    }


def run() -> Iterator[Record]:
    plt.switch_backend("agg")
    for work, seconds in processes():
        yield {"work": work, "size": "process", "seconds": seconds}
    for n, m in (200, 20), (2000, 500):
        for work, call in calls(n, m).items():
            with warnings.catch_warnings(action="ignore"):
                yield {
                    "work": work,
                    "size": f"{n:,} × {m}",
                    "seconds": timed(call, warm_up=n < 1000)[0],
                }
