"""CuPy's `RawKernel` and `RawModule`, built and cached by Kiln. Defining one starts its compile."""

from __future__ import annotations

import math
import os
import re
import warnings
import weakref
from collections.abc import Iterable, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, TextIO

import cupy
from cupy.cuda import driver, get_current_stream
from cupy.cuda.compiler import CompileException
from cupy.cuda.runtime import getDevice

from . import _core, _errors
from ._device import Device
from ._engine import device as open_device
from ._kernel import Program
from ._request import Source, options_of

__all__ = ["CompileError", "RawKernel", "RawModule"]

# The values of CUfunction_attribute.
_ATTRIBUTES = {
    "max_threads_per_block": 0,
    "shared_size_bytes": 1,
    "const_size_bytes": 2,
    "local_size_bytes": 3,
    "num_regs": 4,
    "ptx_version": 5,
    "binary_version": 6,
    "cache_mode_ca": 7,
    "max_dynamic_shared_size_bytes": 8,
    "preferred_shared_memory_carveout": 9,
}

_launch = _core.raw_kernel_call(get_current_stream)


class CompileError(_errors.CompileError, CompileException):  # type: ignore[misc]
    """A failed build, which a handler of either library's exception catches."""

    def __init__(self, message: str, source: str = "", name: str = "", options: Sequence[str] = (), *_: str) -> None:
        CompileException.__init__(self, message, source, name, options)
        self.log = message


@lru_cache
def _options_of(options: tuple[str, ...], code_may_include: bool) -> list[_core.Option]:
    """The options with which CuPy would compile."""
    usual = {"-ftz": "-ftz=true", "-std=": "--std=c++17", "default-": "-default-device"}
    chosen = ["-rdc=true" if option in ("-dc", "--device-c") else option for option in options]
    chosen += [option for mark, option in usual.items() if not any(mark in given for given in options)]
    root = os.path.join(os.path.dirname(cupy.__file__), "_core", "include")
    folders = [*(os.path.join(root, "cupy", "_cccl", name) for name in ("cub", "thrust", "libcudacxx")), root]
    # A build with no include folder needs no check of its headers.
    may_include = code_may_include or any("include" in option for option in options)
    return options_of([], {"options": chosen, "include_dirs": folders if may_include else []})


def _open(number: int) -> Device:
    device = open_device(f"cuda:{number}")
    device._follow_log_level()
    return device


def _has_context() -> bool:
    try:
        return bool(driver.ctxGetCurrent())
    except (driver.CUDADriverError, RuntimeError):
        return False


class _Definition:
    """Code that is built once on each device, and as early as can be done without starting CUDA."""

    # Defined before the program used a GPU. It may yet fork, or choose another GPU.
    _unstarted: ClassVar[weakref.WeakKeyDictionary[_Definition, None]] = weakref.WeakKeyDictionary()

    code: str
    options: tuple[str, ...]
    backend = "nvrtc"
    translate_cucomplex: bool
    enable_cooperative_groups: bool

    def _define(self, code: str, options: Iterable[str], translate_cucomplex: bool, cooperative: bool) -> None:
        self.code, self.options = code, tuple(options)
        self.translate_cucomplex, self.enable_cooperative_groups = translate_cucomplex, cooperative
        self._started: dict[int, _core.Kernel] = {}
        if _has_context():
            self._start_all()
            self._try_to_start()
        else:
            _Definition._unstarted[self] = None

    @staticmethod
    def _start_all() -> None:
        for reference in _Definition._unstarted.keyrefs():
            definition = reference()
            if definition is not None and _Definition._unstarted.pop(definition, False) is None:
                definition._try_to_start()

    def _try_to_start(self) -> None:
        try:
            self._start(getDevice())
        except _errors.Error:
            return  # Its first use raises that again.

    def _start(self, device: int) -> _core.Kernel | None:
        raise NotImplementedError

    def _request(self, name: str) -> _core.Request:
        if not all(isinstance(option, str) for option in self.options):  # The cache of options could not hash it.
            raise _errors.ArgumentError(f"`options` must be text, not {self.options!r}")
        code = self.code
        if self.translate_cucomplex:
            code = re.sub(r"(?m)^[ \t]*#[ \t]*include[ \t]*<cuComplex\.h>", "#include <cupy/cuComplex_bridge.h>", code)
            headers = ("complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h")
            code = "".join(f"#include <cupy/{header}>\n" for header in headers) + f"#line 1\n{code}"
        return _core.Request(name, [Source("source", code)._native], [], _options_of(self.options, "include" in code))

    def _as_cupy_would(self, error: _errors.CompileError) -> CompileError:
        return CompileError(str(error), self.code, "source", self.options)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_started": {}, "_built": {}}


class RawKernel(_Definition, _core.Callable):
    """Takes the arguments of `cupy.RawKernel`. With `jitify` or the backend `nvcc`, it gives CuPy's own.

    `kernel(grid, block, args, shared_mem=0, stream=None)` checks `args`, and launches it on `stream` or else on CuPy's
    current one.
    """

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        backend = arguments[3] if len(arguments) > 3 else keywords.get("backend", "nvrtc")
        if backend != "nvrtc" or keywords.get("jitify"):
            return cupy.RawKernel(*arguments, **keywords)
        made = _core.Callable.__new__(cls)
        made._kiln_call = _launch
        return made

    def __init__(
        self,
        code: str,
        name: str,
        options: Iterable[str] = (),
        backend: str = "nvrtc",
        *,
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        jitify: bool = False,
    ) -> None:
        self.name = self.__name__ = name
        self._module: RawModule | None = None
        self._built: dict[int, _core.Kernel] = {}
        self._define(code, options, translate_cucomplex, enable_cooperative_groups)

    if TYPE_CHECKING:

        def __call__(
            self,
            grid: Sequence[int],
            block: Sequence[int],
            args: Sequence[Any],
            shared_mem: int = 0,
            stream: object = None,
        ) -> None:
            """Checks `args`, and launches the kernel on `stream` or else on CuPy's current one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return RawKernel.__new__, (type(self),), self.__getstate__()

    def compile(self, log_stream: TextIO | None = None) -> None:
        """Waits for the build on the current device, and writes the compiler's warnings to `log_stream`."""
        _, log = self._on(getDevice()).build_info()
        if log_stream is not None:
            log_stream.write(log)

    @property
    def kernel(self) -> SimpleNamespace:
        """An object whose `ptr` is the `CUfunction` on the current device."""
        built = self._on(getDevice())
        return SimpleNamespace(ptr=built.handle(), module=built)

    @property
    def attributes(self) -> dict[str, int]:
        """What the driver says of the kernel. Each is also an attribute of this object."""
        return {name: getattr(self, name) for name in _ATTRIBUTES}

    def _prepare(
        self, grid: Sequence[int], block: Sequence[int], shared_mem: int
    ) -> tuple[_core.Kernel, Sequence[int], bool]:
        """The kernel and the grid of a launch, and whether it is cooperative. A call asks unless it has a kernel."""
        kernel = self._on(getDevice())
        if self.enable_cooperative_groups:
            return kernel, self._resident_grid(kernel, grid, block, shared_mem), True
        self._kiln_kernel = kernel
        return kernel, grid, False

    def _start(self, device: int) -> _core.Kernel:
        if device not in self._started:
            self._started[device] = _core.Kernel(_open(device)._native, self._request(self.name), False, True, True)
        return self._started[device]

    def _on(self, device: int) -> _core.Kernel:
        if device not in self._built:
            self._start_all()
            try:
                built = self._module._kernel(self.name, device) if self._module else self._start(device)
                built.handle()  # Waits for the build.
            except _errors.CompileError as error:
                raise self._as_cupy_would(error) from None
            self._built[device] = built
        return self._built[device]

    @staticmethod
    def _resident_grid(
        kernel: _core.Kernel, grid: Sequence[int], block: Sequence[int], shared_mem: int
    ) -> Sequence[int]:
        """As in CuPy, a cooperative grid with one axis shrinks to what the device can run at once."""
        each = driver.occupancyMaxActiveBlocksPerMultiprocessor(kernel.handle(), math.prod(block), shared_mem)
        most = each * _open(getDevice()).info.compute_units
        if grid[0] <= most or math.prod(grid) != grid[0]:
            return grid
        warnings.warn(f"The grid size will be reduced from {grid[0]} to {most}, which can run at once.", stacklevel=3)
        return (most,)


def _attribute(name: str, number: int) -> property:
    def get(self: RawKernel) -> int:
        return int(driver.funcGetAttribute(number, self.kernel.ptr))

    def assign(self: RawKernel, value: int) -> None:
        driver.funcSetAttribute(self.kernel.ptr, number, value)

    is_writable = number >= _ATTRIBUTES["max_dynamic_shared_size_bytes"]
    return property(get, assign if is_writable else None, doc=f"The driver's CU_FUNC_ATTRIBUTE_{name.upper()}.")


for _name, _number in _ATTRIBUTES.items():
    setattr(RawKernel, _name, _attribute(_name, _number))


class RawModule(_Definition):
    """Takes the arguments of `cupy.RawModule`. With `path`, `jitify` or the backend `nvcc`, it gives CuPy's own."""

    def __new__(cls, **keywords: Any) -> Any:
        if keywords.get("path") is not None or keywords.get("backend", "nvrtc") != "nvrtc" or keywords.get("jitify"):
            return cupy.RawModule(**keywords)
        return super().__new__(cls)

    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | None = None,
        options: Iterable[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Iterable[str] | None = None,
        jitify: bool = False,
    ) -> None:
        if code is None:
            raise _errors.ArgumentError("a RawModule needs either `code` or `path`")
        self.name_expressions = tuple(name_expressions or ())
        self._built: dict[int, Program] = {}
        self._define(code, options, translate_cucomplex, enable_cooperative_groups)

    def compile(self, log_stream: TextIO | None = None) -> None:
        """Waits for the build on the current device, and writes the compiler's warnings to `log_stream`."""
        log = self._on(getDevice()).log
        if log_stream is not None:
            log_stream.write(log)

    def get_function(self, name: str) -> RawKernel:
        """The kernel `name`, or the instance that one of the `name_expressions` spells."""
        function: RawKernel = RawKernel.__new__(RawKernel)
        function.__dict__.update(self.__getstate__(), name=name, __name__=name, _module=self)
        function._on(getDevice())
        return function

    def get_global(self, name: str) -> Any:
        """The variable `name` on the current device, as a `cupy.cuda.MemoryPointer`."""
        memory = self._on(getDevice())._native.variable(name)
        return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(memory._address, memory.nbytes, memory), 0)

    def _start(self, device: int) -> None:
        _core.prefetch_program(_open(device)._native, self._request(""), list(self.name_expressions))

    def _on(self, device: int) -> Program:
        if device not in self._built:
            self._start_all()
            on = _open(device)
            try:
                self._built[device] = Program(on, _core.Program(on._native, self._request(""), self.name_expressions))
            except _errors.CompileError as error:
                raise self._as_cupy_would(error) from None
        return self._built[device]

    def _kernel(self, name: str, device: int) -> _core.Kernel:
        program = self._on(device)
        return _core.Kernel(program._device._native, program._native.kernel(name), None, True, True)
