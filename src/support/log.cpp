#include "support/log.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include "support/fail.hpp"

namespace kiln::detail {

static_assert(static_cast<int>(LogLevel::trace) == spdlog::level::trace &&
              static_cast<int>(LogLevel::error) == spdlog::level::err);

// A closed standard error stays silent: its number may later be any file's.
Log::Log(const Config& config)
    : level_(config.logSink || fcntl(STDERR_FILENO, F_GETFD) >= 0 ? config.logLevel
                                                                  : LogLevel::off),
      sink_(config.logSink) {}

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) noexcept {
  if (!enabled(level)) return;
  quietly([&] {
    const std::string message = fmt::vformat(format, args);
    if (sink_) return sink_(level, message);

    const Lock lock(mutex_);
    if (!logger_) {
      logger_ = std::make_shared<spdlog::logger>("kiln",
                                                 std::make_shared<spdlog::sinks::stderr_sink_st>());
      logger_->set_pattern("%n: %l: %v");
      logger_->set_level(spdlog::level::trace);
      logger_->set_error_handler([](const std::string&) {});  // Standard error may be closed.
    }
    logger_->log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t(message));
  });
}

bool Log::isFirst(const std::string& topic) {
  const Lock lock(mutex_);
  return warned_.insert(topic).second;
}

}  // namespace kiln::detail
