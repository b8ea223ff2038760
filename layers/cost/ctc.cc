#include <algorithm>

#include "layers/sequence/sequence_layer.h"
#include "math/dense.h"
#include "math/launch.h"
#include "paddle_mini/decoder.h"

namespace paddle_mini {
namespace {

// One sequence's label, with a blank before, between and after: state 2i + 1 is label i.
struct States {
  const int* labels;
  int count;
  int blank;

  PM_HOST_DEVICE int Class(int state) const { return state % 2 == 1 ? labels[state / 2] : blank; }
  // Whether a path may come here from two states back, and skip a blank.
  PM_HOST_DEVICE bool Skips(int state) const {
    return state % 2 == 1 && state >= 3 && labels[state / 2] != labels[state / 2 - 1];
  }
};

// Sums over the paths that produce a label (Graves et al., 2006), in the log domain.
struct Alignments {
  bool from_logits;
  Sequences frames;
  ConstMatrixView x;
  Sequences transcripts;
  const int* labels;
  MatrixView norms;   // For each row of logits: the largest, and ln Σ exp of all less that.
  MatrixView reach;   // ln of the sum over the paths that lead to a row and state.
  MatrixView ending;  // The same with the row's own probability, minus the row's largest.

  PM_HOST_DEVICE States StatesOf(int sequence) const {
    return {labels + transcripts.starts[sequence], 2 * transcripts.Length(sequence) + 1,
            x.cols - 1};
  }

  PM_HOST_DEVICE float LogChance(int row, int col) const {
    return from_logits ? (x(row, col) - norms(row, 0)) - norms(row, 1) : Log(x(row, col));
  }

  // Whether there are rows enough for the labels and a blank between equal ones, and all are known.
  template <class Lanes>
  PM_HOST_DEVICE bool Counts(int sequence, Lanes lanes) const {
    const int* label = StatesOf(sequence).labels;
    const int length = transcripts.Length(sequence), steps = frames.Length(sequence);
    const int unknown = lanes.Sum(length, [&](int i) { return label[i] < 0 ? 1 : 0; });
    const int repeats =
        lanes.Sum(length - 1, [&](int i) { return label[i] == label[i + 1] ? 1 : 0; });
    return unknown == 0 && steps > 0 && steps >= length + repeats;
  }

  // ln of the sum over the paths that have produced the whole label by `row`.
  PM_HOST_DEVICE float Finished(int row, int states) const {
    return LogSum(ending(row, states - 1), states > 1 ? ending(row, states - 2) : -kInfinity);
  }

  PM_HOST_DEVICE static float LogSum(float a, float b, float c = -kInfinity) {
    const float top = Max(a, Max(b, c));
    return top == -kInfinity ? top : top + Log(Exp(a - top) + Exp(b - top) + Exp(c - top));
  }
};

struct CtcKernel : Alignments {
  MatrixView out;
  MatrixView per_step;  // May be null.

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const float cost = Counts(sequence, lanes) ? -LogLikelihood(sequence, lanes) : 0;
    lanes.Once([&] {
      out(sequence) = cost;
      if (per_step) per_step(sequence) = cost / static_cast<float>(Max(frames.Length(sequence), 1));
    });
  }

  template <class Lanes>
  PM_HOST_DEVICE float LogLikelihood(int sequence, Lanes lanes) const {
    const States states = StatesOf(sequence);
    const int first = frames.starts[sequence], last = frames.starts[sequence + 1] - 1;
    double total = 0;
    lanes.For(states.count, [&](int state) { reach(first, state) = state < 2 ? 0 : -kInfinity; });
    for (int row = first; row <= last; ++row) {
      if (from_logits) Normalise(row, lanes);
      lanes.For(row > first ? states.count : 0, [&](int state) {
        const float* before = &ending(row - 1, state);
        reach(row, state) = LogSum(before[0], state > 0 ? before[-1] : -kInfinity,
                                   states.Skips(state) ? before[-2] : -kInfinity);
      });
      lanes.For(states.count, [&](int state) {
        ending(row, state) = reach(row, state) + LogChance(row, states.Class(state));
      });
      const float top = lanes.Max(states.count, [&](int state) { return ending(row, state); });
      lanes.For(states.count, [&](int state) { ending(row, state) -= top; });
      total += top;
    }
    return static_cast<float>(total + Finished(last, states.count));
  }

  template <class Lanes>
  PM_HOST_DEVICE void Normalise(int row, Lanes lanes) const {
    const float top = lanes.Max(x.cols, [&](int col) { return x(row, col); });
    const float sum = lanes.Sum(x.cols, [&](int col) { return Exp(x(row, col) - top); });
    lanes.Once([&] {
      norms(row, 0) = top;
      norms(row, 1) = Log(sum);
    });
  }
};

struct CtcSlopeKernel : Alignments {
  bool per_step;
  ConstMatrixView arriving;
  MatrixView shares;  // Of the label's probability, that passes through a row and state.
  MatrixView dx;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    if (!Counts(sequence, lanes)) return;
    const States states = StatesOf(sequence);
    const int first = frames.starts[sequence], last = frames.starts[sequence + 1] - 1;
    const float factor = arriving(sequence) / static_cast<float>(per_step ? last + 1 - first : 1);
    const float finished = Finished(last, states.count);
    lanes.For(states.count, [&](int state) {
      shares(last, state) = state + 2 >= states.count ? Exp(ending(last, state) - finished) : 0;
    });
    for (int row = last; row >= first; --row) {
      if (row < last) ShareBack(row, states, lanes);
      lanes.For(from_logits ? x.cols : 0,
                [&](int col) { dx(row, col) += factor * Exp(LogChance(row, col)); });
      // Several states may have one class.
      lanes.Once([&] {
        for (int state = 0; state < states.count; ++state) {
          const int col = states.Class(state);
          if (shares(row, state) == 0) continue;
          dx(row, col) -= factor * shares(row, state) / (from_logits ? 1 : x(row, col));
        }
      });
    }
  }

  template <class Lanes>
  PM_HOST_DEVICE void ShareBack(int row, States states, Lanes lanes) const {
    lanes.For(states.count, [&](int state) {
      const auto through = [&](int next) {
        const float share = shares(row + 1, next);
        return share == 0 ? 0 : share * Exp(ending(row, state) - reach(row + 1, next));
      };
      shares(row, state) =
          through(state) + (state + 1 < states.count ? through(state + 1) : 0) +
          (state + 2 < states.count && states.Skips(state + 2) ? through(state + 2) : 0);
    });
  }
};

struct CollapseKernel {
  Sequences frames;
  int blank;
  const int* best;
  View<int> labels;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int sequence, Lanes lanes) const {
    const int first = frames.starts[sequence];
    lanes.For(frames.Length(sequence), [&](int step) {
      const int row = first + step;
      const bool silent = best[row] == blank || (step > 0 && best[row] == best[row - 1]);
      labels(row) = silent ? Decoder::kNoLabel : best[row];
    });
  }
};

class Ctc final : public Layer, public Regrouper, public Decoder {
 public:
  explicit Ctc(LayerSetup& setup)
      : from_logits_(setup.TakeLogits(0, "softmax")),
        per_step_(setup.options().Flag("norm_by_times")) {
    if (setup.input(0).width < 2)
      setup.RejectInput(0, "width 2 or more",
                        "Give it a column for each class, and then the blank.");
    setup.AcceptSize(setup.input(0).width);
    setup.SetOutputIsSequence(false);
  }

  Output OutputRows(LayerCall& call) const override { return {call.input(0).sequences.count}; }

  void Forward(LayerCall& call) const override {
    const Alignments paths = PathsOf(call);
    Run(call, CtcKernel{paths, call.output(), per_step_ ? call.ObjectiveTerms() : MatrixView()});
  }

  void Backward(LayerCall& call) const override {
    Gradient* dx = call.input_gradient(0);
    if (dx == nullptr) return;
    const Alignments paths = PathsOf(call);
    Run(call, CtcSlopeKernel{paths, per_step_, call.output_gradient(),
                             call.Scratch(kShares, paths.reach.rows, paths.reach.cols), dx->Sum()});
  }

  // The best class of each row, with repeats and blanks removed.
  void Decode(LayerCall& call, View<int> labels) const override {
    const Argument& frames = call.input(0);
    const View<int> best = call.Scratch<int>(kBest, frames.rows, 1);
    TopK(call.device(), frames.value, best, call.Scratch(kBestScores, frames.rows, 1));
    ForEachRow(call.device(), frames.sequences.count, WorkPerSequence(frames, 1),
               CollapseKernel{frames.sequences, frames.value.cols - 1, best.data, labels});
  }

 private:
  enum Slot { kNorms, kReach, kEnding, kShares, kBest, kBestScores };

  Alignments PathsOf(LayerCall& call) const {
    const Argument &frames = call.input(0), &label = call.input(1);
    int longest = 0;
    for (int i = 0; i < label.sequences.count; ++i)
      longest = std::max(longest, label.host_starts[i + 1] - label.host_starts[i]);
    return {from_logits_,
            frames.sequences,
            frames.value,
            label.sequences,
            label.sparse.ids,
            call.Scratch(kNorms, frames.rows, 2),
            call.Scratch(kReach, frames.rows, 2 * longest + 1),
            call.Scratch(kEnding, frames.rows, 2 * longest + 1)};
  }

  template <class Kernel>
  static void Run(LayerCall& call, const Kernel& kernel) {
    ForEachRow(call.device(), kernel.frames.count,
               WorkPerSequence(call.input(0), 8 * (int64_t{kernel.x.cols} + 4 * kernel.reach.cols)),
               kernel);
  }

  bool from_logits_;
  bool per_step_;
};

const RegisterLayer<Ctc> kCtc({
    .type = "ctc",
    .doc = "Connectionist temporal classification, for a label sequence that is not aligned with "
           "the rows. A sequence costs -ln P(label), summed over all alignments; the last class is "
           "the blank. One with fewer rows than labels plus adjacent repeats costs 0. After a "
           "softmax it works from the logits. Its output and its weight have a row for each "
           "sequence. The layer also predicts, by greedy decoding: each row's best class, with "
           "repeats and blanks removed.",
    .role = LayerSpec::Role::kCost,
    .inputs = {{.name = "probabilities", .kind = InputKind::kProbabilities, .sequence = true},
               {.name = "label",
                .kind = InputKind::kClassLabel,
                .as_wide_as = "probabilities",
                .sequence = true,
                .keeps_unknown_ids = true,
                .fewer_classes = 1}},
    .options = {{"norm_by_times", OptionType::kFlag, "false",
                 "Divides each sequence's cost by its number of rows in the objective."}},
    .reads_lengths = true,
    .metrics = {"edit_distance"},
    .example = R"pb(layers { name: "frames" type: "data" size: 3 }
                    layers { name: "label" type: "data" size: 3 }
                    layers { name: "probs" type: "fc" input: "frames" active_type: "softmax" }
                    layers { name: "cost" type: "ctc" input: ["probs", "label"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
