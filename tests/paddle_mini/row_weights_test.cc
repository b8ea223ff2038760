#include "paddle_mini/graph/row_weights.h"

#include "paddle_mini/check/random_feed.h"
#include "paddle_mini/graph/row_layout.h"
#include "tests/support/runs.h"
#include "tests/support/steps.h"
#include "trainer/eval/evaluator_choice.h"
#include "trainer/eval/meter.h"

namespace paddle_mini {
namespace {

Config ConfigOfModel(const ModelConfig& model) {
  Config config;
  *config.proto.mutable_model_config() = model;
  return config;
}

// A random batch, with `value` in each row of the layer named `weight`.
Feed FeedWeighing(const Network& network, const std::string& weight, float value) {
  Feed feed = RandomFeed(network, 6, 1);
  for (size_t i = 0; i < feed.size(); ++i) {
    if (network.data()[i].name == weight) std::ranges::fill(feed[i].values, value);
  }
  return feed;
}

void ExpectScaled(const StepSums& found, const StepSums& plain, float factor) {
  EXPECT_NEAR(found.objective, factor * plain.objective, 1e-5 * std::abs(plain.objective));
  const auto expect = [&](const auto& gradients, const auto& unscaled) {
    for (auto [name, gradient] : unscaled) {
      for (float& value : gradient) value *= factor;
      EXPECT_TRUE(AllNear(gradients.at(name), gradient)) << name;
    }
  };
  expect(found.parameters, plain.parameters);
  expect(found.data, plain.data);
}

// As written, in the long form, and once more after the weighted model is stored and read back.
void ExpectWeightsToScale(const Config& written, Device& device,
                          const std::string& name = "weight") {
  const Network plain(Graph(written), {}, device);
  const StepSums expected = SumsOfStep(plain, RandomFeed(plain, 6, 1));
  ASSERT_NE(expected.objective, 0);
  for (Config config : {written, ConfigOfModel(plain.Resolved())}) {
    ASSERT_EQ(AddRowWeights(config, Graph(config)), name);
    const Network weighted(Graph(config), {}, device);
    const Network stored(Graph(ConfigOfModel(weighted.Resolved())), {}, device);
    for (const Network* network : {&weighted, &stored}) {
      for (const float value : {1.f, 2.f})
        ExpectScaled(SumsOfStep(*network, FeedWeighing(*network, name, value)), expected, value);
    }
    EXPECT_EQ(ChooseEvaluators(weighted.graph()).size(), ChooseEvaluators(plain.graph()).size());
  }
}

// Some examples show a weight.
Config WithoutWeights(const std::string& example) {
  Config config = ParseConfig(example);
  const Graph graph(config);
  auto& layers = *config.proto.mutable_model_config()->mutable_layers();
  const Graph::Node& cost = graph.node(graph.objective_nodes()[0]);
  if (!cost.weighted) return config;
  layers[cost.config_index].mutable_input()->RemoveLast();
  layers.erase(layers.begin() + graph.node(cost.inputs.back().node).config_index);
  return config;
}

using RowWeights = OnDevice;
PM_TEST_ON(RowWeights, "cpu");

TEST_P(RowWeights, ScaleEveryCostAndReachItsMetrics) {
  int costs = 0;
  for (const std::string& type : LayerRegistry::Types()) {
    const LayerSpec& spec = LayerRegistry::Find(type, "");
    if (spec.role != LayerSpec::Role::kCost) continue;
    SCOPED_TRACE(type);
    Config config = WithoutWeights(spec.example);
    ExpectWeightsToScale(config, device());
    AddRowWeights(config, Graph(config));
    const Graph graph(config);
    // A recommender is measured user by user, and not on rows.
    for (const EvaluatorChoice& choice : ChooseEvaluators(graph))
      EXPECT_EQ(choice.weight, graph.matcher() ? -1 : graph.Find("weight", "")) << choice.name;
    ++costs;
  }
  EXPECT_GE(costs, 20);
}

TEST_P(RowWeights, ScaleEveryShippedConfig) {
  int configs = 0;
  for (const auto& file : std::filesystem::directory_iterator(SourcePath("configs"))) {
    if (file.path().extension() != ".pbtxt") continue;
    SCOPED_TRACE(file.path());
    Config config = ShippedConfig(file.path().stem());
    const Graph graph(config);
    // Sizes in place of those that the data would give.
    for (const int node : graph.data_nodes()) {
      const InputKind kind = graph.KindOf(node);
      LayerConfig& layer =
          *config.proto.mutable_model_config()->mutable_layers(graph.node(node).config_index);
      if (layer.has_size()) continue;
      if (IsModelInput(kind)) layer.set_size(layer.name() == "segments" ? 2 : 784);
      if (kind == InputKind::kClassLabel || kind == InputKind::kLabelSet) layer.set_size(5);
      if (kind == InputKind::kTarget || kind == InputKind::kSoftLabel) layer.set_size(1);
    }
    ExpectWeightsToScale(config, device());
    ++configs;
  }
  EXPECT_GE(configs, 14);
}

TEST_P(RowWeights, ReachTwoCostsUnderAFreeNameAndMultiplyAComputedWeight) {
  ExpectWeightsToScale(ParseConfig(R"(layers { name: "weight" type: "data" size: 3 }
      layers { name: "target" type: "data" size: 3 }
      layers { name: "gate" type: "fc" input: "weight" size: 1 active_type: "sigmoid" }
      layers { name: "gated" type: "square_error" input: ["weight", "target", "gate"] }
      layers { name: "teacher" type: "maxid" input: "target" }
      layers { name: "taught" type: "hsigmoid" input: ["weight", "gate", "teacher"] num_classes: 3 })"),
                       device(), "weight_2");
}

TEST_P(RowWeights, LeaveAModelThatHasThemAlone) {
  for (const char* outer : {"", R"(layers { name: "total" type: "sum_cost" input: "cost" })"}) {
    Config config = ParseConfig(Cat(LayerRegistry::Find("crf", "").example, outer));
    const std::string before = config.proto.SerializeAsString();
    EXPECT_EQ(AddRowWeights(config, Graph(config)), std::nullopt);
    EXPECT_EQ(config.proto.SerializeAsString(), before);
  }
}

TEST_P(RowWeights, OfSentencesWeighTheAccuracyOfTheirTags) {
  const Network network = NetworkOf(LayerRegistry::Find("crf", "").example, device());
  Meter meter(network, /*training=*/false);
  const Weights weights = WeightsByName(network);
  Workspace workspace(network, weights, {.targets = meter.targets()});
  const Feed feed = {
      {.width = 3,
       .count = 3,
       .values = {99, 0, 0, 99, 0, 0, 99, 0, 0},
       .sequence_starts = {0, 2, 3}},
      {.form = Form::kIds, .width = 3, .count = 3, .ids = {0, 1, 0}, .sequence_starts = {0, 2, 3}},
      {.width = 1, .count = 2, .values = {2, 5}}};
  workspace.Load(feed);
  workspace.Forward();
  meter.Add(workspace);
  EXPECT_NEAR(meter.Finish(2)[1].value, (2 + 5) / (2 + 2 + 5.0), 1e-6);
}

TEST_P(RowWeights, CannotServeBothStepsAndSequences) {
  Config config = ParseConfig(R"(layers { name: "x" type: "data" size: 3 }
      layers { name: "tags" type: "data" }
      layers { name: "of_sequences" type: "crf" input: ["x", "tags"] }
      layers { name: "of_steps" type: "bpr_loss" input: ["x", "tags"] })");
  AddRowWeights(config, Graph(config));
  try {
    LayOutRows(Network(Graph(config), {}, device()));
    FAIL() << "it was accepted";
  } catch (const Error& error) {
    EXPECT_NE(
        std::string(error.what()).find("it weights one cost that has a row for each sequence"),
        std::string::npos)
        << error.what();
  }
}

TEST_P(RowWeights, AreBlamedOnTheFile) {
  Config config = ParseConfig(LayerRegistry::Find("hinge_loss", "").example, "svm.pbtxt");
  AddRowWeights(config, Graph(config));
  const Graph graph(config);
  const std::string blame = graph.Blame(graph.Find("weight", ""), "size");
  EXPECT_TRUE(blame.starts_with("svm.pbtxt") && blame.ends_with("layer \"weight\" (data): "))
      << blame;
}

}  // namespace
}  // namespace paddle_mini
