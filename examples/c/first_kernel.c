// One kernel from C, on any device. Usage: app [DEVICE]

#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] =
    "#include <kiln/portable.h>\n"
    "KILN_KERNEL void scale(KILN_GLOBAL float* y, int n) {\n"
    "  int i = kiln_global_id(0);\n"
    "  if (i < n) y[i] *= FACTOR;\n"
    "}\n";

static void check(kiln_status status) {
  if (status == KILN_OK) return;
  fprintf(stderr, "%s\n", kiln_error_message());
  exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe): the program has one thread.
}

int main(int argc, char** argv) {
  const char* id = argc > 1 ? argv[1] : NULL;
  float values[1000];
  const int32_t n = 1000;
  for (int32_t i = 0; i < n; ++i) values[i] = (float)i;

  kiln_engine* engine;
  kiln_device* device;
  kiln_stream* stream;
  kiln_memory* y;
  check(kiln_engine_create(NULL, &engine));
  check(kiln_device_open(engine, id, &device));
  check(kiln_stream_create(device, &stream));
  check(kiln_memory_allocate(device, sizeof(values), &y));
  check(kiln_stream_upload(stream, values, y, sizeof(values)));

  kiln_request* request;
  kiln_kernel* scale;
  check(kiln_request_create(&request));
  check(kiln_request_add_source(request, "scale.cu", source, sizeof(source) - 1));
  check(kiln_request_define(request, "FACTOR", "3.0f"));
  check(kiln_kernel_get(device, request, "scale", &scale));

  const kiln_launch_shape shape = {.size = sizeof(shape), .grid = {4}, .block = {256}};
  const kiln_argument arguments[] = {{KILN_ARGUMENT_BUFFER, KILN_SCALAR_FLOAT32, y, 0},
                                     {KILN_ARGUMENT_VALUE, KILN_SCALAR_INT32, &n, 0}};
  check(kiln_kernel_launch(scale, stream, &shape, arguments, 2));
  check(kiln_stream_download(stream, y, values, sizeof(values)));

  kiln_stats stats = {.size = sizeof(stats)};
  check(kiln_engine_stats(engine, &stats));
  printf("y[999] = %g, after %llu compiles\n", values[999], (unsigned long long)stats.compiles);

  kiln_kernel_destroy(scale);
  kiln_request_destroy(request);
  kiln_memory_destroy(y);
  kiln_stream_destroy(stream);
  kiln_device_destroy(device);
  kiln_engine_destroy(engine);
  return values[999] == 2997.0F ? EXIT_SUCCESS : EXIT_FAILURE;
}
