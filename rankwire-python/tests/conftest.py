import gc
import os
import signal

import pytest
import ranks
import torch


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """The ranks keep their token in the home folder, and the command its caches."""
    os.environ.update(HOME=str(tmp_path_factory.mktemp("home")), OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    os.environ.pop("XDG_CACHE_HOME", None)
    torch.set_num_threads(1)
    # A shell's background job ignores Ctrl-C, and so would its ranks.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A collection in a forked rank would otherwise copy each page that holds an object of PyTorch's.
    gc.freeze()
    yield
    ranks.end_shared_world()
