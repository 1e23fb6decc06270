"""A user's script: experiments on its own Ray, and then on freddie's. It fails by an assertion.

python as_a_library.py STORE PLUGIN
"""

import faulthandler
import gc
import logging
import os
import random
import secrets
import signal
import sys
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

GUARDS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}
os.environ.update(GUARDS)

import numpy as np  # noqa: E402
import psutil  # noqa: E402
import ray  # noqa: E402
import sympy  # noqa: E402, F401  torch imports it late, and it adds a filter for its own warnings
import torch  # noqa: E402
from ray._private import ray_constants  # noqa: E402
from ray._private.node import Node  # noqa: E402

import freddie_core as fc  # noqa: E402
from freddie_core import testing  # noqa: E402
from freddie_core.experiments.ray_cluster import read_environment_again  # noqa: E402
from freddie_core.experiments.trials import Experiment  # noqa: E402
from freddie_core.memory import keep_freed_memory  # noqa: E402

TINY = {"data": sys.argv[1], "arch": "tiny", "steps": 4}
API_SERVER, RAY_INIT, ON_EVENT = Node.start_api_server, ray.init, Experiment.on_event


def state():
    workspace = os.environ["FREDDIE_HOME"]
    return {
        "environment": dict(os.environ),
        "folder": (Path.cwd(), list(sys.path)),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)],
        "loggers": [logging.getLogger(name).level for name in ("", "ray", "ray.tune", "freddie_core")],
        "handlers": list(logging.root.handlers),
        "warnings": list(warnings.filters),
        "streams": (sys.stdout, sys.stderr, sys.excepthook, faulthandler.is_enabled()),
        "ray": (Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER, ray.is_initialized()),
        "memory": (gc.get_threshold(), keep_freed_memory.cache_info().currsize),
        "threads": (torch.get_num_threads(), [thread.name for thread in threading.enumerate()]),
        "children": [] if ray.is_initialized() else psutil.Process().children(recursive=True),
        "files": [file.path for file in psutil.Process().open_files() if file.path.startswith(workspace)],
        "random": (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),  # noqa: NPY002
    }


@contextmanager
def leaving_no_trace():
    before = state()
    yield
    if changed := {name: (before[name], now) for name, now in state().items() if now != before[name]}:
        CHANGED.append(changed)


def init_only_if_guarded(**options):
    assert Node.start_api_server is not API_SERVER and not ray_constants.ENABLE_RAY_CLUSTER
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0" and os.environ["RAY_AUTH_MODE"] == "token"
    return RAY_INIT(**options)


def interrupt_the_second_trial(experiment, trial, event):
    if trial.place:
        raise KeyboardInterrupt
    ON_EVENT(experiment, trial, event)


def on_the_users_ray():
    Experiment.on_event = interrupt_the_second_trial
    with leaving_no_trace(), suppress(KeyboardInterrupt):
        fc.search(trials=2, **TINY)
    Experiment.on_event = ON_EVENT
    deadline = time.monotonic() + 60
    while ray.available_resources().get("CPU") != 1:
        assert time.monotonic() < deadline, "an interrupted trial keeps its worker"
        time.sleep(0.2)
    assert ray.get(ray.put("still there")) == "still there"
    return ray.get_runtime_context().get_node_id()[:8]


CHANGED = []
testing.load_plugin(sys.argv[2])
with leaving_no_trace():
    fc.train(**TINY)

ray.init, Node.start_api_server = init_only_if_guarded, lambda *args, **kwargs: None
with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
    ray.init(address="local", include_dashboard=False, num_cpus=1, object_store_memory=100 * 2**20, _temp_dir=folder)
    try:
        users_node = on_the_users_ray()
    finally:
        ray.shutdown()
psutil.wait_procs(psutil.Process().children(recursive=True), timeout=10)

# As for a user who has imported Ray and set nothing.
Node.start_api_server = API_SERVER
for name in GUARDS:
    del os.environ[name]
read_environment_again()
with leaving_no_trace():
    found = fc.search(resume=True)
assert [node == users_node for node in found.trials["node"]] == [True, False]
assert found.leaderboard["model"].to_list() == [os.fspath(found)] and found.gaps.is_empty()
assert not CHANGED, CHANGED
