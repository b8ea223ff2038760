// One of each kind of thing, besides a layer, that a plugin can register.

#include <utility>

#include "data/reader.h"
#include "paddle_mini/error.h"  // By the path that the first release installed.
#include "trainer/callback.h"
#include "trainer/evaluator.h"
#include "trainer/update_rule.h"

using namespace paddle_mini;

namespace {

struct StopAfter : Callback {
  int passes;

  explicit StopAfter(const Options& options) : passes(options.Integer("passes")) {}
  void OnPassEnd(TrainState& state) override { state.stop |= state.report.pass == passes; }
};

const RegisterCallback<StopAfter> kStopAfter({
    .type = "stop_after",
    .options = {{"passes", OptionType::kInteger, "1", "How many passes to run."}},
});

struct RowCount : Evaluator {
  int node;
  double rows = 0;

  static std::string Unmet(const EvaluatorSetup& /*setup*/) { return ""; }
  explicit RowCount(const EvaluatorSetup& setup) : node(setup.inputs[0]) {}
  void Add(Workspace& workspace) override { rows += workspace.output(node).rows; }
  Metrics Finish() override { return {{"rows", std::exchange(rows, 0), Metric::Better::kNeither}}; }
};

const RegisterEvaluator<RowCount> kRowCount({
    .type = "row_count",
    .doc = "How many rows there were.",
    .inputs = {"any"},
});

struct SignDescent {
  static constexpr int kStates = 0;

  SignDescent() = default;
  SignDescent(const RuleSettings& /*settings*/, int64_t /*step*/) {}
  PM_HOST_DEVICE float operator()(float gradient, float& /*first*/, float& /*second*/) const {
    return Sign(gradient);
  }
};

const RegisterUpdateRule<SignDescent> kSignDescent({.type = "sign_descent"});

// Reads no file: 40 rows whose one feature is +1 or -1, as its label is.
Table ReadAlternating(const ReadCall& call) {
  Table table{.path = call.path, .num_rows = 40};
  Rows features{.width = 1, .count = table.num_rows};
  TextColumn labels;
  for (int row = 0; row < table.num_rows; ++row) {
    features.values.push_back(row % 2 == 0 ? 1 : -1);
    labels.Add(row % 2 == 0 ? "1" : "0");
  }
  table.Add("features", std::move(features));
  table.Add("label", std::move(labels));
  return table;
}

const RegisterReader kAlternating({"alternating", ReadAlternating});

}  // namespace
