"""CuPy, PyTorch and JAX on a GPU."""

import copy
import functools
import io
import pickle
import weakref

import numpy as np
import pytest
from conftest import POISON, open_or_skip

import kiln

# It is slow, so that work which does not wait for it sees the poison.
SLOW_DOUBLE = """
extern "C" __global__ void twice(float* out, const float* in, int count) {
  for (long long start = clock64(); clock64() - start < 20000000;) {}
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 2 * in[i];
}
"""
VALUES = np.random.default_rng(4).random(100, np.float32)


@pytest.fixture
def gpu():
    return open_or_skip(kiln.default_engine(), "cuda")


@pytest.fixture
def twice(gpu):
    kernel = gpu.kernel(SLOW_DOUBLE, "twice")
    return lambda out, given, **where: kernel(out, given, 100, grid=1, block=128, **where)


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture
def raw(cupy):
    import kiln.cupy

    return kiln.cupy


def test_cupys_current_stream_and_graphs(cupy, twice):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, y = cupy.asarray(VALUES), cupy.full(100, POISON, "f")
        twice(y, x + 1)
        np.testing.assert_array_equal((y + 1).get(), 2 * (VALUES + 1) + 1)
        stream.begin_capture()
        twice(y, x)
        graph = stream.end_capture()
        x.fill(3)
        graph.launch()
        assert (y.get() == 6).all()


def test_torchs_current_stream_and_graphs(torch, twice):
    with torch.cuda.stream(torch.cuda.Stream()):
        x, y = torch.tensor(VALUES).cuda(), torch.full([100], float(POISON)).cuda()
        twice(y, x + 1)
        np.testing.assert_array_equal((y + 1).cpu(), 2 * (VALUES + 1) + 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        twice(y, x + 1)
    x.fill_(3)
    graph.replay()
    assert (y == 8).all()


def test_a_capture_takes_a_launch_with_kilns_own_array(torch, twice, gpu):
    x, y, graph = gpu.array(VALUES), torch.full([100], float(POISON)).cuda(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        twice(y, x)
    graph.replay()
    np.testing.assert_array_equal(y.cpu(), 2 * VALUES)


def test_two_frameworks_on_two_streams(cupy, torch, twice):
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        x = cupy.asarray(VALUES)
        middle, y = torch.full([100], float(POISON)).cuda(), cupy.full(100, POISON, "f")
        twice(middle, x)
        twice(y, middle)
        middle.zero_()
        np.testing.assert_array_equal(y.get(), 4 * VALUES)


def test_jax(twice):
    jnp = pytest.importorskip("jax.numpy")
    y = jnp.full(100, POISON, "float32")
    twice(y, jnp.asarray(VALUES) + 1)
    np.testing.assert_array_equal(y + 0, 2 * (VALUES + 1))


def test_an_array_outlives_a_launch_on_another_stream(cupy, twice, gpu):
    stream, x, y = cupy.cuda.Stream(non_blocking=True), cupy.asarray(VALUES), cupy.full(100, POISON, "f")
    cupy.cuda.Device().synchronize()
    alive = weakref.ref(x)
    twice(y, x, stream=stream)
    del x
    cupy.zeros(100, "f")  # It would get that memory.
    gpu.sync()
    assert alive() is None
    np.testing.assert_array_equal(y.get(), 2 * VALUES)


def test_wrong_arrays(cupy, torch, twice, host):
    x = cupy.asarray(VALUES)
    for out in VALUES, x.astype("d"), x.astype("e"), x[::2], torch.zeros(100), torch.zeros(10, 10).cuda().T:
        with pytest.raises(kiln.ArgumentError, match="wrong `out`"):
            twice(out, x)
    with pytest.raises(kiln.ArgumentError, match="wrong `y`.* is on cuda:0"):
        host.kernel("void k(float* y) {}", "k")(x, grid=1, block=1)


MIX = """
extern "C" __global__ void mix(double* out, const float* in, float a, double b, short c, unsigned long long d) {
  out[threadIdx.x] = double(in[threadIdx.x]) + a + b + c + d;
}
"""


@pytest.fixture(params=["Kernel", "RawKernel"])
def mix(request, gpu, raw):
    if request.param == "RawKernel":
        kernel = raw.RawKernel(MIX, "mix")
        return lambda *arguments, **where: kernel((1,), (100,), arguments, **where)
    return functools.partial(gpu.kernel(MIX, "mix"), grid=1, block=100)


@pytest.mark.parametrize("first", [(float, float, int, int), (int, int, int, int), "fdhQ", "dfqi"])
def test_each_launch_reads_its_own_values(cupy, mix, first):
    kinds = [np.dtype(kind).type if isinstance(kind, str) else kind for kind in first]
    random = np.random.default_rng(5)
    for turn in range(12):
        values = [kind(value) for kind, value in zip(kinds, random.integers([-99, -99, -99, 0], 99), strict=True)]
        if turn % 4 == 3:
            values = [float(value) for value in values]
        x, y = random.random(100, np.float32), cupy.full(100, POISON, "d")
        mix(y, cupy.asarray(x), *values)
        np.testing.assert_allclose(y.get(), x.astype("d") + sum(map(float, values)), atol=1e-12)


def test_a_late_launch_is_checked_like_the_first(cupy, mix):
    x, y = cupy.asarray(VALUES), cupy.full(100, POISON, "d")
    right = {"out": y, "in": x, "a": 1.0, "b": 2, "c": 3, "d": 4}
    for _ in range(4):
        mix(*right.values())
    unaligned = cupy.ndarray(10, "f", x.data + 1)
    wrongs = [("out", x), ("in", unaligned), ("in", VALUES), ("a", 1e39), ("c", 40000), ("c", 0.5), ("d", -1)]
    if isinstance(mix, functools.partial):
        wrongs.append(("in", x[::2]))
    for name, value in wrongs:
        with pytest.raises(kiln.ArgumentError, match=f"wrong `{name}`"):
            mix(*(right | {name: value}).values())
    mix(y, x, np.inf, 2, 3, 2**63)
    assert (y.get() == np.inf).all()


def test_a_late_launch_keeps_its_arrays_and_follows_the_stream(cupy, twice, gpu):
    y = cupy.full(100, POISON, "f")
    for _ in range(3):
        twice(y, y)
    gpu.sync()
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(VALUES)
        alive = weakref.ref(x)
        twice(y, x)
        del x
        assert alive() is not None
        np.testing.assert_array_equal(y.get(), 2 * VALUES)
    gpu.sync()
    assert alive() is None


def test_raw_kernel(cupy, raw):
    kernel = pickle.loads(pickle.dumps(raw.RawKernel(SLOW_DOUBLE, "twice")))
    x, y = cupy.asarray(VALUES), cupy.full(100, POISON, "f")
    with cupy.cuda.Stream():
        kernel((1,), (128,), (y.data, x, cupy.int32(100)))
        np.testing.assert_array_equal(y.get(), 2 * VALUES)
    kernel.max_dynamic_shared_size_bytes = 60000
    assert kernel.attributes["max_dynamic_shared_size_bytes"] == 60000 and kernel.num_regs > 0
    copy.copy(kernel)(grid=(1,), block=[128], args=[x, y, 100])
    np.testing.assert_array_equal(x.get(), 4 * VALUES)
    with pytest.raises(cupy.cuda.compiler.CompileException, match="nonsense"):
        raw.RawKernel("nonsense here;", "k").compile()


def test_a_raw_kernels_subclass_has_its_own_names(cupy, raw):
    class Wrapper(raw.RawKernel):
        def _call(self, *arguments):
            self._native = arguments
            self((1,), (128,), arguments)

    y = cupy.full(100, POISON, "f")
    Wrapper(SLOW_DOUBLE, "twice")._call(y, cupy.asarray(VALUES), 100)
    np.testing.assert_array_equal(y.get(), 2 * VALUES)
    with pytest.raises(kiln.ArgumentError, match="`options` must be text"):
        raw.RawKernel(SLOW_DOUBLE, "twice", [["-O3"]]).compile()


def test_raw_kernels_compile_as_cupys_do(cupy, raw):
    code = """#include <cuComplex.h>
    cuFloatComplex square(cuFloatComplex z) { return cuCmulf(z, z); }
    extern "C" __global__ void k(cuFloatComplex* z) { *z = square(*z); }"""
    z = cupy.full(1, 1 + 2j, "F")
    raw.RawKernel(code, "k", translate_cucomplex=True)((1,), (1,), (z,))
    assert z.get()[0] == -3 + 4j


def test_raw_module(cupy, raw):
    code = """#include <cupy/complex.cuh>
    __constant__ float scale[1];
    struct Shift { float by; int unused; };
    template <class T> __global__ void k(T* y, T add, Shift shift) { int idle; *y = *y * scale[0] + add + shift.by; }
    """
    module = raw.RawModule(code=code, name_expressions=["k<float>", "k<complex<float>>"])
    log = io.StringIO()
    module.compile(log)
    assert "idle" in log.getvalue()
    cupy.ndarray((1,), "f", module.get_global("scale"))[...] = 3
    for name, dtype, add in ("k<float>", "f", 1), ("k<complex<float>>", "F", 1j):
        y = cupy.full(1, 2, dtype)
        module.get_function(name)((1,), (1,), (y, add, np.array([(10, 0)], "f4,i4")))
        assert y.get()[0] == 16 + add
