#include "tests/ptx/runtime/runtime.h"

#include <utility>

#include "tests/ptx/executor/fault.h"

namespace paddle_mini::ptx {

bool IsLinked() { return true; }
CallCounts Calls() { return Runtime::Get().record.counts; }
LaunchCounts LastLaunch() { return Runtime::Get().last_launch; }

// It is never destroyed, as a device may outlive any static object.
Runtime& Runtime::Get() {
  static auto* const runtime = new Runtime;
  return *runtime;
}

cudaError_t Runtime::Call(const Work& effect) {
  if (record.calls++ == record.failing_call) return Fail(cudaErrorUnknown, "a planted failure");
  try {
    effect();
  } catch (const Fault& fault) {
    return Fail(cudaErrorLaunchFailure, fault.what());
  }
  return cudaSuccess;
}

cudaError_t Runtime::CallOutsideStep(const char* action, const Work& effect) {
  if (!capture_) return Call(effect);
  capture_fault_ = std::string("a recorded step may not ") + action;
  return Fail(cudaErrorStreamCaptureUnsupported, capture_fault_);
}

void Runtime::Queue(Work work) {
  capture_ ? capture_->push_back(std::move(work)) : queue_.push_back(std::move(work));
}

void Runtime::RunUntil(size_t count) {
  for (; record.finished < count; ++record.finished, queue_.pop_front()) {
    try {
      if (stream_fault_.empty()) queue_.front()();
    } catch (const Fault& fault) {
      stream_fault_ = fault.what();
    }
  }
  if (!stream_fault_.empty()) throw Fault(stream_fault_);
}

// Work is left only if the last wait failed, and the memory that it would use has gone.
void Runtime::CloseStream() {
  record.finished = queued();
  queue_.clear();
  stream_fault_.clear();
  last_error_ = cudaSuccess;
}

void Runtime::BeginCapture() {
  capture_.emplace();
  capture_fault_.clear();
}

Runtime::Graph Runtime::EndCapture() {
  Graph graph = std::exchange(capture_, std::nullopt).value();
  if (!capture_fault_.empty()) throw Fault(capture_fault_);
  return graph;
}

cudaError_t Runtime::Fail(cudaError_t error, std::string message) {
  last_message_ = std::move(message);
  return last_error_ = error;
}

cudaError_t Runtime::TakeLastError() { return std::exchange(last_error_, cudaSuccess); }

}  // namespace paddle_mini::ptx
