import logging
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import FILL, POISON, poisoned, run_python

import kiln

APPLY = """#include <kiln/portable.h>
KILN_LINKED int step(int x);
KILN_KERNEL void apply(KILN_GLOBAL int* y) { y[0] = step(y[0]); }
"""
STEP = "#include <kiln/portable.h>\nKILN_LINKED int step(int x) { return x * FACTOR; }"
TUNED = """#include <kiln/portable.h>
KILN_KERNEL void square(KILN_GLOBAL float* y, KILN_GLOBAL const float* x, int n) {
  int first = kiln_global_id(0) * EACH;
  for (int i = first; i < first + EACH && i < n; ++i) y[i] = EACH == 3 ? 0.0f : x[i] * x[i];
}
"""


def first_of(kernel):
    out = kernel.device.array(poisoned(1))
    kernel(out, 1, grid=1, block=1)
    return out.get()[0]


def test_memory_then_disk_then_a_bundle(new_engine, tmp_path):
    def get(engine):
        fill = engine.device("host").kernel(FILL, "fill", defines={"VALUE": 40})
        assert first_of(fill) == 40
        return fill

    cold = new_engine()
    assert get(cold).origin == "compiled"
    get(cold)
    assert (cold.stats().compiles, cold.stats().memory_hits) == (1, 1)
    assert get(new_engine()).origin == "disk"
    (tmp_path / "all.bundle").write_bytes(cold.export_bundle())
    for bundle in cold.export_bundle(), tmp_path / "all.bundle":
        shipped = new_engine(cache=False, compile=False)
        shipped.add_bundle(bundle)
        assert get(shipped).origin == "bundle"
    assert get(new_engine(cache="off", bundle=[tmp_path / "all.bundle"])).origin == "bundle"


def test_template_arguments_and_defines_keep_their_types(host):
    source = "template <class T, int N, bool B> void k(double* y) { y[0] = sizeof(T) + N + B; y[1] = sizeof(X) + Y; }"
    for dtype, size in (np.int16, 2), (np.dtype("f8"), 8), (float, 8), ("char[3]", 3):
        y = poisoned(2, float)
        kernel = host.kernel(source, "k", template_args=[dtype, 100, True], defines={"X": np.float32(1), "Y": 2**40})
        kernel(y, grid=1, block=1)
        assert list(y) == [size + 101, 4 + 2**40]


def test_headers_options_and_files(cpu, tmp_path):
    assert first_of(cpu.kernel(['#include "v.h"', FILL], "fill", headers={"v.h": "#define VALUE 5"})) == 5
    assert first_of(cpu.kernel(FILL, "fill", options="-DVALUE=6")) == 6
    # As an editor on Windows saves it.
    (tmp_path / "füll.cl").write_bytes(b"\xef\xbb\xbf" + ('#include "v.h"\n' + FILL).replace("\n", "\r\n").encode())
    for value in 7, 80:
        (tmp_path / "v.h").write_text(f"#define VALUE {value}")
        assert first_of(cpu.kernel(tmp_path / "füll.cl", "fill")) == value
    assert first_of(cpu.kernel(["#include <v.h>", FILL], "fill", include_dirs=tmp_path)) == 80


def test_linking(device):
    for link, factor in (STEP.replace("FACTOR", "3"), 3), ([kiln.Part(STEP, defines={"FACTOR": 5})], 5):
        y = device.array([7], np.int32)
        device.kernel(APPLY, "apply", link=link)(y, grid=1, block=1)
        assert y.get()[0] == 7 * factor


def test_linking_compiled_code(host, tmp_path):
    code = tmp_path / "step.o"
    subprocess.run(
        ["c++", "-c", "-fPIC", "-xc++", "-", "-o", code], input=b"int step(int x) { return 3 * x; }", check=True
    )
    for link in code, code.read_bytes():
        y = np.array([7], np.int32)
        host.kernel(APPLY, "apply", link=link)(y, grid=1, block=1)
        assert y[0] == 21


def test_a_programs_kernels_share_its_variables(host):
    program = host.program(
        "int table[3] = {1, 2, 3}; void twice() { table[0] *= 2; } void get(int* y) { *y = table[0]; }"
    )
    assert sorted(program.kernel_names) == ["get", "twice"]
    program.variable("table", np.int32).set([21, 0, 9])
    program.kernel("twice")(grid=1, block=1)
    y = poisoned(1)
    program.kernel("get")(y, grid=1, block=1)
    assert y[0] == 42
    assert list(program.kernel("get").variable("table", "i4").get()) == [42, 0, 9]
    with pytest.raises(kiln.ArgumentError, match="12 bytes"):
        program.variable("table", np.float64)


def test_errors_have_their_kind_and_survive_pickling(host):
    with pytest.raises(kiln.CompileError) as raised:
        host.kernel(kiln.Source("mine.cpp", "void k() {\n  missing();\n}"), "k")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert "mine.cpp:2" in copy.log and copy.log in str(copy) and copy.code == "compile_failed"
    for call, code, text in [
        (lambda: kiln.device("abacus"), "not_found", "abacus"),
        (lambda: host.kernel("void k() {}", "other"), "not_found", "other"),
        (lambda: host.kernel(FILL, "fill", define={}), "invalid_argument", "no keyword `define`"),
        (lambda: host.kernel(FILL, "fill", defines={"VALUE": [1]}), "invalid_argument", "the define VALUE"),
        (lambda: host.kernel(FILL, "fill", template_args=[np.complex64]), "invalid_argument", "as text"),
        (lambda: host.kernel(FILL, "fill", defines=["VALUE"]), "invalid_argument", "`defines` must be a dictionary"),
        (lambda: host.kernel(FILL, "fill", options=[3]), "invalid_argument", "`options` must be text"),
        (lambda: host.kernel(None, "fill"), "invalid_argument", "a source is"),
        (lambda: kiln.Engine(job=2), "invalid_argument", "no setting KILN_JOB"),
        (lambda: kiln.Engine(jobs="many"), "invalid_argument", "KILN_JOBS"),
        (lambda: kiln.Engine().add_bundle(b"junk"), "damaged_data", "bundle"),
        (lambda: host.empty(2**60, np.int8), "out_of_memory", ""),
    ]:
        with pytest.raises(kiln.Error, match=text or None) as raised:
            call()
        assert raised.value.code == code


def test_prefetch_returns_at_once_and_fails_at_first_use(new_engine, held_compiler):
    host = new_engine(host_compiler=held_compiler).device("host")
    fill, broken = (host.prefetch(FILL + "int HELD;", "fill", defines={"VALUE": value}) for value in (3, "?"))
    assert not fill.is_ready()
    held_compiler.with_name("go").touch()
    assert first_of(fill) == 3 and fill.is_ready()
    with pytest.raises(kiln.CompileError):
        first_of(broken)


def test_a_deferred_launch_waits_in_its_stream(new_engine, held_compiler):
    host = new_engine(host_compiler=held_compiler, defer=True).device("host")
    fill = host.kernel(FILL + "int HELD;", "fill", defines={"VALUE": 3})
    good, bad, out, untouched = host.create_stream(), host.create_stream(), poisoned(2), poisoned(2)
    fill(out, 2, grid=1, block=2, stream=good)
    fill(untouched, 2**40, grid=1, block=2, stream=bad)
    assert not fill.is_ready() and out[0] == POISON
    held_compiler.with_name("go").touch()
    good.sync()
    with pytest.raises(kiln.ArgumentError, match="wrong `count`"):
        bad.sync()
    assert list(out) == [3, 4] and list(untouched) == [POISON] * 2


def test_tuning_drops_wrong_candidates_and_is_cached(device, new_engine):
    values = np.random.default_rng(3).random(600, np.float32)

    def tune():
        on = new_engine().device(device.info.id)
        x, y, tried = on.array(values), on.array(poisoned(600, np.float32)), set()

        def launch(kernel, candidate):
            tried.add(candidate.defines["EACH"])
            if candidate.block == (8, 1, 1):
                raise RuntimeError("too small")
            kernel(y, x, 600, grid=600, block=candidate.block)

        tuned = on.tune(
            TUNED,
            "square",
            launch,
            blocks=[8, 32],
            vary={"EACH": [2, 3]},
            outputs=[y],
            reference=lambda: y.set(values**2),
        )
        assert (y.get() == POISON).all() and tuned.candidate == ((32, 1, 1), {"EACH": 2})
        tuned.kernel(y, x, 600, grid=10, block=32)
        np.testing.assert_allclose(y.get(), values**2, rtol=1e-6)
        return tuned.origin, tried

    assert tune() == ("compiled", {2, 3})
    assert tune() == ("disk", set())


def test_an_interrupted_tuning_stores_nothing_and_restores_the_arrays(new_engine):
    host, x, y = new_engine().device("host"), np.ones(8, np.float32), poisoned(8, np.float32)

    def tune(stop_at):
        def launch(kernel, candidate):
            if candidate.block[0] == stop_at:
                raise KeyboardInterrupt
            kernel(y, x, 8, grid=8, block=candidate.block)

        return host.tune(TUNED, "square", launch, blocks=[1, 2], defines={"EACH": 1}, outputs=[y])

    with pytest.raises(KeyboardInterrupt):
        tune(2)
    assert (y == POISON).all()
    assert tune(None).origin == "compiled"


def test_logs_follow_the_loggers_level(new_engine, caplog):
    host = new_engine().device("host")
    host.kernel(FILL, "fill", defines={"VALUE": 1})
    assert not caplog.records
    with caplog.at_level(logging.INFO, "kiln"):
        host.kernel(FILL + "// 100%s", "fill", defines={"VALUE": 2})
    assert {(record.name, record.levelname) for record in caplog.records} == {("kiln", "INFO")}
    assert "fill" in caplog.text


def test_the_log_setting_prints_without_any_setup(tmp_path):
    code = "import kiln; kiln.device('host').kernel('void k() {}', 'k')"
    assert "kiln: INFO: " in run_python(code, KILN_LOG="info", KILN_CACHE_DIR=str(tmp_path)).stderr
    assert run_python(code, KILN_CACHE="off").stderr == ""


def test_importing_brings_in_no_framework_and_starts_no_thread():
    code = "import kiln, os, sys; print({'numpy', 'cupy', 'torch', 'logging'} & {*sys.modules}, len(os.listdir('/proc/self/task')))"
    assert run_python(code).stdout == "set() 1\n"


def test_every_public_name_has_a_docstring():
    public = [getattr(kiln, name) for name in kiln.__all__]
    public += [one for owner in public for name, one in vars(owner).items() if name[0] != "_" and callable(one)]
    assert [one for one in public if not one.__doc__] == []


def test_a_compile_says_where_its_build_came_from(tmp_path):
    source = "#warning mind this\nvoid k() {}"
    first, second = (kiln.Engine(cache_dir=tmp_path).compile("host", source) for _ in range(2))
    assert (first.origin, second.origin) == ("compiled", "disk")
    assert "mind this" in first.log and second.log == first.log


def test_the_command():
    ended = subprocess.run(
        [Path(sys.executable).with_name("kiln"), "--version"], capture_output=True, text=True, check=True
    )
    assert ended.stdout.split() == ["kiln", kiln.__version__]


def test_the_nvrtc_that_pip_has_installed_is_found(tmp_path):
    wheels = Path(__file__).parents[2] / "build/packages/cuda-12"
    if not (wheels / "nvidia").is_dir():
        pytest.skip("scripts/setup has not installed the wheels of CUDA 12")
    code = """
        import kiln, sys
        sys.path[:] = [sys.argv[1], *(path for path in sys.path if "site-packages" not in path)]
        source = '''#include <cuda_fp16.h>
        #include <cuda/std/array>
        static_assert(__CUDACC_VER_MAJOR__ == 12);
        __device__ float step(float);
        __global__ void k(__half* y) { y[0] = step(y[0]); }'''
        try:
            kiln.Engine().compile("cuda:sm_90", source, link="__device__ float step(float x) { return 2 * x; }")
            print("linked")
        except kiln.Error as error:
            print(error)
    """
    output = run_python(code, wheels, KILN_CACHE_DIR=str(tmp_path)).stdout
    if "built without" in output:
        pytest.skip(output)
    assert output == "linked\n"
