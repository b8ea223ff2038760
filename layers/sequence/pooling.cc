#include "layers/sequence/pooling.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

enum PoolingSlot { kWindowStarts, kOutputStarts };

PM_HOST_DEVICE int NumWindows(int steps, int stride) {
  return steps == 0 ? 0 : (steps - 1) / stride + 1;
}

// Runs once more than there are sequences, to close both lists.
struct WindowKernel {
  Sequences sequences;
  int stride;
  bool short_first;
  int* window_starts;
  int* output_starts;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = lanes.Sum(
        sequence, [&](int earlier) { return NumWindows(sequences.Length(earlier), stride); });
    lanes.Once([&] { output_starts[sequence] = first; });
    if (sequence == sequences.count) {
      lanes.Once([&] { window_starts[first] = sequences.starts[sequence]; });
      return;
    }
    const int steps = sequences.Length(sequence);
    const int missing = short_first ? (stride - steps % stride) % stride : 0;
    lanes.For(NumWindows(steps, stride), [&](int window) {
      window_starts[first + window] =
          sequences.starts[sequence] + Max(window * stride - missing, 0);
    });
  }
};

}  // namespace

LayerSpec Pooling::Spec(LayerSpec spec) {
  spec.role = LayerSpec::Role::kActivated;
  spec.inputs = {{.name = "x", .kind = InputKind::kDense, .sequence = true}};
  spec.has_bias = true;
  spec.options.push_back({"seq_pool_stride", OptionType::kInteger, "-1",
                          "Above 0, it pools windows of this many steps, and outputs a sequence."});
  spec.independent_samples = true;
  return spec;
}

Pooling::Pooling(LayerSetup& setup, bool short_window_first)
    : stride_(setup.options().Integer("seq_pool_stride")), short_window_first_(short_window_first) {
  setup.SetOutputWidth(setup.input(0).width);
  setup.SetOutputIsSequence(stride_ > 0);
}

Regrouper::Output Pooling::OutputRows(LayerCall& call) const {
  const Sequences sequences = call.input(0).sequences;
  if (stride_ <= 0) return {.rows = sequences.count};
  const std::span<const int> steps = call.input(0).host_starts;
  std::vector<int>& starts = call.HostScratch();
  starts.assign(1, 0);
  for (int i = 0; i < sequences.count; ++i)
    starts.push_back(starts.back() + NumWindows(steps[i + 1] - steps[i], stride_));
  int* device_starts = call.Scratch<int>(kOutputStarts, sequences.count + 1, 1).data;
  ForEachRow(
      call.device(), sequences.count + 1, sequences.count,
      WindowKernel{sequences, stride_, short_window_first_,
                   call.Scratch<int>(kWindowStarts, starts.back() + 1, 1).data, device_starts});
  return {starts.back(), {device_starts, sequences.count}, starts};
}

Sequences Pooling::Groups(LayerCall& call) const {
  if (stride_ <= 0) return call.input(0).sequences;
  const int windows = call.output().rows;
  return {call.Scratch<int>(kWindowStarts, windows + 1, 1).data, windows};
}

OnnxSteps Pooling::Groups(const OnnxCall& call) const {
  if (stride_ > 0) call.Reject("seq_pool_stride");
  return call.steps();
}

int64_t Pooling::WorkPerGroup(LayerCall& call) {
  return call.input(0).value.size() / Max(call.output().rows, 1);
}

}  // namespace paddle_mini
