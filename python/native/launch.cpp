// A launch from Python: its stream, its arguments, and what must outlive it.

#include <bit>
#include <memory_resource>

#include "host_buffers.hpp"
#include "kernel/kernel_access.hpp"
#include "kernel/late_arguments.hpp"
#include "kernel_object.hpp"
#include "support/fail.hpp"
#include "support/limits.hpp"
#include "waits.hpp"

namespace kiln::python {

class KernelObject::Launch {
 public:
  Launch(KernelObject& kernel, std::span<PyObject* const> objects)
      : kernel_(kernel), device_(*kernel.device_), objects_(objects) {}

  void run(const LaunchShape& shape, nb::handle passedStream) {
    for (std::size_t i = 0; i < objects_.size(); ++i) traits_[i] = TypeTraits::of(objects_[i]);
    stream_ = passedStream.is_none() ? kernel_.stream_ : device_.streamOf(passedStream);
    const bool isStreamChosenHere = !stream_;
    if (isStreamChosenHere) chooseStream();
    // Before the arrays are read, since other threads may change them during a long wait.
    if (!kernel_.deferred_) kernel_.built();

    const ArgumentReader reader(device_, *stream_, !isStreamChosenHere, kernel_.leniency_);
    for (std::size_t i = 0; i < objects_.size(); ++i)
      read_[i] = reader.read(objects_[i], traits_[i], given_[i]);
    // The program reads such arrays with no wait.
    const bool mustEndHere =
        isStreamChosenHere && std::ranges::any_of(read_, &ReadArgument::hasNoStream);

    EnqueueArgs where(stream_->stream, {}, {});
    static_cast<LaunchShape&>(where) = shape;
    for (const auto& other : otherStreams_) stream_->follow(*other);
    if (mustEndHere || !tryToDefer(where)) enqueue(where);
    for (std::size_t i = 0; i < objects_.size(); ++i) {
      if (read_[i].owner) stream_->hold(read_[i].owner, given_[i].memory.bytes);
    }
    for (const auto& other : otherStreams_) other->follow(*stream_);
    if (mustEndHere) stream_->sync();
    if (!arguments_.empty()) learnArguments();
    StreamInUse::collectIfDue();
  }

 private:
  // That of the first array that has one. The other frameworks' streams are ordered around it.
  void chooseStream() {
    const TypeTraits* asked = nullptr;
    for (const TypeTraits* traits : traits_) {
      if (traits == nullptr || traits == asked || !traits->isArray) continue;
      asked = traits;
      auto current = traits->currentStream(device_);
      if (!stream_) {
        stream_ = std::move(current);
      } else if (current && current->stream != stream_->stream) {
        otherStreams_.push_back(std::move(current));
      }
    }
    if (!stream_) stream_ = device_.ownStream;
    if (otherStreams_.empty()) return;
    // A graph that is being captured takes the launch, and cannot wait for work outside it.
    for (auto& other : otherStreams_) {
      if (other->isCapturing() && !stream_->isCapturing()) stream_.swap(other);
    }
    if (stream_->isCapturing())
      std::erase_if(otherStreams_, [](const auto& other) { return !other->isCapturing(); });
  }

  [[nodiscard]] bool isHostArrayOnOpenCl(std::size_t index) const {
    return device_.isOpenCl && read_[index].hasNoStream &&
           given_[index].form == Given::Form::memory;
  }

  // A framework would not wait for a launch that Kiln holds back.
  bool tryToDefer(const EnqueueArgs& where) {
    if (kernel_.built_ || !kernel_.deferred_ || stream_->isShared || !otherStreams_.empty())
      return false;
    std::vector<Argument> memory;
    for (std::size_t i = 0; i < given_.size(); ++i) {
      if (given_[i].form == Given::Form::refused || isHostArrayOnOpenCl(i)) return false;
      if (given_[i].form == Given::Form::memory) memory.push_back(argument(given_[i].memory));
    }
    const auto late = [given = std::vector(given_.begin(), given_.end()),
                       arguments = std::vector<Argument>(given_.size()),
                       leniency =
                           kernel_.leniency_](const detail::FunctionState& function) mutable {
      fitArguments(function, leniency, given, arguments);
      return std::span<const Argument>(arguments);
    };
    return withoutLock([&] {
      return detail::tryToDeferLaunch(kernel_.deferred_->enqueuer(), where, memory, late);
    });
  }

  void enqueue(const EnqueueArgs& where) {
    const Kernel& kernel = kernel_.built();
    HostBuffers hostBuffers;
    for (std::size_t i = 0; i < given_.size(); ++i) {
      if (isHostArrayOnOpenCl(i)) hostBuffers.wrap(device_.device, given_[i]);
    }
    if (!hostBuffers.empty()) stream_->awaitBuilds();
    arguments_.resize(given_.size());
    fitArguments(detail::KernelAccess::function(kernel.enqueuer()), kernel_.leniency_, given_,
                 arguments_);
    withoutLock([&] {
      kernel.launch(where, arguments_);
      if (!hostBuffers.empty()) hostBuffers.publish(stream_->stream);
    });
  }

  // Not at the first launch, since many kernels have no other, and ever more rarely after that.
  void learnArguments() {
    const std::uint64_t count = ++kernel_.fullLaunches_;
    if (kernel_.known_ || count == 1 || !std::has_single_bit(count)) return;
    auto learnt = KnownArguments::learn(objects_, arguments_, kernel_.leniency_);
    if (!kernel_.known_) kernel_.known_ = std::move(learnt);  // Learning lets other threads in.
  }

  KernelObject& kernel_;
  DeviceInUse& device_;
  const std::span<PyObject* const> objects_;
  alignas(Given) std::array<std::byte, 4096> room_;  // So that a usual launch allocates nothing.
  std::pmr::monotonic_buffer_resource onStack_{room_.data(), room_.size()};
  std::pmr::vector<Given> given_{objects_.size(), &onStack_};
  std::pmr::vector<const TypeTraits*> traits_{objects_.size(), &onStack_};
  std::pmr::vector<ReadArgument> read_{objects_.size(), &onStack_};
  std::pmr::vector<Argument> arguments_{&onStack_};  // Empty if the launch was deferred.
  std::shared_ptr<StreamInUse> stream_;
  std::vector<std::shared_ptr<StreamInUse>> otherStreams_;
};

bool KernelObject::tryKnownLaunch(const LaunchShape& shape, nb::handle stream,
                                  std::span<PyObject* const> arguments) {
  if (!known_ || !known_->hasTypesOf(arguments)) return false;
  const std::shared_ptr<StreamInUse> on = !stream.is_none() ? device_->streamOf(stream)
                                          : stream_         ? stream_
                                                    : known_->arrays->currentStream(*device_);
  KnownArguments::Values values;
  if (!known_->read(arguments, *device_, values)) return false;
  EnqueueArgs where(on->stream, {}, {});
  static_cast<LaunchShape&>(where) = shape;
  withoutLock([&] { built_->launch(where, std::span(values.arguments).first(arguments.size())); });
  known_->hold(arguments, *on);
  StreamInUse::collectIfDue();
  return true;
}

void KernelObject::launch(const LaunchShape& shape, nb::handle stream,
                          std::span<PyObject* const> arguments) {
  if (tryKnownLaunch(shape, stream, arguments)) return;
  if (arguments.size() > detail::limits::arguments) {
    detail::fail(ErrorCode::limitExceeded, "{} arguments are past the limit of {}",
                 arguments.size(), detail::limits::arguments);
  }
  Launch(*this, arguments).run(shape, stream);
}

}  // namespace kiln::python
