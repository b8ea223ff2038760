#include <algorithm>
#include <functional>
#include <numeric>

#include "paddle_mini/decoder.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

// The node itself, or else the first that it feeds, if that is a Decoder.
std::optional<int> DecoderOf(const Network& network, int node) {
  if (network.As<Decoder>(node)) return node;
  for (const Graph::Use use : network.graph().node(node).uses) {
    if (use.input == 0 && network.As<Decoder>(use.node)) return use.node;
  }
  return std::nullopt;
}

// Levenshtein's distance, a row of its table at a time.
int Edits(std::span<const int> decoded, std::span<const int> wanted) {
  std::vector<int> edits(wanted.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  for (const int label : decoded) {
    if (label == Decoder::kNoLabel) continue;
    int diagonal = edits[0]++;
    for (size_t i = 1; i < edits.size(); ++i) {
      const int replaced = diagonal + (label == wanted[i - 1] ? 0 : 1);
      diagonal = edits[i];
      edits[i] = std::min({replaced, edits[i] + 1, edits[i - 1] + 1});
    }
  }
  return edits.back();
}

std::span<const int> SequenceOf(const std::vector<int>& ids, const Argument& argument, int index) {
  return {ids.begin() + argument.host_starts[index], ids.begin() + argument.host_starts[index + 1]};
}

class EditDistance final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    if (!DecoderOf(setup.network, setup.inputs[0])) return "scores that a ctc or a crf takes";
    return setup.shape(1).form == Form::kIds && setup.shape(1).sequence ? ""
                                                                        : "sequences of labels";
  }

  explicit EditDistance(const EvaluatorSetup& setup)
      : setup_(setup),
        decoder_(*DecoderOf(setup.network, setup.inputs[0])),
        decoded_(setup.network.device()),
        room_(setup.network.device()),
        totals_(setup.network.device(), 2) {}

  bool SkipMissing(RowFlags missing) override {
    missing_ = missing;
    return true;
  }

  void Add(Workspace& workspace) override {
    Device& device = setup_.network.device();
    LayerCall& call = workspace.CallFor(decoder_);
    const Argument &steps = call.input(0), &label = workspace.output(setup_.inputs[1]);
    const int count = steps.sequences.count;
    const std::vector<float> weights =
        setup_.weight < 0 ? std::vector<float>(count, 1)
                          : Download(device, AsDense(workspace.output(setup_.weight), 1, room_));
    if (label.sequences.count != count || std::ssize(weights) != count)
      Fail("evaluator ", Quote(setup_.name), " needs one transcript and weight for each sequence.");
    setup_.network.As<Decoder>(decoder_)->Decode(call, decoded_.Resize(steps.rows, 1));
    const std::vector<int> decoded = Download(decoded_);
    const std::vector<int> wanted = Download(device, View(label.sparse.ids, label.rows, 1));
    const std::vector<int> missing = missing_ ? Download(device, View(missing_.data, label.rows, 1))
                                              : std::vector<int>(label.rows);
    std::vector<float> edits_and_labels(2 * weights.size());
    for (int i = 0; i < count; ++i) {
      if (std::ranges::any_of(SequenceOf(missing, label, i), std::identity())) continue;
      const auto labels = SequenceOf(wanted, label, i);
      float* own = &edits_and_labels[size_t{2} * i];
      own[0] = weights[i] * static_cast<float>(Edits(SequenceOf(decoded, steps, i), labels));
      own[1] = weights[i] * static_cast<float>(labels.size());
    }
    totals_.Add(edits_and_labels);
  }

  Totals* totals() override { return &totals_; }

  Metrics Finish() override {
    const std::vector<double> sums = totals_.Take();
    return {{setup_.name, sums[0] / sums[1], Metric::Better::kLower}};
  }

 private:
  EvaluatorSetup setup_;
  int decoder_;
  RowFlags missing_;
  Array<int> decoded_;
  Matrix room_;
  Totals totals_;
};

const RegisterEvaluator<EditDistance> kEditDistance({
    .type = "edit_distance",
    .doc =
        "The insertions, deletions and replacements that turn what a `ctc` or `crf` decodes into "
        "the transcripts, over the number of labels in those. A weight has a row for each "
        "sequence.",
    .inputs = {"scores", "transcript"},
});

}  // namespace
}  // namespace paddle_mini
