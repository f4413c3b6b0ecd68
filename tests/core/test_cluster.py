import os
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest
from helpers import quick_run, tiny_task

import simevals
from simevals.engine.cluster import _on_worker


@pytest.fixture
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as started:
        yield started


def test_a_cluster_that_loses_a_worker_gives_the_local_table(cluster, table, tmp_path):
    table.to_parquet("table.parquet")
    # The first worker to run this is killed. The marker's absolute path is the only thing that they share.
    Path("mine.py").write_text(
        "import os, signal\nfrom pathlib import Path\ndef mine(cases, context):\n"
        f"    if not (marker := Path({str(tmp_path / 'killed')!r})).exists():\n"
        "        marker.touch()\n        os.kill(os.getpid(), signal.SIGKILL)\n"
        "    return context.rng.normal(size=cases.shape)\n"
    )
    task = simevals.get_task("fraud", data=pd.read_parquet("table.parquet"), label="fraud")
    explainers = ["shap", simevals.get_explainer("mine.py:mine")]
    Path("mine.py").unlink()
    Path("table.parquet").unlink()
    settings = {"explainers": explainers, "agents": ["mlp"], "cache": False}
    remote = simevals.run(task, scheduler=cluster.scheduler_address, **settings)
    assert Path("killed").exists()
    pd.testing.assert_frame_equal(remote.table, simevals.run(task, **settings).table, check_exact=True)

    episodes, settings = tiny_task("counterfactual"), {"explainers": ["shap"], "agents": ["linear"], "cache": False}
    remote = simevals.run(episodes, scheduler=cluster, **settings)
    pd.testing.assert_frame_equal(remote.table, simevals.run(episodes, **settings).table, check_exact=True)

    text = {
        "task": {"cases": 100, "encoder": "lsa"},
        "explainers": ["shap", "semantic"],
        "agents": ["reader"],
        "cache": False,
    }
    remote = simevals.run("paper-matching", scheduler=cluster, **text)
    pd.testing.assert_frame_equal(remote.table, simevals.run("paper-matching", **text).table, check_exact=True)


def test_an_explainer_that_kills_its_worker_fails_alone(table):
    def killer(cases, context):
        os._exit(1)

    # One worker holds both items, and Dask gives up on both at its first death.
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, scheduler_kwargs={"allowed_failures": 0}) as cluster:
        result = quick_run(table, [killer, "random"], scheduler=cluster, cache=False)
    assert list(result.failures) == ["killer"] and "'killer' killed the worker" in result.failures["killer"]
    pd.testing.assert_frame_equal(result.predictions, quick_run(table, ["random"]).predictions, check_exact=True)


def test_a_worker_with_other_versions_is_refused():
    with pytest.raises(RuntimeError, match="other versions of 'captum' than"):
        _on_worker(None, {"captum": "0.1", "absent here": "1"})


def test_jobs_limits_every_librarys_threads(table):
    def threads(cases, context):
        import numba
        import threadpoolctl

        return np.full(
            cases.shape,
            max(numba.get_num_threads(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())),
        )

    task = simevals.get_task("fraud", data=table, label="fraud")
    assert simevals.run(task, explainers=[threads], agents=["linear"], jobs=1).shown["threads/age"][0] == 1
