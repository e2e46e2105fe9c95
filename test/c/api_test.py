"""The C API through ctypes, from nothing but its header. Usage: api_test.py LIBRARY"""

import ctypes
import random
import re
import struct
import subprocess
import sys
import tempfile
import unittest
from ctypes import byref, c_char_p, c_double, c_int32, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from pathlib import Path

HEADER = re.sub(r"//.*", "", (Path(__file__).parents[2] / "include/kiln/kiln.h").read_text())
CONSTANTS = {name: int(value) for name, value in re.findall(r"KILN_(\w+) = (\d+)", HEADER)}
PLAIN = {"size_t": c_size_t, "uint8_t": c_uint8, "int32_t": c_int32, "uint32_t": c_uint32, "uint64_t": c_uint64}
SCALE = b"""#include <kiln/portable.h>
#include "offset.h"
KILN_LINKED int step(int x);
KILN_KERNEL void scale(KILN_GLOBAL int* values, int count) {
  int i = kiln_global_id(0);
  if (i < count) values[i] = step(values[i]) + OFFSET;
}"""
STEP = b"#include <kiln/portable.h>\nKILN_LINKED int step(int x) { return x * FACTOR; }"


def declared(declaration):
    kind, name, count = re.fullmatch(r"\s*(.+?)\s*(\w+)(?:\[(\d)\])?\s*", declaration, re.DOTALL).groups()
    ctype = c_char_p if kind == "const char*" else PLAIN.get(kind, c_void_p)
    return name, ctype * int(count) if count else ctype


STRUCTS = {
    name: type(name, (ctypes.Structure,), {"_fields_": [declared(field) for field in body.split(";")[:-1]]})
    for name, body in re.findall(r"typedef struct kiln_(\w+) \{(.*?)\}", HEADER, re.DOTALL)
}
FUNCTIONS = {name: text.split(",") for name, text in re.findall(r"kiln_status kiln_(\w+)\((.*?)\);", HEADER, re.DOTALL)}
library = ctypes.CDLL(sys.argv.pop(1))
library.kiln_error_message.restype = library.kiln_error_log.restype = library.kiln_version.restype = c_char_p
for function, parameters in FUNCTIONS.items():
    getattr(library, f"kiln_{function}").argtypes = [declared(parameter)[1] for parameter in parameters]


class Failed(Exception):
    pass


def call(name, *arguments):
    if status := getattr(library, f"kiln_{name}")(*arguments):
        kind = next(name for name, value in CONSTANTS.items() if value == status)
        raise Failed(f"{kind}: {library.kiln_error_message().decode()}")


def get(ctype, name, *arguments):
    result = ctype()
    call(name, *arguments, byref(result))
    return result.value


def sized(name, **fields):
    return STRUCTS[name](size=ctypes.sizeof(STRUCTS[name]), **fields)


def described(kind, name, *arguments):
    result = sized(kind)
    call(name, *arguments, byref(result))
    return result


def argument(kind, element, data, size=0):
    return CONSTANTS[f"ARGUMENT_{kind}"], CONSTANTS[f"SCALAR_{element}"], ctypes.cast(data, c_void_p), size


def launch(kernel, stream, *arguments, grid=1, block=1):
    shape = sized("launch_shape", grid=(grid, 0, 0), block=(block, 0, 0))
    call("kernel_launch", kernel, stream, byref(shape), (STRUCTS["argument"] * 64)(*arguments), len(arguments))


class Api(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def make(self, kind, name, *arguments):
        handle = get(c_void_p, name, *arguments)
        self.addCleanup(call, f"{kind}_destroy", handle)
        return handle

    def engine(self, log=None, **settings):
        own = self.make("config", "config_create", 0)
        for name, value in {"CACHE_DIR": self.folder / "cache", **settings}.items():
            call("config_set", own, f"KILN_{name}".encode(), str(value).encode())
        call("config_set_log", own, log, None)
        return self.make("engine", "engine_create", own)

    def device(self, engine, id):
        try:
            return self.make("device", "device_open", engine, id)
        except Failed as missing:
            self.skipTest(str(missing))

    def request(self, text):
        request = self.make("request", "request_create")
        call("request_add_source", request, b"mine.cu", text, len(text))
        return request

    def scale_request(self):
        request, part = self.request(SCALE), self.request(STEP)
        call("request_add_header", request, b"offset.h", b"#define OFFSET 7 and no further", 16)
        call("request_define", part, b"FACTOR", b"3")
        call("request_link", request, part)
        return request

    def check_scale(self, device, kernel, stream=None):
        stream = stream or self.make("stream", "stream_create", device)
        given = [random.randrange(1000) for _ in range(100)]
        first, second = (self.make("memory", "memory_allocate", device, 408) for _ in range(2))
        call("stream_upload", stream, struct.pack("100i", *given), first, 400)
        call("stream_memset", stream, second, 0xFF)
        call("stream_copy", stream, first, second, 400)
        hundred = c_int32(100)
        count = argument("VALUE", "INT32", byref(hundred))
        launch(kernel, stream, argument("BUFFER", "INT32", second), count, grid=4, block=32)
        got = (c_int32 * 101)()
        call("stream_download", stream, self.make("memory", "memory_slice", second, 4, 404), got, 404)
        self.assertEqual(list(got), [3 * value + 7 for value in given[1:]] + [-1, -1])

    def test_each_device_builds_links_and_launches(self):
        engine = self.engine()
        for index in range(get(c_size_t, "engine_device_count", engine)):
            id = described("device_info", "engine_describe_device", engine, index).id
            with self.subTest(id):
                device = self.device(engine, id)
                self.assertEqual(described("device_info", "device_describe", device).id, id)
                self.check_scale(device, self.make("kernel", "kernel_get", device, self.scale_request(), b"scale"))
        self.assertGreater(described("stats", "engine_stats", engine).compiles, 0)

    def test_a_bundle_serves_a_prefetch(self):
        builder, data = self.engine(), c_void_p()
        call("engine_compile", builder, b"host", self.scale_request())
        count = get(c_size_t, "bytes_data", self.make("bytes", "engine_export_bundle", builder), byref(data))
        (self.folder / "bundle").write_bytes(ctypes.string_at(data, count))
        for add in ("engine_add_bundle", data, count), ("engine_add_bundle_file", bytes(self.folder / "bundle")):
            engine = self.engine(CACHE="off", COMPILE="off")
            call(add[0], engine, *add[1:])
            device = self.device(engine, b"host")
            call("kernel_prefetch", device, self.scale_request(), b"scale", None)
            future = self.make("future", "kernel_prefetch", device, self.scale_request(), b"scale")
            self.assertTrue(get(c_int32, "future_wait_for", future, 100_000))
            kernel = self.make("kernel", "future_get", future)
            self.assertEqual(described("kernel_info", "kernel_describe", kernel).origin, CONSTANTS["ORIGIN_BUNDLE"])
            self.check_scale(device, kernel)

    def test_contexts_streams_and_memory_are_adopted(self):
        for backend in b"opencl", b"cuda":
            with self.subTest(backend):
                owner, engine = self.device(self.engine(), backend), self.engine()
                context = get(c_void_p, "device_native", owner)
                if backend == b"cuda":
                    device = self.make("device", "device_adopt_cuda", engine, context)
                else:
                    id, devices = c_void_p(), 0x1081
                    ctypes.CDLL("libOpenCL.so.1").clGetContextInfo(
                        c_void_p(context), devices, c_size_t(8), byref(id), None
                    )
                    device = self.make("device", "device_adopt_opencl", engine, context, id)
                queue = get(c_void_p, "stream_native", self.make("stream", "stream_create", owner))
                stream = self.make("stream", "stream_adopt", device, queue)
                self.check_scale(
                    device, self.make("kernel", "kernel_get", device, self.scale_request(), b"scale"), stream
                )

                own, native, got = self.make("memory", "memory_allocate", owner, 4), c_void_p(), c_int32()
                self.assertEqual(get(c_size_t, "memory_native", own, byref(native)), 0)
                call("stream_memset", stream, self.make("memory", "memory_adopt", device, native, 4), 1)
                call("stream_download", stream, own, byref(got), 4)
                self.assertEqual(got.value, 0x01010101)

    def test_programs_variables_and_events(self):
        device = self.device(self.engine(), b"host")
        request = self.request(
            b"int base; struct P { int a, b; }; template <int N> void k(int* y, P p) { *y = base + N + p.b; }"
        )
        call("request_add_instance", request, b"k<20>")
        kernel = self.make("kernel", "program_kernel", self.make("program", "program_get", device, request), b"k<20>")
        first, second = (self.make("stream", "stream_create", device) for _ in range(2))
        start, end = (self.make("event", "event_create", device) for _ in range(2))
        base, y = self.make("memory", "kernel_variable", kernel, b"base"), c_int32(-1)
        self.assertEqual(get(c_size_t, "memory_size", base), 4)
        call("stream_upload", first, byref(c_int32(100)), base, 4)
        call("stream_record", first, start)
        pair = (c_int32 * 2)(0, 3)
        launch(kernel, first, argument("ADDRESS", "INT32", byref(y)), argument("VALUE", "UNKNOWN", pair, 8))
        call("stream_record", first, end)
        call("stream_wait", second, end)
        call("stream_sync", second)
        self.assertEqual((y.value, get(c_int32, "event_is_done", end)), (123, 1))
        self.assertGreater(get(c_double, "event_seconds_since", end, start), 0)
        parameter = described("parameter_info", "kernel_describe_parameter", kernel, 1)
        self.assertEqual((parameter.name, parameter.bytes), (b"p", 8))

    def test_errors_have_their_logs(self):
        messages = []
        log = ctypes.CFUNCTYPE(None, c_void_p, c_int32, c_char_p)(lambda _, level, text: messages.append((level, text)))
        self.addCleanup(lambda: log)  # It must outlive the engine.
        device, kernel = self.device(self.engine(log, LOG="info"), b"host"), c_void_p(1)
        with self.assertRaisesRegex(Failed, "COMPILE_FAILED"):
            call("kernel_get", device, self.request(b"void k() {\n  missing();\n}"), b"k", byref(kernel))
        self.assertIn(b"mine.cu:2", library.kiln_error_log())
        self.assertIsNone(kernel.value)
        self.assertEqual({level for level, _ in messages}, {2})
        with self.assertRaisesRegex(Failed, "INVALID_ARGUMENT: there is no setting KILN_COLOUR"):
            self.engine(COLOUR="red")
        self.assertEqual(library.kiln_error_log(), b"")

    def test_an_exit_handler_may_fail_too(self):
        code = f"""
import ctypes
kiln, libc = ctypes.CDLL({library._name!r}), ctypes.CDLL(None)
libc.__cxa_atexit(kiln.kiln_device_sync, None, None)
assert kiln.kiln_config_set(None, b"a name that is too long to be stored in place", None) == 1
libc.exit(0)"""
        self.assertEqual(subprocess.run([sys.executable, "-c", code], check=False).returncode, 0)

    def test_wrong_launches_are_refused(self):
        device = self.device(self.engine(), b"host")
        kernel = self.make("kernel", "kernel_get", device, self.request(b"void k(int* y, int n) {}"), b"k")
        stream, memory = self.make("stream", "stream_create", device), self.make("memory", "memory_allocate", device, 8)
        one = c_int32(1)
        y, n = argument("BUFFER", "INT32", memory), argument("VALUE", "INT32", byref(one))
        for why, arguments in {
            "takes 2 arguments": [y],
            "wrong `y`": [argument("BUFFER", "FLOAT32", memory), n],
            "wrong `n`": [y, argument("VALUE", "FLOAT32", byref(one))],
            "argument 1: .* right type": [argument("BUFFER", "INT32", stream), n],
            "argument 1: .* not aligned": [
                argument("BUFFER", "INT32", self.make("memory", "memory_slice", memory, 1, 4)),
                n,
            ],
            "argument 2: `data` is null": [y, argument("VALUE", "INT32", None)],
            "argument 2: its kind": [y, (9, 0, None, 0)],
            "argument 2: its scalar": [y, (0, -1, None, 0)],
        }.items():
            with self.assertRaisesRegex(Failed, f"INVALID_ARGUMENT: .*{why}"):
                launch(kernel, stream, *arguments)
        with self.assertRaisesRegex(Failed, "INVALID_ARGUMENT"):
            call("stream_upload", stream, bytes(9), memory, 9)

        class Later(ctypes.Structure):
            _fields_ = (("known", STRUCTS["launch_shape"]), ("added", c_uint64))

        shape = Later(STRUCTS["launch_shape"](ctypes.sizeof(Later), (1, 0, 0), (1, 0, 0)))
        again = ("kernel_launch", kernel, stream, byref(shape), (STRUCTS["argument"] * 2)(y, n), 2)
        call(*again)
        shape.added = 1
        self.assertRaisesRegex(Failed, "NOT_SUPPORTED", call, *again)
        shape.known.size = 0
        self.assertRaisesRegex(Failed, "INVALID_ARGUMENT.*sizeof", call, *again)

    def test_each_null_and_each_handle_of_a_wrong_type_is_a_status(self):
        engine = self.engine()
        device, request = self.device(engine, b"host"), self.request(b"void k() {}")
        handles = {"engine": engine, "device": device, "request": request}
        for kind, *how in (
            ("config", "config_create", 0),
            ("stream", "stream_create", device),
            ("event", "event_create", device),
            ("memory", "memory_allocate", device, 8),
            ("future", "kernel_prefetch", device, request, b"k"),
            ("program", "program_get", device, request),
            ("kernel", "kernel_get", device, request, b"k"),
            ("bytes", "engine_export_bundle", engine),
        ):
            handles[kind] = self.make(kind, *how)
        may_be_null = {
            ("engine_create", "config"),
            ("device_open", "id"),
            ("device_preload", "path"),
            ("kernel_prefetch", "future"),
            ("config_set_log", "function"),
            ("config_set_log", "user_data"),
            ("stream_adopt", "native"),
        }

        def kind_of(parameter):
            return next(iter(re.findall(r"kiln_(\w+)\* ", parameter)), None)

        def valid(parameter):
            if (kind := kind_of(parameter)) in handles:
                return handles[kind]
            if kind in STRUCTS:
                return byref(STRUCTS[kind]() if kind == "argument" else sized(kind))
            return {c_char_p: b"k", c_void_p: (c_void_p * 2)()}.get(declared(parameter)[1], 1)

        self.assertGreater(len(FUNCTIONS), 60)
        for name, parameters in FUNCTIONS.items():
            for index, parameter in enumerate(parameters):
                label, ctype = declared(parameter)
                wrong = [handles["event" if kind_of(parameter) == "stream" else "stream"]] * (
                    kind_of(parameter) in handles
                )
                if ctype in (c_void_p, c_char_p) and (name, label) not in may_be_null and "destroy" not in name:
                    wrong.append(None)
                for value in wrong:
                    with self.subTest(function=name, parameter=label), self.assertRaisesRegex(Failed, "INVALID_ARG"):
                        call(name, *(value if i == index else valid(each) for i, each in enumerate(parameters)))
            if "destroy" in name:
                call(name, None)


unittest.main()
