"""Parallel work gives the serial run's numbers, on local workers and on a Dask cluster."""

import joblib
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from robsm import RobustScoreMatching, edge_stability, load_sachs
from robsm.experiments import SQUARE_ROOT, run_experiment

pytestmark = pytest.mark.filterwarnings("ignore::robsm.PathWarning")


def results(n_jobs):
    data = load_sachs().data
    fits = [
        RobustScoreMatching("sqrt", selector=s, n_jobs=n_jobs, random_state=0).fit(data)
        for s in ("fdr", "cv", "stars")
    ]
    runs = run_experiment(SQUARE_ROOT, n_runs=4, n_jobs=n_jobs, random_state=0)
    return [
        edge_stability(fits[0], data, n_resamples=6),
        runs.drop(columns="roc"),
        *(fit.edges_ for fit in fits),
    ]


@pytest.fixture(scope="module")
def serial():
    return results(1)


def assert_same(tables, expected):
    for table, other in zip(tables, expected, strict=True):
        pd.testing.assert_frame_equal(table, other, check_exact=True)


def test_local_workers(serial):
    assert_same(results(2), serial)


def test_tall_fit_ignores_the_threads_and_gives_them_back():
    X = np.random.default_rng(0).normal(size=(60_000, 20)).cumsum(axis=1)
    fits = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            before = [pool["num_threads"] for pool in threadpool_info()]
            fits.append(RobustScoreMatching().fit(X).interactions_)
            assert [pool["num_threads"] for pool in threadpool_info()][: len(before)] == before
    np.testing.assert_allclose(*fits, rtol=1e-9)


def test_dask_cluster(serial):
    from dask.distributed import Client, get_task_stream

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**options), joblib.parallel_config(backend="dask"), get_task_stream() as stream:
        assert_same(results(-1), serial)
    assert len({task["worker"] for task in stream.data}) == 2
