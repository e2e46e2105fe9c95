#include "os/process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <kiln/error.hpp>
#include <memory>
#include <span>

#include "os/windows/pipes.hpp"

// It needs windows.h.
#include <psapi.h>

namespace kiln::detail {
namespace {

constexpr DWORD killedStatus = 0xC000'013A;

// So that the C runtime and CommandLineToArgvW give `argument` back. Backslashes are plain but
// before a quote.
std::wstring quoteArgument(std::wstring_view argument) {
  std::wstring text = L"\"";
  std::size_t backslashes = 0;
  for (const wchar_t c : argument) {
    if (c == L'"') text.append(backslashes + 1, L'\\');
    backslashes = c == L'\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, L'\\') + L'"';
}

Fd inheritableCopy(const Fd& file) noexcept {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), file.get(), GetCurrentProcess(), &copy, 0, TRUE,
                  DUPLICATE_SAME_ACCESS);
  return Fd(copy);
}

// A crash shows no dialogue. With `endsWithParent`, the system kills the job when its handle
// closes.
bool limitJob(const Fd& job, bool endsWithParent) noexcept {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
      (endsWithParent ? JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE : 0);
  return SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                 sizeof(limits)) != 0;
}

// Up to two lists of handles for a process that is about to start.
class Attributes {
 public:
  Attributes() {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
    room_.resize(size);
    auto* const list = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room_.data());
    if (InitializeProcThreadAttributeList(list, 2, 0, &size) != 0) list_.reset(list);
  }

  // `handles` must outlive the start.
  bool set(DWORD_PTR kind, std::span<HANDLE> handles) noexcept {
    return list_ && UpdateProcThreadAttribute(get(), 0, kind, handles.data(), handles.size_bytes(),
                                              nullptr, nullptr) != 0;
  }

  [[nodiscard]] LPPROC_THREAD_ATTRIBUTE_LIST get() const noexcept { return list_.get(); }

 private:
  std::vector<std::byte> room_;
  std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, void(WINAPI*)(LPPROC_THREAD_ATTRIBUTE_LIST)> list_{
      nullptr, DeleteProcThreadAttributeList};
};

std::uint64_t memoryOf(HANDLE process) noexcept {
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(process, &counters, sizeof(counters));
  return counters.PagefileUsage;
}

[[noreturn]] void failToStart(const Command& command) {
  const DWORD reason = GetLastError();
  const bool mayPass = reason == ERROR_NOT_ENOUGH_MEMORY || reason == ERROR_COMMITMENT_LIMIT ||
                       reason == ERROR_NO_SYSTEM_RESOURCES || reason == ERROR_NOT_ENOUGH_QUOTA ||
                       wasHeld();
  throw Error(mayPass ? ErrorCode::io : ErrorCode::unavailable,
              fmt::format("cannot start {}: {}", command.arguments[0], reasonFor(reason)));
}

}  // namespace

// The child finds `channel` as its standard input.
Process::Process(const Command& command, const Fd& output, const Fd& channel)
    : job_(CreateJobObjectW(nullptr, nullptr)), ownGroup_(command.ownGroup) {
  const std::wstring program = toSystemPath(command.arguments.at(0));
  std::wstring line = quoteArgument(program);
  for (std::size_t i = 1; i < command.arguments.size(); ++i)
    line += L' ' + quoteArgument(widen(command.arguments[i]));
  std::wstring variables;
  for (const std::string& variable : command.environment) variables += widen(variable) + L'\0';
  variables += L'\0';
  const std::wstring folder = command.directory.empty() ? L"" : toSystemPath(command.directory);

  const Fd input = channel ? inheritableCopy(channel)
                           : inheritableCopy(openShared(os::nullDevice, GENERIC_READ));
  const Fd printed = inheritableCopy(output);
  std::array inherited{input.get(), printed.get()};
  STARTUPINFOEXW start{};
  start.StartupInfo.cb = sizeof(start);
  start.StartupInfo.dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK;
  start.StartupInfo.hStdInput = input.get();
  start.StartupInfo.hStdOutput = start.StartupInfo.hStdError = printed.get();

  // A helper has no console at all, and a compiler a hidden one, which its own children would
  // otherwise open.
  const DWORD flags = CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT |
                      (ownGroup_ ? DETACHED_PROCESS : CREATE_NO_WINDOW);
  PROCESS_INFORMATION started{};
  const auto createIn = [&](HANDLE job) {
    Attributes attributes;
    start.lpAttributeList = attributes.get();
    return attributes.set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited) &&
           (job == nullptr || attributes.set(PROC_THREAD_ATTRIBUTE_JOB_LIST, {&job, 1})) &&
           CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, flags,
                          variables.data(), folder.empty() ? nullptr : folder.c_str(),
                          &start.StartupInfo, &started) != 0;
  };
  // It is in the job from its first moment. If it were added later, a parent that died in between
  // would leave it behind for ever. A sandbox may forbid the job.
  if (!input || !printed || !limitJob(job_, true) || !(createIn(job_.get()) || createIn(nullptr)))
    failToStart(command);
  handle_ = Fd(started.hProcess);
  pid_ = static_cast<int>(started.dwProcessId);
  const Fd thread(started.hThread);
  if (ownGroup_) limitJob(job_, false);  // It tidies up before it ends itself.
}

Process::~Process() {
  kill();
  wait();
}

// By itself too, since a sandbox may have kept it out of the job.
void Process::kill() noexcept {
  TerminateJobObject(job_.get(), killedStatus);
  TerminateProcess(handle_.get(), killedStatus);
}

bool Process::hasEnded() const noexcept {
  return WaitForSingleObject(handle_.get(), 0) != WAIT_TIMEOUT;
}

std::uint64_t Process::memory() const noexcept { return memoryOf(handle_.get()); }

std::uint64_t Process::memoryWithChildren() const noexcept {
  struct {
    DWORD assigned;
    DWORD listed;
    std::array<ULONG_PTR, 256> ids;
  } members{};
  QueryInformationJobObject(job_.get(), JobObjectBasicProcessIdList, &members, sizeof(members),
                            nullptr);
  std::uint64_t bytes = 0;
  for (DWORD i = 0; i < members.listed; ++i) {
    const Fd member(
        OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, static_cast<DWORD>(members.ids[i])));
    if (member) bytes += memoryOf(member.get());
  }
  return std::max(bytes, memory());
}

std::optional<std::string> Process::wait() {
  if (std::exchange(reaped_, true)) return std::nullopt;
  DWORD status = 0;
  WaitForSingleObject(handle_.get(), INFINITE);
  GetExitCodeProcess(handle_.get(), &status);
  if (status == 0) return std::nullopt;
  if (status == killedStatus) return "killed";
  return status >= 0x8000'0000 ? fmt::format("exception {:#x}", status)
                               : fmt::format("exit status {}", status);
}

Finished run(const Command& command, const std::function<void(Process&)>& check) {
  Pipe pipe(command.arguments.at(0), Pipe::Child::prints);
  Process process(command, std::exchange(pipe.childs, {}));
  Finished finished;
  std::array<char, 16384> chunk{};
  // A child of the host may have inherited the pipe, so the process's end is watched for as well.
  const auto isRunning = [&] {
    check(process);
    return !process.hasEnded();
  };
  while (const std::size_t got = transferSome(pipe.own, chunk, false, isRunning)) {
    if (finished.output.size() < mostOutputBytes) finished.output.append(chunk.data(), got);
    check(process);
  }
  std::erase(finished.output, '\r');
  finished.failure = process.wait();
  return finished;
}

}  // namespace kiln::detail
