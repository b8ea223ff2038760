#include "paddle_mini/check/checked_objective.h"

#include "math/random.h"

namespace paddle_mini {
namespace {

std::vector<int> FinalNodes(const Graph& graph) {
  std::vector<int> nodes;
  for (int i = 0; i < graph.num_nodes(); ++i) {
    const Graph::Node& node = graph.node(i);
    if (node.uses.empty() && !node.is_data() && !node.only_reported) nodes.push_back(i);
  }
  return nodes;
}

std::vector<float> Halved(std::vector<float> values) {
  for (float& value : values) value /= 2;
  return values;
}

}  // namespace

CheckedObjective::CheckedObjective(const Network& network, const Weights& weights, const Feed& feed,
                                   uint64_t seed)
    : network_(network),
      feed_(feed),
      seed_(seed),
      workspace_(network, weights,
                 {.targets = FinalNodes(network.graph()),
                  .gradients = Plan::Gradients::kParametersAndData,
                  .dropout = true,
                  .error_clipping = false}) {}

void CheckedObjective::Differentiate() {
  workspace_.ClearParameterGradients();
  workspace_.Load(feed_, seed_);
  for (int pass = 0; pass < 2; ++pass) {
    workspace_.Forward();
    readings_.clear();
    for (const int node : FinalNodes(network_.graph())) {
      const Graph::Node& config = network_.graph().node(node);
      const std::vector<float> seed = Seed(node);
      std::vector<double> factors(seed.begin(), seed.end());
      for (double& factor : factors) factor += config.is_cost() ? config.coeff : 0;
      if (network_.As<RuleDefinedGradient>(node)) {
        ReadRule(node, factors);
      } else {
        readings_.push_back({node, config.is_cost(), std::move(factors)});
      }
    }
    workspace_.Backward();
  }
}

std::vector<float> CheckedObjective::Seed(int node) {
  const Graph::Node& config = network_.graph().node(node);
  const Argument& output = workspace_.output(node);
  Random random(SubKey(SubKey(seed_, "projection"), config.name));
  std::vector<float> seed(output.form == Form::kDense ? output.value.size()
                                                      : output.sparse.num_entries);
  for (float& value : seed) {
    value =
        static_cast<float>(config.is_cost() ? config.coeff * random.Uniform() : random.Normal());
  }
  if (Gradient* gradient = workspace_.gradient(node)) {
    network_.device().Upload(gradient->Next().view.data, seed.data(), seed.size() * sizeof(float));
  }
  return seed;
}

// A gradient such as LambdaRank's is not the cost's derivative, so the cost is replaced by the
// linear function that has that gradient.
void CheckedObjective::ReadRule(int node, const std::vector<double>& factors) {
  const Graph::Node& config = network_.graph().node(node);
  std::vector<Rows> inputs;
  inputs.reserve(config.inputs.size());
  for (const Graph::Input& input : config.inputs) inputs.push_back(Output(input.node));
  const Sequences lists = workspace_.output(node).sequences;
  inputs[0].sequence_starts =
      Download(network_.device(), View(lists.starts, lists ? lists.count + 1 : 0, 1));
  std::vector<float> arriving(factors.begin(), factors.end());
  if (config.weighted) {
    const std::vector<float> terms = Download(network_.device(), workspace_.objective_terms(node));
    Reading& by_weight = readings_.emplace_back(Reading{config.inputs.back().node, false, factors});
    for (size_t row = 0; row < arriving.size(); ++row) {
      const float weight = inputs.back().values[row];
      by_weight.factors[row] *= weight == 0 ? 0 : terms[row] / weight;
      arriving[row] *= weight;
    }
  }
  readings_.push_back(
      {config.inputs[0].node, false,
       network_.As<RuleDefinedGradient>(node)->ReferenceGradient(inputs, arriving)});
}

Rows CheckedObjective::Output(int node) const {
  const Argument& output = workspace_.output(node);
  Rows rows{.width = output.value.cols,
            .count = output.rows,
            .values = Download(network_.device(), output.value)};
  if (output.form != Form::kDense && output.sparse.row_starts == nullptr) {
    const std::vector<int> ids =
        Download(network_.device(), View(output.sparse.ids, output.sparse.num_entries, 1));
    rows.values.assign(ids.begin(), ids.end());
    rows.width = output.sparse.entries_per_row;
  }
  return rows;
}

std::vector<float> CheckedObjective::ParameterGradient(int index) {
  return Halved(workspace_.parameter_gradient(index)->Download());
}

std::vector<float> CheckedObjective::DataGradient(int node) {
  return Halved(Download(network_.device(), workspace_.gradient(node)->Sum()));
}

std::vector<double> CheckedObjective::Terms() {
  workspace_.Load(feed_, seed_);
  workspace_.Forward();
  std::vector<double> terms;
  for (const Reading& reading : readings_) {
    const std::vector<float> values =
        reading.objective_terms
            ? Download(network_.device(), workspace_.objective_terms(reading.node))
            : Output(reading.node).values;
    for (size_t i = 0; i < values.size(); ++i) terms.push_back(reading.factors[i] * values[i]);
  }
  return terms;
}

}  // namespace paddle_mini
