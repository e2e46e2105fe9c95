"""Compiles, caches and launches kernels on CUDA, HIP, OpenCL, Vulkan and the host.

`kiln.device()` opens a device, and its `kernel` method gives a kernel that can be called with arrays.
"""

import atexit
import os

from . import _core, _hooks
from ._device import Device
from ._engine import BuildInfo, DeviceInfo, Engine, Stats, configure, default_engine, device, devices, stats
from ._errors import ArgumentError, CompileError, Error
from ._kernel import Candidate, Kernel, Program, Tuned
from ._memory import DeviceArray, LocalMemory
from ._request import Part, Source
from ._stream import Event, Stream

__all__ = [
    "ArgumentError",
    "BuildInfo",
    "Candidate",
    "CompileError",
    "Device",
    "DeviceArray",
    "DeviceInfo",
    "Engine",
    "Error",
    "Event",
    "Kernel",
    "LocalMemory",
    "Part",
    "Program",
    "Source",
    "Stats",
    "Stream",
    "Tuned",
    "configure",
    "default_engine",
    "device",
    "devices",
    "stats",
]
__version__: str = _core.version

for _name in __all__:
    globals()[_name].__module__ = __name__  # For tracebacks and help().

_core.set_hooks(_hooks)
atexit.register(_core.finish_at_exit)
os.register_at_fork(after_in_child=_core.forget_after_fork)
