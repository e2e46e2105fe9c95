// The host's baseline: plain loops. The benchmark compiles this on the machine that it measures.
// Usage: host_loops fma|polynomial ELEMENTS RUNS. It prints the microseconds of one run.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

int main(int, char** argv) {
  const bool isFma = std::string(argv[1]) == "fma";
  const long n = std::atol(argv[2]);
  const int runs = std::atoi(argv[3]);
  std::minstd_rand random;
  const auto filled = [&] {
    auto* values = static_cast<float*>(std::aligned_alloc(64, n * sizeof(float)));
    std::generate_n(values, n, [&] { return std::uniform_real_distribution<float>(0.5F, 1.5F)(random); });
    return values;
  };
  float* __restrict a = filled();
  float* __restrict b = filled();
  float* __restrict c = filled();
  float* __restrict y = filled();

  std::vector<double> times(9);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) {
      if (isFma) {
#pragma omp parallel for
        for (long i = 0; i < n; ++i) y[i] = a[i] * b[i] + c[i];
      } else {
#pragma omp parallel for
        for (long i = 0; i < n; ++i) y[i] = ((((0.1F * a[i] + 0.2F) * a[i] + 0.3F) * a[i] + 0.4F) * a[i] + 0.5F) * a[i] + 0.6F;
      }
    }
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / runs;
  }
  std::sort(times.begin(), times.end());
  std::printf("%f %f\n", times[times.size() / 2], y[n / 2]);
}
