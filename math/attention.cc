// On a GPU a warp takes one head of one row, and walks along that row's sequence.

#include "math/attention.h"

#include "math/launch.h"

namespace paddle_mini {
namespace {

// One head of one row, and the rows of its sequence. A row of padding has none.
struct HeadOfRow {
  int row;
  int head;
  int col;
  int width;
  int first = 0;
  int end = 0;

  PM_HOST_DEVICE HeadOfRow(const Attention& a, int item)
      : row(item / a.heads),
        head(item % a.heads),
        col(head * a.head_width()),
        width(a.head_width()) {
    const int sequence = a.sequences.Holding(row);
    if (sequence == a.sequences.count) return;
    first = a.sequences.starts[sequence];
    end = a.sequences.starts[sequence + 1];
  }

  template <class Lanes>
  PM_HOST_DEVICE float Dot(Lanes lanes, const float* x, const float* y) const {
    return lanes.Sum(width, [&](int i) { return x[col + i] * y[col + i]; });
  }

  template <class Lanes>
  PM_HOST_DEVICE void AddScaled(Lanes lanes, float factor, const float* from, float* to) const {
    lanes.For(width, [&](int i) { to[col + i] += factor * from[col + i]; });
  }
};

// The sums so far are rescaled whenever a larger score comes (Milakov and Gimelshein, 2018).
struct AttendKernel {
  Attention a;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int item, Lanes lanes) const {
    const HeadOfRow own(a, item);
    if (own.first == own.end) return;
    const uint64_t drop_key = a.DropKey(own.row, own.head);
    float* out = &a.out(own.row, own.col);
    float top = -kInfinity, sum = 0;
    for (int other = own.first; other < (a.causal ? own.row + 1 : own.end); ++other) {
      const float score = a.scale() * own.Dot(lanes, a.query.Row(own.row), a.key.Row(other));
      const float next_top = Max(score, top);
      const float shrink = Exp(top - next_top), weight = Exp(score - next_top);
      const float kept = weight * a.Kept(drop_key, other - own.first);
      lanes.For(own.width, [&](int i) {
        out[i] = (other == own.first ? 0 : shrink * out[i]) + kept * a.value(other, own.col + i);
      });
      sum = sum * shrink + weight;
      top = next_top;
    }
    lanes.For(own.width, [&](int i) { out[i] /= sum; });
    lanes.Once([&] { a.log_sums(own.row, own.head) = top + Log(sum); });
  }
};

// A row gathers its gradients as a query, and then as a key and a value, so no two rows write to
// the same place.
struct AttentionSlopeKernel {
  Attention a;
  AttentionGradients d;

  struct Link {
    float weight;
    float slope;  // For the dot product of the query and the key.
  };

  template <class Lanes>
  PM_HOST_DEVICE Link Between(const HeadOfRow& own, int from, int to, Lanes lanes) const {
    const float score = a.scale() * own.Dot(lanes, a.query.Row(from), a.key.Row(to));
    const float weight = Exp(score - a.log_sums(from, own.head));
    const float kept = a.Kept(a.DropKey(from, own.head), to - own.first);
    const float mean = own.Dot(lanes, d.arriving.Row(from), a.out.Row(from));
    const float along = own.Dot(lanes, d.arriving.Row(from), a.value.Row(to));
    return {weight * kept, a.scale() * weight * (kept * along - mean)};
  }

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int item, Lanes lanes) const {
    const HeadOfRow own(a, item);
    if (own.first == own.end) return;
    for (int to = own.first; to < (a.causal ? own.row + 1 : own.end); ++to)
      own.AddScaled(lanes, Between(own, own.row, to, lanes).slope, a.key.Row(to),
                    d.query.Row(own.row));
    for (int from = a.causal ? own.row : own.first; from < own.end; ++from) {
      const Link link = Between(own, from, own.row, lanes);
      own.AddScaled(lanes, link.slope, a.query.Row(from), d.key.Row(own.row));
      own.AddScaled(lanes, link.weight, d.arriving.Row(from), d.value.Row(own.row));
    }
  }
};

}  // namespace

void Attend(Device& device, const Attention& attention) {
  if (device.is_host()) return cpu::Attend(device, attention);
  LaunchOnGpu<GpuLayout::kRows>(device, attention.out.rows * attention.heads, 0,
                                AttendKernel{attention});
}

void AddAttentionGradients(Device& device, const Attention& attention,
                           const AttentionGradients& gradients) {
  if (device.is_host()) return cpu::AddAttentionGradients(device, attention, gradients);
  LaunchOnGpu<GpuLayout::kRows>(device, attention.out.rows * attention.heads, 0,
                                AttentionSlopeKernel{attention, gradients});
}

}  // namespace paddle_mini
