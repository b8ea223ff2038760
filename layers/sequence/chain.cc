#include "layers/sequence/chain.h"

#include "layers/sequence/sequence_layer.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

constexpr int kMostTags = 1 << 14;

struct ViterbiKernel {
  Chain chain;
  MatrixView best;     // For each row and tag: the score of the best path that ends there,
  View<int> previous;  // and that path's tag on the row before.
  View<int> labels;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = chain.sequences.starts[sequence], tags = chain.tags();
    const int last = chain.sequences.starts[sequence + 1] - 1;
    if (last < first) return;
    lanes.For(tags, [&](int tag) {
      best(first, tag) = chain.weight(Chain::kStart, tag) + chain.x(first, tag);
    });
    for (int row = first + 1; row <= last; ++row) Extend(row, lanes);
    lanes.Once([&] {
      const auto total = [&](int tag) { return best(last, tag) + chain.weight(Chain::kEnd, tag); };
      int winner = 0;
      for (int tag = 1; tag < tags; ++tag) winner = total(tag) > total(winner) ? tag : winner;
      labels(last) = winner;
      for (int row = last; row > first; --row) labels(row - 1) = previous(row, labels(row));
    });
  }

  // Scores are kept near 0, where floats tell them apart however long the sequence is.
  template <class Lanes>
  PM_HOST_DEVICE void Extend(int row, Lanes lanes) const {
    const int tags = chain.tags();
    const float top = lanes.Max(tags, [&](int tag) { return best(row - 1, tag); });
    for (int from = 0; from < tags; ++from) {
      const float so_far = best(row - 1, from) - top;
      lanes.For(tags, [&](int to) {
        const float score = so_far + chain.weight(Chain::kMoves + from, to), held = best(row, to);
        const int holder = previous(row, to);
        const bool wins = from == 0 || score > held;
        best(row, to) = wins ? score : held;
        previous(row, to) = wins ? from : holder;
      });
    }
    lanes.For(tags, [&](int tag) { best(row, tag) += chain.x(row, tag); });
  }
};

}  // namespace

ChainLayer::ChainLayer(LayerSetup& setup) : tags_(setup.input(0).width) {
  if (tags_ > kMostTags)
    setup.RejectInput(0, Cat("width ", kMostTags, " at most"), "For more tags, use a softmax.");
  weight_ = setup.Weight(0, {Chain::kMoves + tags_, tags_, 0.01f});
}

Chain ChainLayer::ChainOf(LayerCall& call) const {
  return {call.input(0).sequences, call.input(0).value, call.parameter(weight_)};
}

void ChainLayer::Decode(LayerCall& call, View<int> labels) const {
  const Chain chain = ChainOf(call);
  ForEachRow(call.device(), chain.sequences.count,
             WorkPerSequence(call.input(0), chain.weight.size()),
             ViterbiKernel{chain, call.Scratch(0, labels.rows, tags_),
                           call.Scratch<int>(1, labels.rows, tags_), labels});
}

}  // namespace paddle_mini
