"""Engines, and the one that the package's own functions use."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from . import _core, _logs
from ._device import Device
from ._kernel import ORIGINS
from ._request import BuildOptions, Path, Sources, as_list, request_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Stats(NamedTuple):
    """An engine's counts since it was made."""

    compiles: int
    """Successful compiles of what was asked for."""
    failed_compiles: int
    """Compiles that ended in a `CompileError`."""
    memory_hits: int
    """Requests served from memory, or by another thread's build."""
    disk_hits: int
    """Binaries read from the disk cache."""
    bundle_hits: int
    """Binaries read from a bundle."""
    remote_hits: int
    """Binaries fetched from a remote."""
    evictions: int
    """Kernels dropped from memory."""
    workers_started: int
    """Worker processes started."""
    guesses: int
    """Compiles that prediction has started."""
    used_guesses: int
    """Those of them that have answered a request."""


class BuildInfo(NamedTuple):
    """How a build was obtained."""

    origin: str
    """Where its binary came from: `compiled`, `memory`, `disk`, `bundle` or `remote`."""
    log: str
    """The compiler's warnings, also after a cache hit."""


class DeviceInfo(NamedTuple):
    """What a device is, and its limits."""

    id: str
    """What `kiln.device` takes, such as `cuda:0`."""
    backend: str
    """`cuda`, `hip`, `opencl`, `vulkan` or `host`."""
    name: str
    """The product's name."""
    target: str
    """What its kernels are compiled for, such as `sm_90`."""
    is_gpu: bool
    """False for a device that runs on the CPU."""
    has_double: bool
    """Whether its kernels may use `double`."""
    memory_bytes: int
    """Its memory, or 0 if that is unknown."""
    max_shared_bytes: int
    """The shared memory that a block may have."""
    compute_units: int
    """Multiprocessors, compute units or cores."""
    max_block_threads: int
    """The threads that a block may have."""


class Engine:
    """The caches, the workers and the devices. Most programs use only the default one.

    A setting is the name of a `KILN_` variable, in lower case and without that prefix, as in
    `Engine(cache_dir="~/kernels", jobs=4, defer=True)`. One that is not given comes from the environment.
    """

    def __init__(self, **settings: object) -> None:
        texts = [(f"KILN_{name.upper()}", setting_text(value)) for name, value in settings.items() if value is not None]
        has_level = bool(settings.get("log") or os.environ.get("KILN_LOG", "").strip())
        self._native = _core.Engine(texts, wheel_folders(), None if has_level else _logs.wanted_level())
        if has_level:
            _logs.show_level(self._native.log_level)
        self._devices: dict[str | None, Device] = {}

    def device(self, id: str | None = None) -> Device:
        """The device `id`, such as `cuda:0` or `host`.

        The default is the setting `device`, else the first GPU, else OpenCL, else the host.
        """
        if id not in self._devices:
            native = self._native.open(id)
            opened = Device(self._native, native, info_of(native.info))
            self._devices[id] = self._devices.setdefault(opened.info.id, opened)
        return self._devices[id]

    def devices(self) -> list[DeviceInfo]:
        """Every usable device."""
        return [info_of(native) for native in self._native.devices()]

    def stats(self) -> Stats:
        """The counts so far."""
        counts = self._native.stats()
        return Stats(*(getattr(counts, name) for name in Stats._fields))

    def compile(
        self, target: str, source: Sources, instances: Iterable[str] = (), **how: Unpack[BuildOptions]
    ) -> BuildInfo:
        """Builds into the caches as `Device.program` would, and loads nothing.

        `target` is a device, or a target that needs none, such as `cuda:sm_90`.
        """
        self._native.set_log_level(_logs.wanted_level())
        origin, log = self._native.compile(target, request_of(source, "", how, BuildOptions), as_list(instances))
        return BuildInfo(ORIGINS[origin], log)

    def add_bundle(self, bundle: Path | bytes) -> None:
        """Adds a bundle, as a path or as its bytes. It is asked after the earlier ones and before the disk cache."""
        if isinstance(bundle, bytes):
            self._native.add_bundle(bundle)
        else:
            self._native.add_bundle_file(bundle)

    def export_bundle(self) -> bytes:
        """A bundle of the builds that this engine has compiled or fetched."""
        return self._native.export_bundle()


def info_of(native: _core.DeviceInfo) -> DeviceInfo:
    return DeviceInfo(*(getattr(native, name) for name in DeviceInfo._fields))


def setting_text(value: object) -> bytes:
    if isinstance(value, bool):
        return b"on" if value else b"off"
    if isinstance(value, (list, tuple)):
        return b":".join(map(setting_text, value))
    return os.fsencode(value if isinstance(value, (bytes, os.PathLike)) else str(value))


def wheel_folders() -> list[str]:
    """Where pip has put NVRTC, for CUDA 13 and then for CUDA 12."""
    folders = (
        os.path.join(root, "nvidia", name, "lib") for name in ("cu13", "cuda_nvrtc") for root in sys.path if root
    )
    return [folder for folder in folders if os.path.isdir(folder)]


# A dictionary, since its `setdefault` needs no lock that a fork could leave taken.
_engines: dict[str, Engine] = {}


def default_engine() -> Engine:
    """The engine behind `device`, `devices` and `stats`. Unless `configure` has set it, the environment does."""
    return _engines.get("default") or _engines.setdefault("default", Engine())


def configure(**settings: object) -> Engine:
    """Makes `Engine(**settings)` the default engine, and returns it. Devices opened earlier keep the old one."""
    engine = _engines["default"] = Engine(**settings)
    return engine


def device(id: str | None = None) -> Device:
    """The default engine's device `id`, such as `cuda:0` or `host`. `Engine.device` says which the default is."""
    return default_engine().device(id)


def devices() -> list[DeviceInfo]:
    """Every usable device."""
    return default_engine().devices()


def stats() -> Stats:
    """The default engine's counts so far."""
    return default_engine().stats()
