// Measures Kiln beside the bare APIs, in one run. docs/performance.md explains the rows.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "rows.hpp"

namespace {

namespace fs = std::filesystem;

void measure(const std::vector<std::string>& only, const std::set<std::string>& groups,
             const fs::path& folder, bench::Report& report) {
  const auto wanted = [&](const std::string& id) {
    return only.empty() || std::ranges::count(only, id) != 0;
  };
  const kiln::Engine engine;
  for (const std::string& id : only) {
    if (id != "cache") static_cast<void>(engine.device(id));
  }
  for (const kiln::DeviceInfo& info : engine.devices()) {
    if (!wanted(info.id)) continue;
    report.begin(fmt::format("{}, {}, {} cores", info.id, info.name, engine.config().jobs));
    bench::Bench rows(report, engine.device(info.id), folder);
    rows.groups = groups;
#ifdef KILN_WITH_CUDA
    if (info.backend == "cuda") bench::addCudaRows(rows);
#endif
#ifdef KILN_WITH_OPENCL
    if (info.backend == "opencl" && rows.wants("start")) bench::addOpenClRows(rows);
#endif
    if (info.backend != "opencl" && rows.wants("hit"))
      bench::addMemoryHitRows(rows);  // It needs templates.
    if (info.isGpu && rows.wants("array")) bench::addGpuArrayRows(rows);
    if (info.backend == "host" && rows.wants("array")) bench::addHostArrayRows(rows);
  }
  if (wanted("cache")) {
    report.begin("cache");
    bench::addCacheSizeRow(report, folder);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::string jsonFile = "kiln-bench.json";
  std::vector<std::string> only;
  std::set<std::string> groups;
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]) == "--json" && i + 1 < argc) {
      jsonFile = argv[++i];
    } else if (std::string_view(argv[i]) == "--rows" && i + 1 < argc) {
      groups.insert(argv[++i]);
    } else if (argv[i][0] != '-') {
      only.emplace_back(argv[i]);
    } else {
      std::cerr << "Usage: kiln-bench [--json FILE] [--rows GROUP]... [DEVICE | cache]...\n"
                   "The groups are start, deployment, launch, copy, hit and array.\n";
      return 2;
    }
  }

  std::string folder = fs::temp_directory_path() / "kiln-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  // The drivers' own caches start empty. NOLINTBEGIN(concurrency-mt-unsafe): no thread runs yet.
  setenv("CUDA_CACHE_PATH", (folder + "/cuda").c_str(), 1);
  setenv("POCL_CACHE_DIR", (folder + "/pocl").c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)

  bench::Report report;
  const kiln::Status status =
      kiln::attempt([&] { measure(only, groups, folder, report); }).status();
  fs::remove_all(folder);
  status.throwIfFailed();
  if (!(std::ofstream(jsonFile) << report.json()).flush())
    throw std::runtime_error("cannot write " + jsonFile);
  std::cout << "\nTimes are medians, for each kernel, hit, launch or copy. Wrote " << jsonFile
            << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "kiln-bench: " << error.what() << '\n';
  return 1;
}
