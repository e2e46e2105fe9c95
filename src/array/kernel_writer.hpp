#pragma once

#include <fmt/format.h>

#include <functional>

#include "array/kernel_text.hpp"
#include "array/step_text.hpp"

namespace kiln::array::detail {

/// What the loops of the host and of devices are written with. The files `launch_*.cpp` give the
/// parameters their meaning.
class KernelWriter {
 public:
  explicit KernelWriter(const Call& call)
      : call_(call),
        fusion_(call.fusion),
        layout_(call.layout),
        steps_(call.fusion, call.layout.dialect),
        last_(call.layout.rank - 1) {}

  /// The whole source, once the body is written.
  [[nodiscard]] std::string text() const;

 protected:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += "  " + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  [[nodiscard]] Pace pace(std::size_t view) const { return layout_.paceOf(fusion_.views[view]); }
  [[nodiscard]] std::string_view memoryType(std::size_t view) const {
    return infoOf(fusion_.views[view].type).inMemory;
  }

  /// Splits the number `from` into the coordinates of the axes from `first` up to `end`.
  void coordinates(const std::string& from, std::size_t first, std::size_t end);
  /// The same up to the last axis, along which it gives the chunk `c`.
  void coordinatesWithChunk(const std::string& from, std::size_t first);
  /// Where each view's run along the last axis starts.
  void rowStarts();
  /// Gives a map's thread its chunk `c` and its row.
  void placeInMap();
  [[nodiscard]] std::string element(std::size_t view, std::string_view index) const;
  /// On a device, moves the chunk of `view` that starts at `first` between memory and the variable
  /// `chunk`. Its elements are `gap` apart, and neighbours that all exist if it `isWhole`.
  void moveChunk(std::size_t view, const std::string& chunk, bool isWhole);
  /// Writes `move(true)` for when `condition` holds, and `move(false)` for when it does not. With
  /// all moves in one branch, their loads are in flight together.
  void branchOnWhole(std::string_view condition, const std::function<void(bool)>& move);
  /// All steps, given what `load` spells for each view that is read.
  void steps(const std::function<std::string(std::size_t)>& load);
  /// One line for each result, from a format with its number, its type, `into` combined with
  /// `from`, and the value that changes nothing in that. Those two get the result's number and its
  /// step's.
  void forResults(std::string_view format, std::string_view into = "", std::string_view from = "");

  const Call& call_;
  const Fusion& fusion_;
  const Layout& layout_;
  StepText steps_;
  std::size_t last_;
  std::vector<std::string> shared_;  ///< Declarations of shared arrays.
  std::string attributes_;           ///< What stands before the kernel's name.

 private:
  [[nodiscard]] std::string head() const;
  [[nodiscard]] std::string glslHead() const;

  std::string body_;
};

/// @{
/// The source of `call`'s kernel.
std::string hostKernelText(const Call& call);
std::string deviceKernelText(const Call& call);
std::string rowMapKernelText(const Call& call);
/// @}

}  // namespace kiln::array::detail
