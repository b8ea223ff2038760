#include "layers/sequence/timeline.h"

#include <numeric>

#include "layers/sequence/sequence_layer.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

// The rows of Timeline::places_. The first is indexed by the batch's rows, and the others by a
// buffer's body. -1 stands for padding, or an idle row.
enum Table { kPlaceOfRow, kRowAtPlace, kPlaceBefore, kTables };

// A step may not upload, so the device works the order out from the lengths, as the host does.
struct ArrangeKernel {
  Sequences sequences;
  bool reversed;
  View<int> places;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int count = sequences.count, length = sequences.Length(sequence);
    const int rank = lanes.Sum(count, [&](int other) {
      return sequences.Length(other) > (other < sequence ? length - 1 : length) ? 1 : 0;
    });
    int before = rank, place = count + rank;
    for (int time = 0; time < length; ++time) {
      const int row = sequences.starts[sequence] + (reversed ? length - 1 - time : time);
      lanes.Once([&] {
        places(kPlaceOfRow, row) = place;
        places(kRowAtPlace, place - count) = row;
        places(kPlaceBefore, place - count) = before;
      });
      before = place;
      place += lanes.Sum(count, [&](int other) { return sequences.Length(other) > time ? 1 : 0; });
    }
  }
};

// Its items are the times and the sequences.
struct ArrangePaddedKernel {
  Sequences sequences;
  bool reversed;
  View<int> places;

  PM_HOST_DEVICE void operator()(int time, int sequence) const {
    const int length = sequences.Length(sequence), before = time * sequences.count + sequence;
    const int row = sequences.starts[sequence] + (reversed ? length - 1 - time : time);
    if (time < length) places(kPlaceOfRow, row) = before + sequences.count;
    places(kRowAtPlace, before) = time < length ? row : -1;
    places(kPlaceBefore, before) = before;
  }
};

struct ClearIdleKernel {
  const int* sources;
  MatrixView body;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    if (sources[row] < 0) body(row, col) = 0;
  }
};

struct TakeKernel {
  const int* sources;
  ConstMatrixView in;
  const float* bias;
  Gradient::Target out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    if (sources[row] < 0) return lanes.For(in.cols, [&](int col) { out.Put(row, col, 0); });
    const float* from = in.Row(sources[row]);
    if (bias == nullptr) return lanes.For(in.cols, [&](int col) { out.Put(row, col, from[col]); });
    lanes.For(in.cols, [&](int col) { out.Put(row, col, from[col] + bias[col]); });
  }
};

void Take(Device& device, const TakeKernel& kernel) {
  ForEachLongRow(device, kernel.out.view.rows, kernel.in.cols, kernel.in.cols, kernel);
}

}  // namespace

Timeline::Timeline(LayerCall& call)
    : call_(call),
      sequences_(call.input(0).sequences),
      rows_(call.input(0).rows),
      body_rows_(sequences_.padded ? sequences_.padded_length * sequences_.count : rows_),
      places_(call.Scratch<int>(0, kTables, Max(rows_, body_rows_))),
      step_starts_(call.HostScratch()) {}

void Timeline::Arrange(bool reversed) {
  if (sequences_.padded) {
    step_starts_.clear();
    for (int i = 0; i < sequences_.padded_length + 2; ++i)
      step_starts_.push_back(i * sequences_.count);
    call_.device().FillBytes(places_.Row(kPlaceOfRow), 0xff, rows_ * sizeof(int));
    return ForEachElement(call_.device(), num_steps(), sequences_.count,
                          ArrangePaddedKernel{sequences_, reversed, places_});
  }
  const std::span<const int> starts = call_.input(0).host_starts;
  step_starts_.assign({0, sequences_.count});
  for (int i = 0; i < sequences_.count; ++i) {
    const int length = starts[i + 1] - starts[i];
    if (length > num_steps()) step_starts_.resize(length + 2);
    for (int time = 0; time < length; ++time) ++step_starts_[time + 2];
  }
  std::partial_sum(step_starts_.begin(), step_starts_.end(), step_starts_.begin());
  ForEachRow(call_.device(), sequences_.count, WorkPerSequence(call_.input(0), sequences_.count),
             ArrangeKernel{sequences_, reversed, places_});
}

Timeline::Span Timeline::Step(int time) const {
  const int first = step_starts_[time + 1];
  return {first, step_starts_[time + 2] - first, step_starts_[time]};
}

MatrixView Timeline::Buffer(int slot, int cols) const {
  return call_.Scratch(slot, sequences_.count + body_rows_, cols);
}

void Timeline::Gather(ConstMatrixView packed, const float* bias, MatrixView buffer) const {
  Take(call_.device(), {places_.Row(kRowAtPlace), packed, bias, {Body(buffer), false}});
}

void Timeline::Scatter(ConstMatrixView buffer, Gradient::Target packed) const {
  Take(call_.device(), {places_.Row(kPlaceOfRow), buffer, nullptr, packed});
}

void Timeline::ClearIdleRows(MatrixView buffer) const {
  if (!sequences_.padded) return;
  ForEachElement(call_.device(), body_rows_, buffer.cols,
                 ClearIdleKernel{places_.Row(kRowAtPlace), Body(buffer)});
}

void Timeline::Shift(ConstMatrixView buffer, MatrixView shifted) const {
  Take(call_.device(), {places_.Row(kPlaceBefore), buffer, nullptr, {Body(shifted), false}});
}

}  // namespace paddle_mini
