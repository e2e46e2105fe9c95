#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "support/log.hpp"

namespace kiln::detail {

/// A timeline in the Trace Event format. The file is a whole JSON array after every event, and any
/// number of processes may add to it.
class Trace {
 public:
  Trace(const Config& config, Log& log);

  /// One event, from its construction to its destruction.
  class Span {
   public:
    /// `step` and `subject` must outlive the span.
    Span(Trace& trace, std::string_view step, std::string_view subject);
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span();

    /// Notes how the step ended. `outcome` must outlive the span.
    void setOutcome(std::string_view outcome) noexcept { outcome_ = outcome; }

   private:
    Trace& trace_;
    std::string_view step_;
    std::string_view subject_;
    std::string_view outcome_;
    std::chrono::steady_clock::time_point start_;
  };

 private:
  void append(const std::string& event);

  std::string path_;
  Log& log_;
};

}  // namespace kiln::detail
