"""Makes a PyTorch without CUDA act as if it had it, over the doubles of NVIDIA's libraries in rankwire-cuda.

A tensor on the GPU is really on the CPU, so its kernels run at once, as on a stream that never falls behind. But its
address is one of the driver's double, which the host cannot touch and which ends with the tensor's storage. Every
tensor is on the GPU, unless one of the common factories has made it for the CPU.
"""

import contextlib
import ctypes
import functools
import subprocess
import threading
import types
from pathlib import Path

import torch

SOURCES = Path(__file__).resolve().parents[2] / "rankwire-cuda/src/test/c"

# As in double.h.
PINNED_BYTES, NCCL_COLLECTIVES, FAIL_NCCL_INITS, NCCL_INITS, CAPTURING_STREAM = 0, 7, 16, 17, 21

_Unguarded = torch._C.DisableTorchFunction
_state = types.SimpleNamespace(driver=None, index=0, default="cpu")


def build(folder):
    gcc = ["gcc", "-O1", "-fwrapv", "-shared", "-fPIC", "-pthread", f"-I{SOURCES}"]
    driver, nccl = folder / "libcuda.so.1", folder / "libnccl.so.2"
    subprocess.run([*gcc, SOURCES / "cuda.c", f"-Wl,-soname,{driver.name}", "-o", driver], check=True)
    subprocess.run([*gcc, SOURCES / "nccl.c", driver, f"-Wl,-soname,{nccl.name}", "-o", nccl], check=True)


def cell(index):
    """Returns a counter or a switch of the doubles."""
    return _state.driver.doubleValue(index).contents


def install(folder):
    """Like PyTorch, it loads the libraries from a folder of its own, which the system's loader does not search."""
    driver = _state.driver = ctypes.CDLL(f"{folder}/libcuda.so.1")
    ctypes.CDLL(f"{folder}/libnccl.so.2")
    driver.doubleAdopt.restype = ctypes.c_uint64
    driver.doubleValue.restype = ctypes.POINTER(ctypes.c_long)
    _patch_tensors()
    _patch_streams()
    for name in ("arange", "empty", "full", "ones", "randn", "tensor", "zeros"):
        setattr(torch, name, _factory(getattr(torch, name)))
    # As with CUDA, every function then passes through PyTorch's mode for the default device.
    torch.set_default_device("cpu")
    torch.set_default_device = lambda device: setattr(_state, "default", device)
    _patch_futures()


def _patch_futures():
    plain = torch.futures.Future.__init__

    def init(future, devices=None):
        plain(future)
        future.devices = devices

    torch.futures.Future.__init__ = init


class _Adoption:
    def __init__(self, storage):
        self.memory = storage.data_ptr()
        self.disown = _state.driver.doubleDisown
        size = ctypes.c_size_t(storage.nbytes())
        self.address = _state.driver.doubleAdopt(ctypes.c_void_p(self.memory), size, _state.index)
        self.argument = ctypes.c_uint64(self.address)

    def __del__(self):
        self.disown(self.argument)


def _storage(tensor):
    with _Unguarded():
        return tensor.untyped_storage()


def _is_cuda(tensor):
    return not hasattr(_storage(tensor), "is_on_host")


def _placed(tensor, device):
    if torch.device(device).type == "cpu":
        _storage(tensor).is_on_host = True
    return tensor


def _factory(make):
    @functools.wraps(make)
    def factory(*args, device=None, **kwargs):
        return _placed(make(*args, **kwargs), device or _state.default)

    return factory


def _patch_tensors():
    base = torch._C.TensorBase

    def data_ptr(tensor):
        with _Unguarded():
            address, storage = base.data_ptr(tensor), tensor.untyped_storage()
        if not address or not _is_cuda(tensor):
            return address
        if not hasattr(storage, "adoption"):
            storage.adoption = _Adoption(storage)
        return storage.adoption.address + address - storage.adoption.memory

    torch.Tensor.data_ptr = data_ptr
    torch.Tensor.is_cuda = property(_is_cuda)
    torch.Tensor.is_cpu = property(lambda tensor: not _is_cuda(tensor))
    torch.Tensor.device = property(lambda tensor: torch.device(f"cuda:{_state.index}" if _is_cuda(tensor) else "cpu"))


class _Stream:
    def __init__(self, device=None):
        handle = ctypes.c_void_p()
        with _context():
            assert _state.driver.cuStreamCreate(ctypes.byref(handle), 1) == 0
        self.cuda_stream = handle.value

    def synchronize(self):
        with _context():
            assert _state.driver.cuStreamSynchronize(ctypes.c_void_p(self.cuda_stream)) == 0


def _push_context():
    context = ctypes.c_void_p()
    _state.driver.cuInit(0)
    _state.driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), _state.index)
    _state.driver.cuCtxPushCurrent_v2(context)


@contextlib.contextmanager
def _context():
    _push_context()
    yield
    _state.driver.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


def _patch_streams():
    default = _Stream.__new__(_Stream)
    default.cuda_stream = 0
    current = threading.local()

    def set_device(index):
        _state.index = index
        _push_context()

    @contextlib.contextmanager
    def stream(chosen):
        before = getattr(current, "stream", default)
        current.stream = chosen
        try:
            yield
        finally:
            current.stream = before

    torch.cuda.device_count = lambda: 10
    torch.cuda.get_device_capability = lambda device=None: (9, 0)
    torch.cuda.device = contextlib.nullcontext
    torch.cuda.set_device = set_device
    torch.cuda.current_stream = lambda device=None: getattr(current, "stream", default)
    torch.cuda.default_stream = lambda: default
    torch.cuda.stream = stream
    torch.cuda.Stream = _Stream
    torch.cuda.synchronize = default.synchronize
