#include <iostream>
#include <set>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "data/data_checks.h"
#include "model/classes.h"
#include "model/model_file.h"
#include "model/prediction.h"
#include "trainer/eval/evaluator_choice.h"
#include "trainer/eval/meter.h"
#include "trainer/optim/optimizer.h"

namespace paddle_mini {
namespace {

std::string Width(const Shape& shape) {
  if (const int64_t pixels = int64_t{shape.image.height} * shape.image.width;
      pixels > 1 && shape.width % pixels == 0)
    return Cat(shape.width, " (", shape.width / pixels, "x", shape.image.height, "x",
               shape.image.width, ")");
  return shape.form == Form::kDense ? Cat(shape.width)
                                    : Cat(shape.width, " ", FormName(shape.form));
}

// The type, and what happens after it.
std::string Kind(const Graph::Node& node) {
  std::string kind = node.spec->type;
  if (node.activation->name != "linear") kind += Cat(", ", node.activation->name);
  if (node.drop_rate > 0) kind += Cat(", dropout ", node.drop_rate);
  if (node.coeff != 1) kind += Cat(", coeff ", node.coeff);
  return kind;
}

std::string Tables(const Config& config, const Network& network) {
  const Graph& graph = network.graph();
  std::vector<std::vector<std::string>> layers = {
      {"layer", "type", "width", "inputs", "weights", "bias"}};
  for (int i = 0; i < graph.num_nodes(); ++i) {
    const Graph::Node& node = graph.node(i);
    std::vector<std::string> inputs, weights;
    for (const Graph::Input& input : node.inputs) {
      inputs.push_back(graph.node(input.node).name);
      if (!input.parameter.empty()) weights.push_back(input.parameter);
    }
    layers.push_back({node.name, Kind(node), Width(network.node(i).shape), Join(inputs, ", "),
                      Join(weights, ", "), node.bias});
  }
  std::vector<std::vector<std::string>> parameters = {{"parameter", "shape", "values", "updated"}};
  int64_t total = 0;
  for (const Parameter& parameter : network.parameters()) {
    total += parameter.size();
    parameters.push_back({parameter.name, Cat(parameter.rows, " x ", parameter.cols),
                          Cat(parameter.size()),
                          parameter.is_static ? "never"
                          : parameter.by_rows ? "by the rows read"
                                              : "whole"});
  }
  parameters.push_back({"total", "", Cat(total)});
  return Cat(Align(layers), "\n", Align(parameters),
             "\ngradient_reduction: ", SumsGradients(config.proto.opt_config()) ? "SUM" : "MEAN",
             "\n");
}

// Graphviz gives meaning to backslashes and to entities such as &lt;.
std::string DotText(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter == '&'
                   ? "&amp;"
                   : std::string(1, static_cast<unsigned char>(letter) < ' ' ? ' ' : letter);
  }
  return escaped;
}

std::string DotNode(const Network& network, int index) {
  const Graph::Node& node = network.graph().node(index);
  int64_t weights = 0;
  for (const ParameterId id : network.node(index).parameters)
    weights += network.parameters()[id.index].size();
  const char* color = node.is_data()   ? "#d6e8f7"
                      : node.is_cost() ? "#fde0c8"
                      : weights > 0    ? "#e3f1dc"
                                       : "white";
  return Cat("  n", index, " [label=\"", DotText(node.name), "\\n", DotText(Kind(node)),
             weights > 0 ? "\\n" + Count(weights, "weight") : "", "\" fillcolor=\"", color,
             "\"]\n");
}

std::string Dot(const Network& network) {
  const Graph& graph = network.graph();
  std::string dot = R"(digraph model {
  ranksep=0.25
  node [shape=box style="rounded,filled" color=gray50 fontname=Helvetica fontsize=11 margin="0.15,0.06"]
  edge [color=gray50 arrowsize=0.7 fontname=Helvetica fontsize=10]
)";
  for (int i = 0; i < graph.num_nodes(); ++i) {
    dot += DotNode(network, i);
    std::set<int> drawn;  // Legacy's batch_norm names one layer three times.
    for (const Graph::Input& input : graph.node(i).inputs) {
      if (!drawn.insert(input.node).second) continue;
      dot += Cat("  n", input.node, " -> n", i, " [label=\" ",
                 Width(network.node(input.node).shape), "\"]\n");
    }
  }
  return dot + "}\n";
}

Network Build(const Config& config, Device& device) {
  Graph graph(config);
  ChooseEvaluators(graph);
  if (config.proto.has_prediction_layer() || graph.config().has_prediction_layer())
    PredictionNode(config, graph);
  if (config.proto.opt_config().has_learning_rate() && !config.proto.opt_config().has_algorithm())
    CheckOptimizerConfig(config);
  const DataConfig& data = config.proto.data_config();
  if (data.has_format() || data.has_train_data()) CheckDataConfig(config, graph);
  if (!IsGiven("train_data")) {
    try {
      return {graph, {}, device};
    } catch (const Error&) {
      if (data.train_data().empty())
        throw;  // Otherwise the data may have the size that was missing.
    }
  }
  Source source = OpenTrainingData(config, graph);
  return FitModel(config, source, device).network;
}

std::vector<std::string> MetricNames(const Model& model, std::span<const std::string> asked = {}) {
  const Network& network = model.network;
  Meter meter(network, ChooseEvaluators(network.graph(), asked), /*training=*/false);
  std::vector<std::string> names;
  for (const Metric& metric : meter.Finish(1)) {
    if (metric.better != Metric::Better::kNeither) names.push_back(metric.name);
  }
  return names;
}

std::string DescribeMetrics(const Model& model) {
  if (model.network.graph().objective_nodes().empty()) return "";
  std::vector<std::string> suitable;
  for (const std::string& type : Registry<EvaluatorSpec>::Types()) {
    try {
      if (MetricNames(model, {&type, 1}).size() > 1) suitable.push_back(type);
    } catch (const Error&) {
      continue;  // It does not suit this model.
    }
  }
  return Cat("test reports: ", Join(MetricNames(model), ", "), "\n",
             suitable.empty() ? "" : Cat("test --metrics takes: ", Join(suitable, ", "), "\n"));
}

void Print(const Config& config, const Network& network) {
  PrintWarnings(network);
  std::cout << (FLAGS_dot ? Dot(network) : Tables(config, network));
}

}  // namespace

int ShowVerb(const Arguments& arguments) {
  CpuDevice host;
  if (!IsGiven("model")) {
    const Config config = ConfigFromFlags(arguments);
    Print(config, Build(config, host));
    WarnOfDataProvider(config);
    return 0;
  }
  if (IsGiven("config") || IsGiven("train_data") || IsGiven("set"))
    Fail("--model already contains its config. Leave out --config, --train_data and --set.");
  const Model model = LoadModel(FLAGS_model, host);
  Print(model.config, model.network);
  if (!FLAGS_dot)
    std::cout << '\n'
              << model.schema.Describe(model.feeds) << DescribeClasses(model)
              << DescribeMetrics(model);
  return 0;
}

}  // namespace paddle_mini
