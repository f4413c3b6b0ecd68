import signal
import sys
import threading
from pathlib import Path

import numba
import numpy as np
import pytest
from helpers import mixed_table, quick_run

import simevals
from simevals.cache import store
from simevals.core import stopwatch
from simevals.engine import training, workers
from simevals.models import tree_reading
from simevals_agents.linear import Linear


def test_ctrl_c_stops_an_agent_and_keeps_what_is_finished():
    stopped, test_over = threading.Event(), threading.Event()

    class Endless(Linear):
        def stages(self, splits, seed):
            try:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                for _ in range(6000):
                    test_over.wait(0.01)
                raise AssertionError("it was left to finish")
            except SystemExit:
                stopped.set()
                raise

    with pytest.raises(KeyboardInterrupt):
        quick_run(mixed_table(200), agents=["linear", Endless()], jobs=1)
    assert stopped.wait(60)
    test_over.set()
    assert len(list(store.cache_folder().glob("predictions/*"))) == 2  # linear's, on the data and on the score


def test_an_agent_that_kills_its_worker_is_named_after_the_others_finish(monkeypatch):
    class Killer(Linear):
        pass

    tries = []

    def dying(items, finish):
        """Like a worker that holds every item when it dies."""
        if any(item.agent.name == "Killer" for item in items.values()):
            tries.append(len(items))
            return list(items)
        return workers._in_turn(items, finish)

    monkeypatch.setattr(workers, "in_threads", lambda jobs, items, finish: dying(items, finish))
    with pytest.raises(simevals.SimEvalsError, match="The agent 'Killer' killed the worker"):
        quick_run(mixed_table(200), agents=["linear", Killer(), "reader"])
    assert tries == [6, 1]
    monkeypatch.setattr(training._Training, "compute", None)
    quick_run(mixed_table(200), agents=["linear", "reader"])


def test_an_explainer_that_exits_fails_alone():
    result = quick_run(mixed_table(200), [{"name": lambda cases, context: sys.exit(), "as": "quitter"}, "random"])
    assert list(result.failures) == ["quitter"]


def test_no_arm_is_charged_for_start_up(monkeypatch):
    """On a clock that moves only when it is told to."""
    seconds, calls = [0], []

    def spend(more):
        seconds[0] += more

    def slowly(function):
        return lambda *arguments, **options: spend(1000) or function(*arguments, **options)

    def mine(cases, context):
        import slow_to_import  # noqa: F401

        calls.append(numba.njit(lambda: 1)())
        spend(3)
        return np.ones(cases.shape)

    Path("slow_to_import.py").write_text("import builtins\nbuiltins.spend(1000)\n")
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr("builtins.spend", spend, raising=False)
    monkeypatch.setattr(stopwatch, "perf_counter", lambda: seconds[0])
    monkeypatch.setattr(numba.core.compiler, "compile_extra", slowly(numba.core.compiler.compile_extra))
    monkeypatch.setattr(tree_reading, "needed_margins", slowly(tree_reading.needed_margins))
    result = quick_run(mixed_table(200), [mine, "shap"], task={"model": "lightgbm"})
    assert seconds[0] >= 3003 and calls == [1]
    assert result.explainers.ms_per_case.tolist() == pytest.approx([3000 / result.facts["cases"], 0], abs=1e-6)
