#include "layers/sequence/chain.h"
#include "layers/sequence/sequence_layer.h"
#include "math/dense.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

// Sums over a sequence's taggings, in the log domain: all of them, or those that agree with the
// labels. The cost is the difference of the two sums, and its gradient that of their marginals.
struct Lattice {
  Chain chain;
  const int* labels;  // Null allows any tag anywhere, and an unknown label any tag on its row.
  RowFlags missing;   // So does a missing one.
  MatrixView reach;   // ln of the sum over the paths that lead to a row and tag.
  MatrixView ending;  // The same with the row's own score, less the row's largest.

  // Fills in both, and returns ln of the sum over whole paths. `room` holds a value for each tag.
  template <class Lanes>
  PM_HOST_DEVICE double Sum(int first, int last, float* room, Lanes lanes) const {
    const int tags = chain.tags();
    double total = 0;
    lanes.For(tags, [&](int tag) { reach(first, tag) = chain.weight(Chain::kStart, tag); });
    for (int row = first; row <= last; ++row) {
      if (row > first) Reach(row, room, lanes);
      const int label = labels && !missing(row) ? labels[row] : -1;
      lanes.For(tags, [&](int tag) {
        const float score = reach(row, tag) + chain.x(row, tag);
        ending(row, tag) = label < 0 || tag == label ? score : -kInfinity;
      });
      const float top = lanes.Max(tags, [&](int tag) { return ending(row, tag); });
      lanes.For(tags, [&](int tag) { ending(row, tag) -= top; });
      total += top;
    }
    return total + Close(last, room, lanes);
  }

  template <class Lanes>
  PM_HOST_DEVICE void Reach(int row, float* tops, Lanes lanes) const {
    const int tags = chain.tags();
    lanes.For(tags, [&](int to) {
      tops[to] = -kInfinity;
      reach(row, to) = 0;
    });
    for (int from = 0; from < tags; ++from) {
      const float before = ending(row - 1, from), *moves = chain.weight.Row(Chain::kMoves + from);
      if (before == -kInfinity) continue;
      lanes.For(tags, [&](int to) { tops[to] = Max(before + moves[to], tops[to]); });
    }
    for (int from = 0; from < tags; ++from) {
      const float before = ending(row - 1, from), *moves = chain.weight.Row(Chain::kMoves + from);
      if (before == -kInfinity) continue;
      lanes.For(tags, [&](int to) { reach(row, to) += Exp(before + moves[to] - tops[to]); });
    }
    lanes.For(tags, [&](int to) { reach(row, to) = tops[to] + Log(reach(row, to)); });
  }

  // Writes the last row's marginals, and returns ln of the sum that they are shares of.
  template <class Lanes>
  PM_HOST_DEVICE float Close(int last, float* marginals, Lanes lanes) const {
    const int tags = chain.tags();
    const auto score = [&](int tag) { return ending(last, tag) + chain.weight(Chain::kEnd, tag); };
    const float top = lanes.Max(tags, score);
    const float sum = lanes.Sum(tags, [&](int tag) { return Exp(score(tag) - top); });
    lanes.For(tags, [&](int tag) { marginals[tag] = Exp(score(tag) - top) / sum; });
    return top + Log(sum);
  }

  // After Sum: writes each row's probability of each tag. It adds `factor` times the expected use
  // of each value of the parameter to `uses`, if that is there.
  template <class Lanes>
  PM_HOST_DEVICE void Marginals(int first, int last, MatrixView marginals, float factor,
                                MatrixView uses, float* pairs, Lanes lanes) const {
    const int tags = chain.tags();
    const auto count = [&](int row, const float* chances) {
      if (uses) lanes.For(tags, [&](int tag) { uses(row, tag) += factor * chances[tag]; });
    };
    Close(last, marginals.Row(last), lanes);
    count(Chain::kEnd, marginals.Row(last));
    for (int row = last; row > first; --row) {
      for (int from = 0; from < tags; ++from) {
        const float before = ending(row - 1, from), *moves = chain.weight.Row(Chain::kMoves + from);
        float chance = 0;
        if (before != -kInfinity) {
          lanes.For(tags, [&](int to) {
            pairs[to] = marginals(row, to) * Exp(before + moves[to] - reach(row, to));
          });
          count(Chain::kMoves + from, pairs);
          chance = lanes.Sum(tags, [&](int to) { return pairs[to]; });
        }
        lanes.Once([&] { marginals(row - 1, from) = chance; });
      }
    }
    count(Chain::kStart, marginals.Row(first));
  }
};

struct CrfKernel {
  Lattice all;
  Lattice labelled;
  MatrixView room;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = all.chain.sequences.starts[sequence];
    const int last = all.chain.sequences.starts[sequence + 1] - 1;
    double cost = 0;
    if (first <= last) {
      cost = all.Sum(first, last, room.Row(sequence), lanes);
      cost -= labelled.Sum(first, last, room.Row(sequence), lanes);
    }
    lanes.Once([&] { out(sequence) = static_cast<float>(cost); });
  }
};

struct CrfSlopeKernel {
  Lattice all;
  Lattice labelled;
  MatrixView room;
  MatrixView marginals;  // Of `all`, and beside them those of `labelled`.
  ConstMatrixView arriving;
  Gradient::Target dx;
  MatrixView weight_terms;  // A row for each sequence.

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = all.chain.sequences.starts[sequence], tags = all.chain.tags();
    const int last = all.chain.sequences.starts[sequence + 1] - 1;
    const MatrixView uses(weight_terms.Row(sequence), Chain::kMoves + tags, tags);
    lanes.For(weight_terms.cols, [&](int i) { uses.data[i] = 0; });
    if (last < first) return;
    const float factor = arriving(sequence);
    const MatrixView expected = marginals.Cols(0, tags), wanted = marginals.Cols(tags, tags);
    all.Marginals(first, last, expected, factor, uses, room.Row(sequence), lanes);
    labelled.Marginals(first, last, wanted, -factor, uses, room.Row(sequence), lanes);
    for (int row = first; dx && row <= last; ++row) {
      lanes.For(tags, [&](int tag) {
        dx.Put(row, tag, factor * (expected(row, tag) - wanted(row, tag)));
      });
    }
  }
};

struct MarginalKernel {
  Lattice all;
  MatrixView room;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = all.chain.sequences.starts[sequence];
    const int last = all.chain.sequences.starts[sequence + 1] - 1;
    if (last < first) return;
    all.Sum(first, last, room.Row(sequence), lanes);
    all.Marginals(first, last, out, 0, {}, room.Row(sequence), lanes);
  }
};

class Crf final : public ChainLayer, public Regrouper, public ClassScorer {
 public:
  explicit Crf(LayerSetup& setup) : ChainLayer(setup) {
    setup.AcceptSize(tags());
    setup.SetOutputIsSequence(false);
  }

  Output OutputRows(LayerCall& call) const override { return {call.input(0).sequences.count}; }

  void Forward(LayerCall& call) const override {
    Run(call, CrfKernel{All(call), Labelled(call), Room(call), call.output()});
  }

  void Backward(LayerCall& call) const override {
    const Chain chain = ChainOf(call);
    const auto size = static_cast<int>(chain.weight.size());
    const MatrixView terms = call.Scratch(kWeightTerms, chain.sequences.count, size);
    Run(call, CrfSlopeKernel{All(call), Labelled(call), Room(call),
                             call.Scratch(kMarginals, chain.x.rows, 2 * tags()),
                             call.output_gradient(), NextOrNone(call.input_gradient(0)), terms});
    if (const auto dw = NextOrNone(call.parameter_gradient(weight())))
      PutColumnSums(call.device(), terms, {{dw.view.data, 1, size}, dw.add});
  }

  int num_classes() const override { return tags(); }

  void ScoreAll(LayerCall& call, MatrixView probabilities) const override {
    Run(call, MarginalKernel{All(call), Room(call), probabilities});
  }

  void ScoreTop(LayerCall& call, View<int> ids, MatrixView probabilities) const override {
    const MatrixView marginals = call.Scratch(kMarginals, ids.rows, tags());
    ScoreAll(call, marginals);
    TopK(call.device(), marginals, ids, probabilities);
  }

 private:
  enum Slot { kAll = kFreeSlot, kLabelled, kRoom, kMarginals, kWeightTerms };

  Lattice LatticeIn(LayerCall& call, Slot slot, const Argument& labels) const {
    const MatrixView both = call.Scratch(slot, call.input(0).rows, 2 * tags());
    return {ChainOf(call), labels.sparse.ids, labels.missing, both.Cols(0, tags()),
            both.Cols(tags(), tags())};
  }
  Lattice All(LayerCall& call) const { return LatticeIn(call, kAll, {}); }
  Lattice Labelled(LayerCall& call) const { return LatticeIn(call, kLabelled, call.input(1)); }
  MatrixView Room(LayerCall& call) const {
    return call.Scratch(kRoom, call.input(0).sequences.count, tags());
  }

  template <class Kernel>
  void Run(LayerCall& call, const Kernel& kernel) const {
    ForEachRow(call.device(), call.input(0).sequences.count,
               WorkPerSequence(call.input(0), 16 * int64_t{tags()} * tags()), kernel);
  }
};

const RegisterLayer<Crf> kCrf({
    .type = "crf",
    .doc = "A linear-chain conditional random field. With C tags the parameter is [C + 2, C]: "
           "start scores a, end scores e, and then T[from][to]. A tagging y scores a[y_1] + Σ "
           "x_t[y_t] + Σ T[y_(t-1)][y_t] + e[y_last], and a sequence costs ln Σ_y exp(score(y)) - "
           "score(label). Its output and its weight have a row for each sequence. The layer also "
           "predicts the best tag sequence, or each row's most likely tags.",
    .role = LayerSpec::Role::kCost,
    .inputs =
        {{.name = "scores", .kind = InputKind::kDense, .has_parameter = true, .sequence = true},
         {.name = "label",
          .kind = InputKind::kClassLabel,
          .as_wide_as = "scores",
          .sequence = true,
          .keeps_unknown_ids = true,
          .skips_missing = true}},
    .metrics = {"entity_f1", "accuracy"},
    .example = R"pb(layers { name: "scores" type: "data" size: 3 }
                    layers { name: "tags" type: "data" }
                    layers { name: "weight" type: "data" }
                    layers { name: "cost" type: "crf" input: ["scores", "tags", "weight"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
