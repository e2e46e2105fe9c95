#include <cerrno>
#include <kiln/status.hpp>
#include <system_error>

#include "support/fail.hpp"

namespace kiln {

CompileError::CompileError(const std::string& summary, const std::string& log)
    : Error(ErrorCode::compileFailed, log.empty() ? summary : summary + ":\n" + log),
      log_(std::make_shared<const std::string>(log)) {}

Status::Status(std::exception_ptr error) : error_(std::move(error)) {
  if (!error_) return;
  try {
    std::rethrow_exception(error_);
  } catch (const Error& e) {
    code_ = e.code();
    message_ = e.what();
    return;
  } catch (const std::exception& e) {
    message_ = e.what();
  } catch (...) {
    message_ = "an exception that is no std::exception";
  }
  code_ = ErrorCode::external;
  error_ = std::make_exception_ptr(Error(code_, message_));
}

void Status::throwIfFailed() const {
  if (error_) std::rethrow_exception(error_);
}

std::string_view detail::summaryOf(const CompileError& error) {
  const std::string_view all = error.what();
  return error.log().empty() ? all : all.substr(0, all.find(":\n"));
}

void detail::failErrno(std::string_view action, std::string_view path) {
  const std::error_code reason(errno, std::generic_category());
  fail(ErrorCode::io, "cannot {} {}: {}", action, path, reason.message());
}

}  // namespace kiln
