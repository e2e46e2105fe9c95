"""The benchmark's start in a Python peer.

Usage: starts.py cupy|jiterator|triton|pyopencl DEVICE_NAME WORKLOAD. Prints JSON: the microseconds
for each kernel, and for each launch of a loaded one. The first kernel is not timed, so that Python's
imports and the compiler's own start stay out.
"""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

Launch = Callable[[], object]
Peer = tuple[Callable[[str], Launch], Callable[[], object]]  # Gets a kernel; waits.


def constant_of(source: str) -> int:
    return int(re.findall(r"(\d+)\.0f;", source)[0])


def cupy_peer(_: str) -> Peer:
    import cupy
    import numpy

    x, y = (cupy.asarray(numpy.random.rand(32).astype("f")) for _ in range(2))
    arguments = (y, x, numpy.float32(2))

    def get(source: str) -> Launch:
        kernel = cupy.RawKernel(source, "k")
        return lambda: kernel((1,), (32,), arguments)

    return get, cupy.cuda.get_current_stream().synchronize


def jiterator_peer(_: str) -> Peer:
    import torch
    from torch.cuda.jiterator import _create_jit_fn

    x, y = (torch.rand(32).cuda() for _ in range(2))

    def get(source: str) -> Launch:
        c = constant_of(source)
        code = f"template <typename T> T k{c}(T y, T x, T a) {{ return a * ::sinf(x) + ::expf(y) + {c}.0f; }}"
        kernel = _create_jit_fn(code, a=2.0)
        return lambda: kernel(y, x)

    return get, torch.cuda.current_stream().synchronize


def triton_peer(_: str) -> Peer:
    import torch
    from triton_kernel import k

    x, y = (torch.rand(32).cuda() for _ in range(2))

    def get(source: str) -> Launch:
        c = float(constant_of(source))
        return lambda: k[(1,)](y, x, 2.0, c, num_warps=1)

    return get, torch.cuda.current_stream().synchronize


def pyopencl_peer(name: str) -> Peer:
    import numpy
    import pyopencl

    devices = [d for platform in pyopencl.get_platforms() for d in platform.get_devices()]
    context = pyopencl.Context([next(d for d in devices if d.name.strip() == name)])
    queue = pyopencl.CommandQueue(context)
    values = numpy.random.rand(32).astype("f")
    x, y = (pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=values) for _ in range(2))
    a = numpy.float32(2)

    def get(source: str) -> Launch:
        kernel = pyopencl.Program(context, source).build().k
        return lambda: kernel(queue, (32,), (32,), y, x, a)

    return get, queue.finish


def main() -> None:
    peers = {"cupy": cupy_peer, "jiterator": jiterator_peer, "triton": triton_peer, "pyopencl": pyopencl_peer}
    get, wait = peers[sys.argv[1]](sys.argv[2])
    first, *sources = Path(sys.argv[3]).read_text().split("\f")

    def microseconds_each(work: Callable[[], int]) -> float:
        start = time.perf_counter()
        count = work()
        return (time.perf_counter() - start) * 1e6 / count

    launch = get(first)
    launch(), wait()
    kept: list[Launch] = []  # So that no kernel is unloaded within the timing.

    def start() -> int:
        for source in sources:
            kept.append(get(source))
            kept[-1](), wait()
        return len(sources)

    def burst() -> int:
        for _ in range(200):
            launch()
        return 200

    each = microseconds_each(start)
    bursts = [(microseconds_each(burst), wait())[0] for _ in range(21)]
    print(json.dumps({"microseconds": each, "launch": statistics.median(bursts)}))


if __name__ == "__main__":
    main()
