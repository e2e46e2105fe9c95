"""The groups of rows. Each yields those that suit the device."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

import workloads
from machine import Machine, Result, age, has_module, take_turns
from report import Row
from starts import Bare, BoostCompute, HashedBare, Kiln, Python, Starter

PREFETCHED = "start-prefetched"
Results = dict[str, list[Result]]


def row_of(machine: Machine, title: str, results: Results, field: str = "microseconds") -> Row:
    samples = {name: [run[field] for run in runs] for name, runs in results.items() if field in runs[0]}
    return Row(machine.label, title, samples, "µs" if field in ("microseconds", "launch") else "B")


def cold(contenders: dict[str, Callable[[], Result]]) -> Results:
    return take_turns(contenders, rounds=5, seconds=8)


def warm(contenders: dict[str, Callable[[], Result]]) -> Results:
    return take_turns(contenders, rounds=15, seconds=8)


def peers_on(machine: Machine, count: int) -> dict[str, Starter]:
    peers: dict[str, Starter] = {}
    if machine.backend in ("cuda", "opencl"):
        peers["bare API"] = Bare(machine, count)
    if machine.backend == "cuda":
        if has_module("cupy"):
            peers["CuPy"] = Python(machine, count, "cupy")
        # These two take far longer for each kernel, and so get fewer.
        if has_module("torch"):
            peers["PyTorch jiterator"] = Python(machine, 16, "jiterator")
            if has_module("triton"):
                peers["Triton"] = Python(machine, 16, "triton")
    if machine.backend == "opencl" and not machine.is_gpu:
        if (machine.programs / "kiln-bench-boost").exists():
            peers["Boost.Compute"] = BoostCompute(machine, count)
        if has_module("pyopencl"):
            peers["PyOpenCL"] = Python(machine, count, "pyopencl")
    return peers


def small_starts(machine: Machine) -> Iterator[Row]:
    if machine.backend == "host":
        return
    count = 200 if machine.backend == "cuda" else 32
    serial, ahead = Kiln(machine, count), Kiln(machine, count, job=PREFETCHED)
    peers = peers_on(machine, count)
    starters = {"Kiln, prefetched": ahead, "Kiln, one by one": serial, **peers}
    first = cold({name: starter.cold for name, starter in starters.items()})
    yield row_of(machine, f"{count} small kernels, cold", first)

    starters = {"Kiln, one by one": serial, "Kiln, prefetched": ahead, **peers}
    if machine.backend == "cuda" and isinstance(bare := peers["bare API"], Bare):
        starters["bare API, hashed"] = HashedBare(bare)
    again = warm({name: starter.warm for name, starter in starters.items()})
    yield row_of(machine, f"{count} small kernels, warm, with first launch", again)
    if any("launch" in runs[0] for runs in again.values()):
        yield row_of(machine, "launch from Python", again, "launch")
    yield row_of(machine, "memory of each worker", {"Kiln": first["Kiln, one by one"]}, "workerBytes")


def cub_starts(machine: Machine) -> Iterator[Row]:
    if machine.backend != "cuda":
        return
    bare = Bare(machine, 8, workloads.CUB)  # Each takes NVRTC more than a second.
    first = cold(
        {
            "Kiln, 64 prefetched": Kiln(machine, 64, workloads.CUB, PREFETCHED).cold,
            "Kiln, 32 one by one": Kiln(machine, 32, workloads.CUB).cold,
            "bare API": bare.cold,
        }
    )
    yield row_of(machine, "CUB kernels, cold", first)
    yield row_of(machine, "memory of each worker, with CUB", {"Kiln": first["Kiln, 32 one by one"]}, "workerBytes")

    many = Kiln(machine, 200, workloads.CUB, PREFETCHED)
    many.cold()
    many.job = "start"
    bare.take_cubins_of(many)
    again = warm({"Kiln": many.warm, "bare API": bare.warm, "bare API, hashed": HashedBare(bare).warm})
    yield row_of(machine, "200 CUB kernels, warm, with first launch", again)


def deployment(machine: Machine) -> Iterator[Row]:
    if machine.backend != "cuda":
        return
    profile, bundle = machine.scratch / "profile", machine.scratch / "bundle"
    plain, ahead = Kiln(machine, 200), Kiln(machine, 200)
    unhelped = plain.cold()
    plain.start("disk", KILN_RECORD=profile)

    def preloaded() -> Result:
        ahead.cache = machine.new_folder()
        return ahead.start("compiled", KILN_PRELOAD=profile)

    results = cold({"profile preloaded": preloaded}) | {"without": [unhelped]}
    yield row_of(machine, "an unchanged serial program of 200 kernels, cold", results)

    machine.run([machine.programs / "kiln", "bundle", "create", bundle, "--from", profile], plain.cache)
    from_bundle = partial(plain.start, "bundle", KILN_BUNDLE=bundle)
    yield row_of(machine, "the same, warm", warm({"from a bundle": from_bundle, "from disk": plain.warm}))


def time_to_load(machine: Machine) -> Result:
    """What loading the library and all that it needs adds to an empty C program."""
    library = next(machine.programs.parent.glob("lib*/**/libkiln.so.*"))

    def run(settings: dict[str, str]) -> float:
        start = time.perf_counter()
        subprocess.run(["true"], env=os.environ | settings, check=True)
        return (time.perf_counter() - start) * 1e6

    return {"microseconds": run({"LD_PRELOAD": str(library)}) - run({})}


def growth(machine: Machine) -> Iterator[Row]:
    if machine.backend != "cuda":
        return
    one = Kiln(machine, 1, job="first")
    one.cold()
    parts = {"Engine to first result": one.warm, "loading libkiln": partial(time_to_load, machine)}
    yield row_of(machine, "a warm program's start, beyond the driver's", warm(parts))

    few, many, bare = Kiln(machine, 1000), Kiln(machine, 10_000, job=PREFETCHED), Bare(machine, 10_000)
    many.cold()
    many.job, few.cache = "start", many.cache
    bare.take_cubins_of(many)
    age(many.cache)
    all_loaded = partial(many.start, "disk", KILN_MAX_LOADED="10000")
    starts = {
        "Kiln, 10,000": all_loaded,
        "Kiln, 1,000": partial(few.start, "disk"),
        "bare API, hashed, 10,000": HashedBare(bare).warm,
    }
    results = take_turns(starts, rounds=5, seconds=8)
    yield row_of(machine, "many small kernels, warm, with first launch", results)
    yield row_of(machine, "memory for each loaded kernel", results, "bytes")


def launches(machine: Machine) -> Iterator[Row]:
    yield from machine.rows_of("launch")


def memory_hits(machine: Machine) -> Iterator[Row]:
    if machine.backend in ("cuda", "host"):  # The request has template arguments.
        yield from machine.rows_of("hit")


def headers(machine: Machine) -> Iterator[Row]:
    yield from machine.rows_of("headers")


def arrays(machine: Machine) -> Iterator[Row]:
    if not machine.is_gpu and machine.backend != "host":
        return
    rows = machine.rows_of("array")
    for name, module in (("CuPy", "cupy"), ("PyTorch", "torch")):
        if machine.backend == "cuda" and has_module(module):
            samples = machine.peer("arrays.py", module, cache=machine.new_folder())
            for row in rows:
                if row.title in samples:
                    row.samples[name] = samples[row.title]
    yield from rows


def caches(machine: Machine) -> Iterator[Row]:
    if machine.backend == "host":
        yield from machine.rows_of("cache")
