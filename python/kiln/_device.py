"""Devices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _core, _logs
from ._kernel import ORIGINS, Candidate, Kernel, Program, Tuned, wrap_kernel
from ._memory import DeviceArray
from ._request import BuildOptions, KernelOptions, Path, Sources, as_list, request_of
from ._stream import Stream

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike
    from typing_extensions import Unpack

    from ._engine import DeviceInfo


class Device:
    """One device, as an engine sees it. `kiln.device` opens one, and any thread may use it."""

    def __init__(self, engine: _core.Engine, native: _core.Device, info: DeviceInfo) -> None:
        self._engine, self._native = engine, native
        self.info = info
        """What it is, and its limits."""
        self.stream = Stream(native, native.own_stream())
        """The stream of launches that name none, and whose arrays' framework has none."""

    def __repr__(self) -> str:
        return f"<kiln.Device {self.info.id}: {self.info.name}>"

    def kernel(self, source: Sources, name: str, **how: Unpack[KernelOptions]) -> Kernel:
        """The kernel `name` in `source`: from memory, else from a cache, else compiled.

        Args:
            source: Text, a `pathlib.Path`, a `Source`, or a list of those, which are joined in order.
            name: The kernel's name.
            template_args: Its template arguments: numbers, dtypes, or source text.
            defines: Macros, each with such a value.
            headers: The text of each header that the source can `#include` by its name.
            include_dirs: Folders to search for headers.
            options: Options for the device's compiler.
            link: Sources, compiled code or `Part` objects, which are built by themselves and linked with it.
            any_layout: Whether its launches take arrays that are not contiguous. It then sees only their start.
        """
        return self._start(source, name, how, wait=True)

    def prefetch(self, source: Sources, name: str, **how: Unpack[KernelOptions]) -> Kernel:
        """The same as `kernel`, but it returns at once, and the kernel is built in the background."""
        return self._start(source, name, how, wait=False)

    def program(self, source: Sources, instances: Iterable[str] = (), **how: Unpack[BuildOptions]) -> Program:
        """One build with all kernels that are no templates, and `instances` such as `k<float, 4>`."""
        return Program(
            self, _core.Program(self._native, self._request(source, "", how, BuildOptions), as_list(instances))
        )

    def tune(
        self,
        source: Sources,
        name: str,
        launch: Callable[[Kernel, Candidate], object],
        *,
        blocks: Iterable[int | Sequence[int]] = (1,),
        vary: Mapping[str, Iterable[int]] | None = None,
        outputs: Sequence[Any] = (),
        updated: Sequence[Any] = (),
        reference: Callable[[], object] | None = None,
        problem_class: str = "",
        tolerance: float = 1e-4,
        stream: object = None,
        **how: Unpack[KernelOptions],
    ) -> Tuned:
        """The fastest candidate that gives the right result. The choice is cached like a binary.

        Args:
            launch: Launches one candidate. It may raise an exception to turn that down.
            blocks: The block sizes to try.
            vary: Macros, each with its values. Every combination is tried with every block.
            outputs: The arrays that a launch writes and does not read. They are put back afterwards.
            updated: The arrays that it reads and writes, which are put back too.
            reference: Writes the right result to those arrays. Without it, all candidates must agree.
            problem_class: Names the problems that share a winner, such as sizes rounded to a power of two.
            tolerance: How far an element may be off, relative to its size.
            stream: The stream for the trials. By default it is chosen as for a launch.
            how: The keywords of `kernel`.
        """
        any_layout = how.get("any_layout", False)
        kernel, block, defines, origin = _core.tune(
            self._native,
            stream,
            self._request(source, name, how, KernelOptions),
            problem_class,
            {macro: list(values) for macro, values in (vary or {}).items()},
            list(blocks),
            tolerance,
            list(outputs),
            list(updated),
            lambda loaded, on, *candidate: launch(wrap_kernel(self, loaded, any_layout, on), Candidate(*candidate)),
            reference,
        )
        return Tuned(wrap_kernel(self, kernel, any_layout), Candidate(block, defines), ORIGINS[origin])

    def preload(self, path: Path | None = None) -> None:
        """Starts to load the profile or bundle at `path` in the background, or else all of the engine's bundles."""
        self._native.preload(path)

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike) -> DeviceArray:
        """An uninitialised array on this device."""
        return DeviceArray(self._native, dtype, shape, None)

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> DeviceArray:
        """A copy of `values` on this device."""
        import numpy

        given = numpy.asarray(values, dtype)
        made = self.empty(given.shape, given.dtype.newbyteorder("="))
        made.set(given)
        return made

    def create_stream(self) -> Stream:
        """A new stream, which does not synchronise with any other."""
        return Stream(self._native, self._native.create_stream())

    def sync(self) -> None:
        """Waits for the work on all streams that this device has made or launched on."""
        self._native.sync()

    def _follow_log_level(self) -> None:
        self._engine.set_log_level(_logs.wanted_level())

    def _request(self, source: Sources, name: str, how: Mapping[str, Any], known: type) -> _core.Request:
        self._follow_log_level()
        return request_of(source, name, how, known)

    def _start(self, source: Sources, name: str, how: Mapping[str, Any], wait: bool) -> Kernel:
        request = self._request(source, name, how, KernelOptions)
        return Kernel(self, _core.Kernel(self._native, request, wait, bool(how.get("any_layout")), False))
