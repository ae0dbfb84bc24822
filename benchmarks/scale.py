"""Time and peak memory of large jobs, each in a process of its own."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import Record, sparse_gaussian, sparse_square_root, squared_gaussian

import robsm

JOBS = [
    ("default fit", "gaussian", 1000, 5000, 1),
    ("default fit", "gaussian", 1000, 5000, 2),
    ("default fit", "sqrt", 1000, 2000, 1),
    ("default fit", "sqrt", 1000, 2000, 2),
    ("default fit", "gaussian", 100_000, 50, 1),
    ("default fit", "gaussian", 1_000_000, 50, 1),
    ("default fit", "gaussian", 1_000_000, 50, 2),
    ("path", "sqrt", 1000, 1000, 1),
    ("path", "sqrt", 1000, 1000, 2),
]


def measure(work: str, model: str, file: str) -> Record:
    def fit(X: np.ndarray) -> int:
        if work == "path":
            return int(robsm.score_matching_path(X, robsm.SquareRoot(centered=True)).n_edges[-1])
        return len(robsm.RobustScoreMatching(model).fit(X).edges_)

    resource.setrlimit(resource.RLIMIT_AS, (12 * 2**30,) * 2)
    X = np.load(file)
    fit(X[:500, :150])  # load the kernels
    start = time.perf_counter()
    edges = fit(X)
    seconds = time.perf_counter() - start
    # getrusage would report the parent's peak if that were higher.
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line
    )
    return {"seconds": seconds, "peak_GB": int(peak.split()[1]) * 1024 / 1e9, "edges": edges}


def run() -> Iterator[Record]:
    if sys.platform != "linux":
        return
    for work, model, n, m, threads in JOBS:
        draw = (
            sparse_gaussian
            if model == "gaussian"
            else squared_gaussian
            if work == "path"
            else sparse_square_root
        )
        with TemporaryDirectory() as folder:
            np.save(
                file := f"{folder}/x.npy",
                draw(n, m),
            )
            environment = os.environ | dict.fromkeys(
                ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads)
            )
            output = subprocess.check_output(
                [sys.executable, __file__, work, model, file], env=environment
            )
        yield {
            "work": work,
            "model": model,
            "rows": n,
            "columns": m,
            "threads": threads,
            **json.loads(output),
        }


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
