"""Kernels, programs, and the result of tuning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._memory import DeviceArray

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._device import Device

# In the order of kiln::Origin.
ORIGINS = ("compiled", "memory", "disk", "bundle", "remote")


class Kernel(_core.Callable):
    """A kernel on one device, from `Device.kernel`. `kernel(*arguments, grid=blocks, block=threads)` launches it.

    `grid` and `block` are a number or up to three. An argument is an array, a number, the bytes of a struct, or None
    for a null pointer. Each is checked against its parameter, and an array is never copied.

    The launch is queued on `stream=` if that is given, and else on the current stream of the arrays' framework. If
    that has none, as NumPy and JAX have not, the call returns when the launch has ended. It also takes
    `shared_bytes=`, on CUDA and HIP `cooperative=`, and on CUDA `cluster=`.

    If it is not built yet, all that needs its code waits for the build, and raises the build's error.
    """

    _kiln_kernel: _core.Kernel

    def __init__(self, device: Device, native: _core.Kernel) -> None:
        self._kiln_call, self._kiln_kernel = _core.launch, native
        self.device = device
        """The device that runs it."""

    if TYPE_CHECKING:

        def __call__(
            self,
            *arguments: object,
            grid: int | Sequence[int],
            block: int | Sequence[int],
            stream: object = None,
            shared_bytes: int = 0,
            cluster: int | Sequence[int] | None = None,
            cooperative: bool = False,
        ) -> None:
            """Checks the arguments, and launches `grid` blocks of `block` threads."""

    def is_ready(self) -> bool:
        """Whether its build has ended."""
        return self._kiln_kernel.is_ready()

    def wait(self) -> Kernel:
        """Waits for its build, and returns this kernel."""
        self._kiln_kernel.handle()
        return self

    @property
    def origin(self) -> str:
        """Where its binary came from: `compiled`, `memory`, `disk`, `bundle` or `remote`."""
        return ORIGINS[self._kiln_kernel.build_info()[0]]

    @property
    def log(self) -> str:
        """The compiler's warnings, also after a cache hit."""
        return self._kiln_kernel.build_info()[1]

    @property
    def native(self) -> int:
        """The driver's handle, such as a `CUfunction`."""
        return self._kiln_kernel.handle()

    def suggest_block_size(self, shared_bytes: int = 0) -> int:
        """The block size that fills the device best, given the dynamic shared memory of a block."""
        return self._kiln_kernel.suggest_block_size(shared_bytes)

    def variable(self, name: str, dtype: DTypeLike, shape: int | Sequence[int] | None = None) -> DeviceArray:
        """Its module's variable `name`, on CUDA, HIP or the host. By default it has one axis."""
        return DeviceArray(self.device._native, dtype, shape, self._kiln_kernel.variable(name))


def wrap_kernel(
    device: Device, loaded: _core.LoadedKernel, any_layout: bool, stream: _core.Stream | None = None
) -> Kernel:
    return Kernel(device, _core.Kernel(device._native, loaded, stream, any_layout, False))


class Program:
    """One build with many kernels, which share its variables. `Device.program` makes one."""

    def __init__(self, device: Device, native: _core.Program) -> None:
        self._device, self._native = device, native

    @property
    def kernel_names(self) -> list[str]:
        """The names that `kernel` takes."""
        return self._native.names()

    @property
    def log(self) -> str:
        """The compiler's warnings, also after a cache hit."""
        return self._native.log()

    def kernel(self, name: str, *, any_layout: bool = False) -> Kernel:
        """The kernel `name`: one that is no template, or an instance that was given to `Device.program`."""
        return wrap_kernel(self._device, self._native.kernel(name), any_layout)

    def variable(self, name: str, dtype: DTypeLike, shape: int | Sequence[int] | None = None) -> DeviceArray:
        """Its variable `name`, on CUDA, HIP or the host. By default it has one axis."""
        return DeviceArray(self._device._native, dtype, shape, self._native.variable(name))


class Candidate(NamedTuple):
    """One way to build and launch a kernel that is being tuned."""

    block: tuple[int, int, int]
    """One of the `blocks`."""
    defines: dict[str, int]
    """One value for each macro in `vary`."""


class Tuned(NamedTuple):
    """The winner of `Device.tune`."""

    kernel: Kernel
    """Built with the candidate's defines."""
    candidate: Candidate
    """What to launch it with."""
    origin: str
    """Where the choice came from. It is `compiled` if it was measured now."""
