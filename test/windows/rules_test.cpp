// The cache's promises under Windows' own rules for files, paths and processes.

#include <windows.h>

// It needs windows.h.
#include <sddl.h>

#include <thread>

#include "deployment/deployment.hpp"

namespace test {
namespace {

using kiln::Origin;

/// Has a file open, and lets others only read it, as a virus scanner does.
std::shared_ptr<void> hold(const fs::path& path, DWORD sharing = FILE_SHARE_READ) {
  HANDLE file =
      CreateFileW(path.c_str(), GENERIC_READ, sharing, nullptr, OPEN_EXISTING, 0, nullptr);
  EXPECT_NE(file, INVALID_HANDLE_VALUE) << path;
  return {file, CloseHandle};
}

std::jthread holdForAMoment(const fs::path& path, DWORD sharing = FILE_SHARE_READ) {
  return std::jthread([file = hold(path, sharing)]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    file.reset();
  });
}

class Windows : public Machines<> {
 protected:
  Origin fetch(int value = 1, const std::vector<kiln::Option>& more = {}) {
    std::vector<kiln::Option> options = more;
    options.push_back(define("VALUE", value));
    const kiln::Device host = kiln::Engine(config).device("host");
    const kiln::Kernel kernel = host.getKernel("fill", fillSource(), {}, options);
    EXPECT_EQ(valueOf(host, kernel), value);
    return kernel.buildInfo().origin;
  }
};

TEST_F(Windows, AnEntryThatAScannerHoldsIsStillRead) {
  fetch();
  const std::jthread scanner = holdForAMoment(entriesIn(config.cacheDir).at(0), 0);
  EXPECT_EQ(fetch(), Origin::disk);
  EXPECT_THAT(logged(), IsEmpty());
}

TEST_F(Windows, ADamagedEntryIsReplacedThoughItIsOpen) {
  fetch();
  const fs::path entry = entriesIn(config.cacheDir).at(0);
  writeFile(entry, "damaged");
  const auto reader = hold(entry, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
  EXPECT_EQ(fetch(), Origin::compiled);
  EXPECT_EQ(fetch(), Origin::disk);
  EXPECT_THAT(logged(), ElementsAre(HasSubstr("damaged")));
}

TEST_F(Windows, AnEntryThatStaysHeldCostsOnlyACompile) {
  fetch();
  const auto holder = hold(entriesIn(config.cacheDir).at(0), 0);
  EXPECT_EQ(fetch(), Origin::compiled);
  EXPECT_THAT(logged(), ElementsAre(HasSubstr("going on without the disk cache")));
}

TEST_F(Windows, TheCacheIsClearedUnderALoadedKernel) {
  const kiln::Device host = kiln::Engine(config).device("host");
  const kiln::Kernel kernel = host.getKernel("fill", fillSource(), {}, {define("VALUE", 4)});
  EXPECT_THAT(runBuilt({"kiln", "cache", "clear", "--json"}).out, HasSubstr(R"("kept":0,)"));
  EXPECT_THAT(entriesIn(config.cacheDir), IsEmpty());
  EXPECT_EQ(valueOf(host, kernel), 4);
}

TEST_F(Windows, ABundleIsReplacedWhileAProgramUsesIt) {
  config.record = profile;
  fetch(1);
  ASSERT_EQ(create().status, 0);
  fetch(2);
  config.record.clear();
  config.bundles = {bundle};
  config.compile = false;
  const kiln::Device before = machine().device("host");
  ASSERT_EQ(create().err, "");
  EXPECT_EQ(valueOf(before, fillSource(), {define("VALUE", 1)}), 1);
  EXPECT_EQ(valueOf(machine().device("host"), fillSource(), {define("VALUE", 2)}), 2);
}

TEST_F(Windows, ListsOfPathsHaveSemicolonsAndDrives) {
  const fs::path other = scratch / "other.bundle";
  for (const char* first : {"0", "1"}) {
    fs::remove(profile);
    if (fs::exists(bundle)) fs::rename(bundle, other);
    onNewMachine({"kiln-probe", "run", "host", first}, {{"KILN_RECORD", profile}});
    const Ended created = create();
    ASSERT_EQ(created.status, 0) << created.out << created.err;
  }
  const std::string list = fs::path(bundle).make_preferred().string() + ';' + textOf(other);
  EXPECT_EQ(countOf("bundleHits",
                    onNewMachine({"kiln-probe", "run", "host", "0", "2"}, {{"KILN_BUNDLE", list}})),
            2);
}

TEST_F(Windows, TheCacheIsUnderLocalAppData) {
  const Environment settings{{"KILN_CACHE_DIR", ""}, {"LOCALAPPDATA", scratch / u8"Données 树"}};
  EXPECT_EQ(countOf("compiles", runBuilt({"kiln-probe", "run", "host"}, settings)), 1);
  EXPECT_THAT(entriesIn(scratch / u8"Données 树/kiln"), testing::SizeIs(1));
}

TEST_F(Windows, TheCacheMayHaveALongPathInAnyCase) {
  const auto under = [&](char letter) {
    return scratch / u8"é 树" / std::string(200, letter) / std::string(200, letter);
  };
  config.cacheDir = under('a');
  EXPECT_EQ(fetch(), Origin::compiled);
  config.cacheDir = under('A');
  EXPECT_EQ(fetch(), Origin::disk);
  EXPECT_THAT(logged(), IsEmpty());
  EXPECT_THAT(runBuilt({"kiln", "cache", "clear", "--json"}).out, HasSubstr(R"("kept":0,)"));
}

TEST_F(Windows, NothingIsLoadedThatEveryoneMayWrite) {
  fetch();
  config.compile = false;
  for (const fs::path& path : {entriesIn(config.cacheDir).at(0), config.cacheDir}) {
    PSECURITY_DESCRIPTOR open = nullptr;
    ASSERT_TRUE(
        ConvertStringSecurityDescriptorToSecurityDescriptorA("D:(A;;FA;;;WD)", 1, &open, nullptr));
    ASSERT_TRUE(SetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, open));
    LocalFree(open);
    EXPECT_FAILS(notCached, ("fill"), fetch());
    EXPECT_THAT(logged(), ElementsAre(HasSubstr("any user can write")));
  }
}

TEST_F(Windows, RacingProgramsCompileOnce) {
  std::vector<std::unique_ptr<Child>> probes(12);
  for (auto& probe : probes)
    probe = start({"kiln-probe", "run", "host"}, {{"KILN_LOCK_TIMEOUT", "3min"}});
  int compiles = 0;
  for (auto& probe : probes) {
    compiles += countOf("compiles", probe->wait());
    EXPECT_EQ(probe->wait().err, "");
  }
  EXPECT_EQ(compiles, 1);
}

TEST_F(Windows, AWorkerEndsWithItsKilledParentAndFreesTheKernel) {
  const fs::path temporary = scratch / "tmp";
  fs::create_directory(temporary);
  const auto probe = start({"kiln-probe", "run", "host"}, {{"TMP", temporary}});
  std::vector<pid_t> workers;
  std::vector<pid_t> compilers;
  ASSERT_TRUE(eventually([&] {
    workers = childrenOf(probe->pid());
    return !workers.empty() && !(compilers = childrenOf(workers[0])).empty();
  }));
  probe->kill();
  EXPECT_TRUE(eventually([&] { return !isRunning(workers[0]) && !isRunning(compilers[0]); }));
  EXPECT_EQ(countOf("compiles", runBuilt({"kiln-probe", "run", "host"},
                                         {{"TMP", temporary}, {"KILN_LOCK_TIMEOUT", "1h"}})),
            1);
}

TEST_F(Windows, NoChildStaysWhenItsParentIsKilledWhileStartingIt) {
  for (int round = 0; round < 10; ++round) {
    const auto probe = start({"kiln-probe", "run", "host"}, {{"TMP", scratch.path()}});
    std::vector<pid_t> workers;
    // With no pause, so that the kill comes before the start has returned.
    while (workers.empty() && !probe->poll()) workers = childrenOf(probe->pid());
    probe->kill();
    ASSERT_THAT(workers, testing::Not(IsEmpty()));
    ASSERT_TRUE(eventually([&] { return !isRunning(workers[0]); }));
  }
}

TEST_F(Windows, AWorkerHasNoConsoleAndInheritsNoHandle) {
  SECURITY_ATTRIBUTES inherited{sizeof(inherited), nullptr, TRUE};
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  ASSERT_TRUE(CreatePipe(&reading, &writing, &inherited, 0));
  const kiln::Engine engine(config);
  engine.compile("host", fillSource(), {}, {define("VALUE", 1)});
  CloseHandle(writing);
  // The pipe breaks only if no other process holds this end.
  EXPECT_FALSE(PeekNamedPipe(reading, nullptr, 0, nullptr, nullptr, nullptr));
  CloseHandle(reading);

  const std::vector<pid_t> workers = childrenOf(GetCurrentProcessId());
  ASSERT_THAT(workers, testing::Not(IsEmpty()));
  FreeConsole();
  for (const pid_t worker : workers) EXPECT_FALSE(AttachConsole(static_cast<DWORD>(worker)));
}

TEST_F(Windows, AnExitDuringACompileIsCleanAndLaterRunsTidyUp) {
  const fs::path temporary = scratch / "tmp";
  fs::create_directory(temporary);
  // Each exit waits for a compile to start, so it needs kernels that are new.
  for (const auto& [mode, first] :
       {std::pair{"exit", "0"}, {"run", "0"}, {"exit", "2"}, {"run", "2"}, {"run", "2"}}) {
    const Ended ended = runBuilt({"kiln-probe", mode, "host", first, "2"}, {{"TMP", temporary}});
    EXPECT_EQ(ended.status, 0) << mode;
    EXPECT_EQ(ended.err, "") << mode;
    EXPECT_EQ(runBuilt({"kiln", "cache", "verify"}).status, 0) << mode;
  }
  // The last run has left the DLLs that it had loaded.
  EXPECT_EQ(std::distance(fs::directory_iterator(temporary), {}), 1);
}

TEST_F(Windows, KernelsComeWhileADllLoads) {
  const Environment settings{{"KILN_RECORD", profile}, {"KILN_PRELOAD", profile}};
  for (const char* expected : {"compiles=2 diskHits=0", "compiles=0 diskHits=2"}) {
    const Ended ended = runBuilt({"kiln-probe", "plugin", "host", "0", "2"}, settings);
    EXPECT_THAT(ended.out, HasSubstr(expected)) << ended.err;
  }
}

TEST_F(Windows, NamesInMemoryThatNoFileCanHaveAreRefused) {
  EXPECT_FAILS(invalidArgument, ("a.h", "only in case"),
               fetch(1, {kiln::header({"A.h", ""}), kiln::header({"a.h", ""})}));
  for (const char* name : {"..\\out.h", "C:/out.h", "C:out.h", "a.h:stream"})
    EXPECT_FAILS(invalidArgument, ("header"), fetch(1, {kiln::header({name, ""})})) << name;
}

class WindowsHeaders : public CacheTest, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Windows, WindowsHeaders,
                         testing::Values("host", "opencl:0", "cuda:sm_90", "vulkan:0"),
                         nameOfParameter);

TEST_P(WindowsHeaders, AreTrackedHoweverTheirPathIsSpelled) {
  const fs::path folder = scratch / u8"Tête 树";
  const fs::path header = folder / "Lib/Value.h";
  const kiln::Engine engine(config);
  const std::string whole = fs::path(header).make_preferred().string();
  for (const std::string& name : {std::string("lib/VALUE.H"), std::string("Lib\\Value.h"), whole}) {
    const auto compile = [&](const kiln::Engine& with) {
      const kiln::Source source = portable(fmt::format("#include \"{}\"\n{}", name, fillText));
      if (name == whole) return with.compile(GetParam(), source).origin;
      return with.compile(GetParam(), source, {}, {kiln::includeDir(folder)}).origin;
    };
    writeFile(header, "#pragma once\r\n#define VALUE 1\r\n");
    EXPECT_EQ(compile(engine), Origin::compiled) << name;
    EXPECT_EQ(compile(kiln::Engine(config)), Origin::disk) << name;
    writeFile(header, "#pragma once\r\n#error it is new\r\n");
    EXPECT_FAILS(compileFailed, ("it is new"), compile(engine)) << name;
  }
  EXPECT_THAT(logged(), IsEmpty());
}

}  // namespace
}  // namespace test
