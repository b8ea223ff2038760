#include <set>

#include "math/dense.h"
#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/regrouper.h"
#include "tests/support/runs.h"
#include "tests/support/steps.h"
#include "trainer/run/callbacks/best_pass.h"
#include "trainer/trainer.h"

namespace paddle_mini {
namespace {

// A batch in which some rows lack their label, and the same batch without those rows. The flagged
// rows keep their random labels, so that reading one shows.
struct GappedBatch {
  Feed flagged;
  Feed removed = {};
  std::vector<std::vector<int>> kept = {};  // For each data layer.
};

int LabelSlot(const Network& network) {
  for (int i = 0; i < std::ssize(network.data()); ++i) {
    const InputKind kind = network.data()[i].kind;
    if (IsLabel(kind) && kind != InputKind::kNegatives) return i;
  }
  return -1;
}

std::vector<int> SampleStarts(const Rows& rows) {
  std::vector<int> starts = rows.sequence_starts;
  for (int row = 0; rows.sequence_starts.empty() && row <= rows.count; ++row) starts.push_back(row);
  return starts;
}

void CopyRow(const Rows& from, int row, Rows& to) {
  const bool sparse = from.form == Form::kSparse;
  const int size = from.form == Form::kDense ? from.width : 1;
  const int end = sparse ? from.row_starts[row + 1] : (row + 1) * size;
  for (int i = sparse ? from.row_starts[row] : row * size; i < end; ++i) {
    if (!from.values.empty()) to.values.push_back(from.values[i]);
    if (!from.ids.empty()) to.ids.push_back(from.ids[i]);
  }
  if (sparse) to.row_starts.push_back(static_cast<int>(to.ids.size()));
  ++to.count;
}

// Random draws are keyed by a row's number, so a model that makes them loses only its last rows. A
// cost with one value a sequence loses whole sequences.
GappedBatch WithGaps(const Network& network, int samples) {
  const Graph& graph = network.graph();
  const bool draws = std::ranges::any_of(graph.nodes(), [](const Graph::Node& node) {
    return node.spec->type == "nce" || node.spec->type == "pair_score";
  });
  const bool whole = network.As<Regrouper>(graph.num_nodes() - 1) != nullptr;
  GappedBatch batch{RandomFeed(network, samples, samples)};
  Rows& label = batch.flagged[LabelSlot(network)];
  const std::vector<int> label_starts = SampleStarts(label);
  for (int sample = 0; sample < samples; ++sample) {
    for (int row = label_starts[sample]; row < label_starts[sample + 1]; ++row)
      label.missing.push_back(draws ? row >= label.count * 2 / 3
                                    : sample % 4 == 0 || (!whole && row % 3 == 1));
  }
  for (const Rows& all : batch.flagged) {
    Rows& rest = batch.removed.emplace_back(Rows{.form = all.form, .width = all.width});
    std::vector<int>& kept = batch.kept.emplace_back();
    if (all.form == Form::kSparse) rest.row_starts = {0};
    const std::vector<int> starts = SampleStarts(all);
    std::set<int> ends = {0};
    for (int sample = 0; sample < samples; ++sample) {
      for (int row = starts[sample]; row < starts[sample + 1]; ++row) {
        if (label.missing[whole ? label_starts[sample] : row]) continue;
        CopyRow(all, row, rest);
        kept.push_back(row);
      }
      ends.insert(rest.count);
    }
    if (!all.sequence_starts.empty()) rest.sequence_starts.assign(ends.begin(), ends.end());
  }
  return batch;
}

void ExpectTheStepWithoutTheRows(const Network& network, const GappedBatch& batch) {
  const StepSums expected = SumsOfStep(network, batch.removed);
  ASSERT_NE(expected.objective, 0);
  for (const bool pads : {false, true}) {
    const StepSums found = SumsOfStep(network, batch.flagged, pads);
    EXPECT_NEAR(found.objective, expected.objective, 1e-5 * std::abs(expected.objective));
    for (const auto& [name, gradient] : expected.parameters)
      EXPECT_TRUE(AllNear(found.parameters.at(name), gradient, 1e-4)) << name;
    for (size_t i = 0; i < batch.kept.size(); ++i) {
      const std::string& name = network.data()[i].name;
      if (!expected.data.contains(name)) continue;
      const size_t width = batch.flagged[i].width;
      std::vector<float> spread(batch.flagged[i].values.size());
      for (size_t row = 0; row < batch.kept[i].size(); ++row) {
        std::copy_n(&expected.data.at(name)[row * width], width,
                    &spread[batch.kept[i][row] * width]);
      }
      EXPECT_TRUE(AllNear(found.data.at(name), spread, 1e-4)) << name;
    }
  }
}

// Each cost's example, and the ways to use a label that those do not show.
std::vector<std::string> ModelsWithLabels() {
  std::vector<std::string> models = {LayerRegistry::Find("pair_label", "").example};
  for (const std::string& type : LayerRegistry::Types()) {
    const LayerSpec& spec = LayerRegistry::Find(type, "");
    const bool has_label = std::ranges::any_of(spec.inputs, [](const InputSpec& input) {
      return IsLabel(input.kind) && input.kind != InputKind::kNegatives;
    });
    if (spec.role == LayerSpec::Role::kCost && has_label) models.push_back(spec.example);
  }
  for (const char* cost :
       {R"(type: "square_error")", R"(type: "listwise_softmax")", R"(type: "lambda_cost")",
        R"(type: "lambda_cost" max_sort_size: 4 options { key: "rank_by_label" value: "true" })"}) {
    models.push_back(Cat(R"(layers { name: "score" type: "data" size: 1 }
                            layers { name: "label" type: "data" }
                            layers { name: "weight" type: "data" }
                            layers { name: "cost" input: ["score", "label", "weight"] )",
                         cost, " }"));
  }
  return models;
}

using MissingLabels = OnDevice;
PM_TEST_ON(MissingLabels, "cpu", "gpu");

TEST_P(MissingLabels, AddNothingToAnyCostOrItsGradients) {
  const std::vector<std::string> models = ModelsWithLabels();
  EXPECT_GE(models.size(), 22);
  for (const std::string& model : models) {
    SCOPED_TRACE(model);
    const Network network = NetworkOf(model, device());
    for (const int samples : {7, 10, 23})
      ExpectTheStepWithoutTheRows(network, WithGaps(network, samples));
  }
}

Metrics MeasureFeed(const Network& network, const Feed& feed, bool training) {
  Meter meter(network, training);
  const Weights weights = WeightsByName(network);
  Workspace workspace(network, weights, {.targets = meter.targets(), .pads = training});
  workspace.Load(feed);
  workspace.Forward();
  meter.Add(workspace);
  return meter.Finish(1);
}

void ExpectSameMetrics(const Metrics& found, const Metrics& expected) {
  ASSERT_EQ(found.size(), expected.size()) << ToText(found) << " against " << ToText(expected);
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_EQ(found[i].name, expected[i].name);
    if (std::isnan(found[i].value) && std::isnan(expected[i].value)) continue;
    EXPECT_NEAR(found[i].value, expected[i].value, 1e-4 * (1 + std::abs(expected[i].value)))
        << found[i].name;
  }
}

TEST_P(MissingLabels, AreLeftOutByEveryEvaluator) {
  for (const std::string& evaluator : Registry<EvaluatorSpec>::Types()) {
    if (evaluator == "search_ndcg" || evaluator == "coverage")
      continue;  // Their pairs have no labels.
    const bool reads_one = Registry<EvaluatorSpec>::Find(evaluator, "").inputs.size() == 1;
    int accepted = 0;
    for (const std::string& example : ModelsWithLabels()) {
      const std::string model = Cat(example, " evaluators { type: ", Quote(evaluator),
                                    reads_one ? " input: 'label' }" : " }");
      SCOPED_TRACE(model);
      std::optional<Network> network;
      try {
        network.emplace(NetworkOf(model, device(), ShapesFor(evaluator)));
        MeasureFeed(*network, RandomFeed(*network, 9, 1), /*training=*/false);
      } catch (const Error&) {
        continue;
      }
      ++accepted;
      const GappedBatch batch = WithGaps(*network, 23);
      for (const bool training : {false, true}) {
        ExpectSameMetrics(MeasureFeed(*network, batch.flagged, training),
                          MeasureFeed(*network, batch.removed, training));
      }
    }
    EXPECT_GT(accepted, 0) << evaluator;
  }
}

TEST_P(MissingLabels, LeaveACrfTheRestOfTheSentence) {
  const Network network = NetworkOf(R"(layers { name: "scores" type: "data" size: 2 }
      layers { name: "tags" type: "data" }
      layers { name: "cost" type: "crf" input: ["scores", "tags"] })",
                                    device());
  Feed feed = {
      {.width = 2, .count = 2, .values = {9, -9, -9, 9}, .sequence_starts = {0, 2}},
      {.form = Form::kIds, .width = 2, .count = 2, .ids = {1, 0}, .sequence_starts = {0, 2}}};
  const auto chance = [&] { return std::exp(-SumsOfStep(network, feed).objective); };
  double either = chance();
  feed[1].ids[1] = 1;
  either += chance();
  feed[1].ids[1] = 0;
  feed[1].missing = {0, 1};
  EXPECT_NEAR(chance(), either, 1e-4 * either);
  feed[1].ids[0] = 0;
  EXPECT_EQ(MeasureFeed(network, feed, /*training=*/false)[1].value, 1);
}

TEST_P(MissingLabels, PutAWholeTranscriptOut) {
  const Network network = NetworkOf(LayerRegistry::Find("ctc", "").example, device());
  GappedBatch batch = WithGaps(network, 23);
  Rows& label = batch.flagged[LabelSlot(network)];
  for (int row = 0; row < label.count; ++row) {
    if (!std::ranges::binary_search(label.sequence_starts, row + 1)) label.missing[row] = 0;
  }
  ExpectTheStepWithoutTheRows(network, batch);
  ExpectSameMetrics(MeasureFeed(network, batch.flagged, /*training=*/false),
                    MeasureFeed(network, batch.removed, /*training=*/false));
}

TEST_P(MissingLabels, FollowALabelThroughLayersButNotThroughACost) {
  const Network network = NetworkOf(R"(layers { name: "x" type: "data" size: 1 }
      layers { name: "a" type: "data" size: 1 }
      layers { name: "b" type: "data" size: 1 }
      layers { name: "both" type: "addto" input: ["a", "b"] bias: false }
      layers { name: "first" type: "square_error" input: ["x", "a"] }
      layers { name: "second" type: "square_error" input: ["x", "both"] }
      layers { name: "sum" type: "addto" input: ["first", "second"] bias: false }
      layers { name: "cost" type: "sum_cost" input: "sum" })",
                                    device());
  const StepSums sums =
      SumsOfStep(network, {{.width = 1, .count = 3, .values = {5, 7, 9}},
                           {.width = 1, .count = 3, .values = {0, 1, 2}, .missing = {1, 0, 0}},
                           {.width = 1, .count = 3, .values = {3, 0, 4}, .missing = {0, 1, 0}}});
  EXPECT_NEAR(sums.objective, 6 * 6 + 7 * 7 + 3 * 3, 1e-4);
  EXPECT_TRUE(AllNear(sums.data.at("x"), std::vector<float>{0, 12, 20}));
}

TEST_P(MissingLabels, ChangeWhatIsLaunchedOnlyByBeingThere) {
  const Network network = NetworkOf(LayerRegistry::Find("square_error", "").example, device());
  const Weights weights = WeightsByName(network);
  Workspace workspace(network, weights, {.targets = network.graph().objective_nodes()});
  Feed feed = RandomFeed(network, 2, 1);
  const auto shapes = [&](const std::vector<uint8_t>& missing) {
    feed[LabelSlot(network)].missing = missing;
    workspace.Load(feed);
    return std::vector(workspace.shapes().begin(), workspace.shapes().end());
  };
  EXPECT_EQ(shapes({0, 0}), shapes({0, 1}));
  EXPECT_NE(shapes({0, 0}), shapes({}));
}

// A plugin's totals know nothing of missing labels.
TEST_P(MissingLabels, PutAWholeQueryOutOfTotalsThatHaveATermForEach) {
  const Array<int> starts = Uploaded(device(), std::vector{0, 2, 3, 5});
  const Array<int> missing = Uploaded(device(), std::vector{0, 1, 0, 0, 0});
  Totals totals(device(), 1);
  totals.SkipPaddingOf({.rows = 5, .sequences = {starts.data(), 3}, .missing = {missing.data()}});
  const auto ones = [&](MatrixView terms) { PutConstant(device(), 1, {terms, false}); };
  totals.Add(3, ones);
  EXPECT_EQ(totals.Take()[0], 2);
  EXPECT_THROW(totals.Add(1, ones), Error);
}

constexpr char kTwoTasks[] = R"(
    layers { name: "x" type: "data" size: 64 }
    layers { name: "rating" type: "data" }
    layers { name: "click" type: "data" }
    layers { name: "shared" type: "fc" input: "x" size: 512 }
    layers { name: "stars" type: "fc" input: "shared" size: 1 }
    layers { name: "chance" type: "fc" input: "shared" size: 1 active_type: "sigmoid" }
    layers { name: "rating_cost" type: "square_error" input: ["stars", "rating"] }
    layers { name: "click_cost" type: "soft_binary_class_cross_entropy" input: ["chance", "click"] })";

struct LastReport final : Callback {
  PassReport report;
  void OnPassEnd(TrainState& state) override { report = state.report; }
};

// With all weights 0, every rating is guessed as 0 and every click as even, which counts as a no.
TEST(TwoTasks, EachLearnFromTheirOwnRowsInSlices) {
  constexpr int kRows = 256;
  Rows rating{.width = 1, .count = kRows}, click = rating;
  double rated = 0, stars = 0, squares = 0, shown = 0, clicks = 0;
  for (int row = 0; row < kRows; ++row) {
    rating.missing.push_back(row % 3 == 0);
    click.missing.push_back(row % 5 == 0);
    rating.values.push_back(row % 3 == 0 ? 0 : 1 + row % 4);
    click.values.push_back(row % 5 == 1 ? 1 : 0);
    rated += row % 3 == 0 ? 0 : 1;
    shown += row % 5 == 0 ? 0 : 1;
    stars += rating.values.back();
    squares += std::pow(rating.values.back(), 2);
    clicks += click.values.back();
  }
  const Rows x{.width = 64, .count = kRows, .values = RandomValues(size_t{64} * kRows, 1)};
  const Dataset data{.path = "two tasks",
                     .num_rows = kRows,
                     .parts = {Dataset::Part{x}, Dataset::Part{rating}, Dataset::Part{click}}};
  const Config config = ParseConfig(Cat("model_config {", kTwoTasks, R"(} num_passes: 1
      opt_config { learning_method: "momentum" learning_rate: 1 batch_size: 256 gradient_reduction: SUM })"));
  for (const int threads : {1, 4}) {
    CpuDevice cpu(threads);
    Model model{.config = config, .feeds = {}, .network = Network(Graph(config), {}, cpu)};
    model.weights = InitialWeights(cpu, model.network.parameters(), 1);
    for (Matrix& values : model.weights) values.Zero();
    Batcher batches(data, /*whole_queries=*/false, kRows, cpu);
    EXPECT_EQ(Slices(model, batches, threads).count(), threads);
    LastReport last;
    Trainer(model, batches, Ranks::Alone()).Run(std::vector<Callback*>{&last});

    const auto metric = [&](const std::string& name) {
      const auto found = std::ranges::find(last.report.train, name, &Metric::name);
      return found == last.report.train.end() ? NAN : found->value;
    };
    EXPECT_NEAR(metric("cost"), (squares + shown * std::log(2)) / kRows, 1e-5);
    EXPECT_NEAR(metric("rating_cost.rmse"), std::sqrt(squares / rated), 1e-5)
        << ToText(last.report.train);
    EXPECT_NEAR(metric("click_cost.accuracy"), 1 - clicks / shown, 1e-5);
    const auto bias = [&](const std::string& name) {
      const std::vector<Parameter>& all = model.network.parameters();
      return Download(
          model.weights[std::ranges::find(all, name, &Parameter::name) - all.begin()])[0];
    };
    EXPECT_NEAR(bias("_stars.wbias"), 2 * stars, 1e-3);
    EXPECT_NEAR(bias("_chance.wbias"), clicks - shown / 2, 1e-3);
  }
}

TEST(TwoTasks, HaveMetricsOfTheirOwnThatEarlyStoppingCanName) {
  CpuDevice cpu;
  const auto names_of = [&](const std::string& more) {
    const Config config = ParseConfig(Cat("model_config {", kTwoTasks, more, "}"));
    const Network network(Graph(config), {}, cpu);
    const PassReport report{.valid = MeasureFeed(network, RandomFeed(network, 9, 1), false)};
    std::vector<std::string> names;
    for (const Metric& metric : report.valid) {
      Config stopping = config;
      stopping.proto.mutable_early_stopping()->set_metric(metric.name);
      EXPECT_EQ(&BestPass(stopping, {}).Judged(report), &metric);
      names.push_back(metric.name);
    }
    return Join(names, " ");
  };
  EXPECT_EQ(names_of(R"(layers { name: "time" type: "data" }
                        layers { name: "time_cost" type: "square_error" input: ["stars", "time"] })"),
            "cost rating_cost.rmse rating_cost.mae click_cost.accuracy click_cost.auc "
            "time_cost.rmse time_cost.mae");
  EXPECT_EQ(names_of(R"(evaluators { type: "mae" input: ["stars", "rating"] }
                        evaluators { type: "mae" input: ["chance", "click"] }
                        evaluators { type: "auc" input: ["chance", "click"] name: "click.auc" })"),
            "cost mae mae_2 click.auc");
}

}  // namespace
}  // namespace paddle_mini
