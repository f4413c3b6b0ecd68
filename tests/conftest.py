import gc
import os
import signal
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from helpers import mixed_table

from simevals.cache import Keys, store
from simevals.pretrained import encoders
from simevals_tasks.image_shortcut import task as image_shortcut

DATA = Path(os.environ.get("SIMEVALS_DATA", "")).resolve()


def pytest_configure():
    """Each test process gets its share of the cores, so that a study does not start processes only to queue."""
    if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        worker = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
        os.sched_setaffinity(0, cores[worker :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])] or cores)


def pytest_collection_finish():
    """The libraries' millions of objects stay for good, so the collector need not walk them again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    if not (DATA / "vehicle_claims").is_dir():
        pytest.skip("set SIMEVALS_DATA to the folder of real data sets")
    return DATA


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table():
    return mixed_table(600)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(store, "user_cache_path", lambda name: folder)


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_works():
    """A shell's background job ignores Ctrl-C, and so would the commands that it starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _each_shortcut_network_is_trained_once():
    """Several tests make the same episodes several times. That training repeats itself is tested by itself."""
    train = image_shortcut.train_network
    done = {}

    def remembered(pixels, labels, rng):
        key = Keys().of(pixels, labels, rng.bit_generator.state)
        if key not in done:
            done[key] = train(pixels, labels, rng), rng.bit_generator.state
        network, rng.bit_generator.state = deepcopy(done[key])
        return network

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(image_shortcut, "train_network", remembered)
        yield


@pytest.fixture(scope="session")
def minilm():
    try:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(encoders.DEFAULT_ENCODER)
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
