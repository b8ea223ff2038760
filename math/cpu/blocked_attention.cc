// Attention as small matrix products, for a block of one head's queries at a time. The scores are
// laid out with a row for each key and a column for each query. A softmax then runs down the
// columns, on whole vectors, however short the sequence is.

#include <algorithm>
#include <vector>

#include "math/attention.h"
#include "math/cpu/gemm.h"
#include "math/cpu/launch.h"

namespace paddle_mini::cpu {
namespace {

constexpr int kBlockQueries = 64;
constexpr int kQueryLanes = 16;

class QueryBlock {
 public:
  QueryBlock(const Attention& a, int head, int sequence, int first_step)
      : a_(a),
        head_(head),
        first_key_(a.sequences.starts[sequence]),
        first_step_(first_step),
        count_(std::min(kBlockQueries, a.sequences.Length(sequence) - first_step)),
        cols_((count_ + kQueryLanes - 1) / kQueryLanes * kQueryLanes),
        num_keys_(a.causal ? first_step + count_ : a.sequences.Length(sequence)) {
    for (int i = 0; a.drop_rate > 0 && i < cols_; ++i) drop_keys_[i] = a.DropKey(RowOf(i), head);
  }

  void Forward() const {
    const MatrixView weights = Scores();
    const float scale = a_.scale();
    float tops[kBlockQueries], sums[kBlockQueries];
    for (int first = 0; first < cols_; first += kQueryLanes) {
      float top[kQueryLanes], sum[kQueryLanes] = {};
      std::fill_n(top, kQueryLanes, -kInfinity);
      for (int key = 0; key < num_keys_; ++key) {
        const float* score = &weights(key, first);
        lanes_.For(kQueryLanes, [&](int i) { top[i] = Max(top[i], score[i]); });
      }
      for (int key = 0; key < num_keys_; ++key) {
        float* score = &weights(key, first);
        lanes_.For(kQueryLanes,
                   [&](int i) { sum[i] += score[i] = Exp(scale * (score[i] - top[i])); });
      }
      lanes_.For(kQueryLanes, [&](int i) {
        tops[first + i] = scale * top[i] + Log(sum[i]);
        sums[first + i] = sum[i];
      });
    }
    for (int key = 0; a_.drop_rate > 0 && key < num_keys_; ++key)
      lanes_.For(cols_, [&](int i) { weights(key, i) *= a_.Kept(drop_keys_[i], key); });
    const MatrixView out = Queries(a_.out);
    SmallGemm({.a = weights.Cols(0, count_), .b = Keys(a_.value), .c = out, .transpose_a = true});
    for (int i = 0; i < count_; ++i) {
      lanes_.For(out.cols, [&, share = 1 / sums[i]](int col) { out(i, col) *= share; });
      a_.log_sums(RowOf(i), head_) = tops[i];
    }
  }

  void Backward(const AttentionGradients& d) const {
    const ConstMatrixView arriving = Queries(d.arriving), out = Queries(a_.out);
    const MatrixView weights = Scores(), slopes = DotsOf(Keys(a_.value), arriving, 1);
    float log_sums[kBlockQueries] = {}, means[kBlockQueries] = {};
    for (int i = 0; i < count_; ++i) {
      log_sums[i] = a_.log_sums(RowOf(i), head_);
      means[i] = lanes_.Sum(out.cols, [&](int col) { return arriving(i, col) * out(i, col); });
    }
    const float scale = a_.scale();
    for (int key = 0; key < num_keys_; ++key) {
      float *weight = weights.Row(key), *slope = slopes.Row(key);
      lanes_.For(cols_, [&](int i) {
        const float chance = Exp(scale * weight[i] - log_sums[i]),
                    kept = a_.Kept(drop_keys_[i], key);
        weight[i] = chance * kept;
        slope[i] = scale * chance * (kept * slope[i] - means[i]);
      });
    }
    const ConstMatrixView real_slopes = slopes.Cols(0, count_);
    SmallGemm({.a = weights.Cols(0, count_), .b = arriving, .c = Keys(d.value), .add = true});
    SmallGemm({.a = real_slopes, .b = Queries(a_.query), .c = Keys(d.key), .add = true});
    SmallGemm({.a = real_slopes,
               .b = Keys(a_.key),
               .c = Queries(d.query),
               .transpose_a = true,
               .add = true});
  }

 private:
  int RowOf(int query) const { return first_key_ + first_step_ + query; }

  template <class T>
  View<T> Keys(View<T> all) const {
    return all.Rows(first_key_, num_keys_).Cols(head_ * a_.head_width(), a_.head_width());
  }

  template <class T>
  View<T> Queries(View<T> all) const {
    return Keys(all).Rows(first_step_, count_);
  }

  // keys queriesᵀ, padded to whole vectors, in one of this thread's two buffers.
  MatrixView DotsOf(ConstMatrixView keys, ConstMatrixView queries, int buffer) const {
    thread_local std::vector<float> buffers[2];
    std::vector<float>& room = buffers[buffer];
    room.resize(std::max(room.size(), (size_t{1} + keys.cols + keys.rows) * kBlockQueries));
    const size_t misaligned =
        reinterpret_cast<uintptr_t>(room.data()) / sizeof(float) % kQueryLanes;
    const MatrixView all(room.data() + kQueryLanes - misaligned, keys.cols + keys.rows, cols_);
    const MatrixView transposed = all.Rows(0, keys.cols), dots = all.Rows(keys.cols, keys.rows);
    Transpose(queries, transposed);
    SmallGemm({.a = keys, .b = transposed, .c = dots});
    return dots;
  }

  MatrixView Scores() const {
    const MatrixView scores = DotsOf(Keys(a_.key), Queries(a_.query), 0);
    for (int later = 1; a_.causal && later < count_; ++later)
      std::fill_n(scores.Row(first_step_ + later), later, -kInfinity);
    return scores;
  }

  const Attention& a_;
  const int head_;
  const int first_key_;
  const int first_step_;
  const int count_;
  const int cols_;
  const int num_keys_;
  uint64_t drop_keys_[kBlockQueries] = {};
  const VectorLanes lanes_ = {};
};

// Threads take whole heads, so their shares are equal whatever the lengths are.
template <class Visit>
void ForEachQueryBlock(Device& device, const Attention& attention, const Visit& visit) {
  const int sequences = attention.sequences.count;
  RunLoop(device, attention.heads * sequences, 4 * attention.out.size(),
          [a = attention, sequences, visit](int begin, int end) {
            for (int item = begin; item < end; ++item) {
              const int sequence = item % sequences;
              for (int step = 0; step < a.sequences.Length(sequence); step += kBlockQueries)
                visit(QueryBlock(a, item / sequences, sequence, step));
            }
          });
}

}  // namespace

void Attend(Device& device, const Attention& attention) {
  ForEachQueryBlock(device, attention, [](const QueryBlock& block) { block.Forward(); });
}

void AddAttentionGradients(Device& device, const Attention& attention,
                           const AttentionGradients& gradients) {
  ForEachQueryBlock(device, attention, [&](const QueryBlock& block) { block.Backward(gradients); });
}

}  // namespace paddle_mini::cpu
