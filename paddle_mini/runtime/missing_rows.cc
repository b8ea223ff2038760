#include "paddle_mini/runtime/missing_rows.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

struct EitherFlagKernel {
  RowFlags a;
  RowFlags b;
  int* out;

  PM_HOST_DEVICE void operator()(int /*only_row*/, int i) const { out[i] = a(i) || b(i) ? 1 : 0; }
};

struct FlagSequenceKernel {
  RowFlags flags;
  Sequences from;
  Sequences to;
  int* out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int read = from ? from.starts[sequence] : sequence;
    const int written = to ? to.starts[sequence] : sequence;
    const int flagged =
        lanes.Sum(from ? from.Length(sequence) : 1, [&](int i) { return flags(read + i) ? 1 : 0; });
    if (flagged > 0) lanes.For(to ? to.Length(sequence) : 1, [&](int i) { out[written + i] = 1; });
  }
};

struct ReplaceMissingKernel {
  RowFlags missing;
  float value;
  ConstMatrixView in;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int row, int col) const {
    out(row, col) = missing(row) ? value : in(row, col);
  }
};

}  // namespace

void MissingRows::Reset(int rows) {
  rows_ = rows;
  flags_ = {};
}

void MissingRows::Add(RowFlags flags) {
  if (!flags_) flags_ = flags;
  if (!flags || flags.data == flags_.data) return;
  int* out = room_.Resize(rows_, 1).data;
  ForEachElement(room_.device(), 1, rows_, EitherFlagKernel{flags_, flags, out});
  flags_ = {out};
}

void MissingRows::AddSequences(RowFlags flags, Sequences from, Sequences to) {
  if (!flags) return;
  int* out = room_.Resize(rows_, 1).data;
  ForEachElement(room_.device(), 1, rows_, EitherFlagKernel{flags_, {}, out});
  ForEachRow(room_.device(), to ? to.count : rows_, 16, FlagSequenceKernel{flags, from, to, out});
  flags_ = {out};
}

ConstMatrixView ReplaceMissing(Device& device, RowFlags missing, float value, ConstMatrixView in,
                               MatrixView out) {
  if (!missing) return in;
  ForEachElement(device, in.rows, in.cols, ReplaceMissingKernel{missing, value, in, out});
  return out;
}

}  // namespace paddle_mini
