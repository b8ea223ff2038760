#include "trainer/eval/evaluator_choice.h"

#include <algorithm>
#include <set>

#include "paddle_mini/config/config.h"

namespace paddle_mini {
namespace {

// What the cost's evaluators read: its own inputs, or itself in place of the features that it
// scores.
std::vector<std::string> InputsOfCost(const Graph& graph, int cost) {
  if (graph.matcher() == cost) return {graph.node(cost).name, graph.node(cost).name};
  std::vector<std::string> names;
  for (const Graph::Input& input : graph.node(cost).inputs) {
    if (!input.spec->has_parameter) names.push_back(graph.node(graph.Served(input.node)).name);
  }
  if (names.size() < graph.node(cost).inputs.size())
    names.insert(names.begin(), graph.node(cost).name);
  return names;
}

const EvaluatorSpec& SpecOf(const std::string& type, const std::string& where) {
  const std::set<std::string> only_in_legacy = {"chunk", "ctc_edit_distance", "detection_map",
                                                "last-column-sum", "seq_classification_error"};
  if ((only_in_legacy.contains(type) || type.ends_with("_printer")) &&
      std::ranges::count(Registry<EvaluatorSpec>::Types(), type) == 0) {
    Fail(where, "the evaluator ", Quote(type),
         " is from legacy PaddlePaddle and is not supported. Remove it.",
         type == "chunk" ? " A tagger reports entity_f1 in its place." : "");
  }
  return Registry<EvaluatorSpec>::Find(type, where + "unknown evaluator type");
}

EvaluatorChoice Choose(const Graph& graph, EvaluatorConfig config, const std::string& where) {
  // "ndcg@5" is short for top_k: 5.
  if (const size_t at = config.type().find('@'); at != std::string::npos) {
    Option& top_k = *config.add_options();
    top_k.set_key("top_k");
    top_k.set_value(config.type().substr(at + 1));
    config.mutable_type()->resize(at);
  }
  const EvaluatorSpec& spec = SpecOf(config.type(), where);
  std::string blame = Cat(where, "evaluator ", spec.type, ": ");
  std::set<std::string> read = {"name", "type", "input", "input_layers", "options"};
  for (const OptionSpec& option : spec.options) read.insert(option.name);
  for (const std::string& field : ChangedFields(config)) {
    if (!read.contains(field))
      Fail(blame, "it does not use the field ", Quote(field), ". Remove it.");
  }
  EvaluatorChoice choice{
      &spec, config.name(), {}, -1, Options(spec.options, config, [&](auto&) { return blame; }),
      blame};
  const bool has_top_k = choice.options.Has("top_k");
  const int top_k = has_top_k ? choice.options.Integer("top_k") : 1;
  if (top_k < (spec.unnamed_top_k == 0 ? 0 : 1)) Fail(blame, "top_k needs to be 1 or more.");
  if (choice.name.empty())
    choice.name = has_top_k && top_k != spec.unnamed_top_k ? Cat(spec.type, "@", top_k) : spec.type;

  std::vector<std::string> names(config.input().begin(), config.input().end());
  names.insert(names.end(), config.input_layers().begin(), config.input_layers().end());
  const size_t most = spec.inputs.size(), least = most - spec.optional_inputs;
  bool weighted = names.size() > most;
  if (names.empty() && graph.objective_nodes().size() == 1) {
    names = InputsOfCost(graph, graph.objective_nodes()[0]);
    weighted = graph.node(graph.objective_nodes()[0]).weighted && !graph.matcher();
  }
  if (const size_t count = names.size() - (weighted ? 1 : 0); count < least || count > most) {
    Fail(blame, "it has ", Count(names.size(), "input"), ", but takes ", Join(spec.inputs, ", "),
         " and an optional weight.");
  }
  for (const std::string& name : names) choice.inputs.push_back(graph.Find(name, blame));
  if (weighted) {
    choice.weight = choice.inputs.back();
    choice.inputs.pop_back();
  }
  return choice;
}

// Such as the gain of NDCG, which a model's metrics should agree on.
void ShareOptions(const Options& from, const EvaluatorSpec& spec, EvaluatorConfig& config) {
  for (const OptionSpec& option : spec.options) {
    if (option.name == "top_k" || !from.Has(option.name) || from.Text(option.name).empty())
      continue;
    Option& shared = *config.add_options();
    shared.set_key(option.name);
    shared.set_value(from.Text(option.name));
  }
}

constexpr const char* kAskedFor = "--metrics: ";

// With no `model` to follow, the metric reads what the only cost does.
EvaluatorConfig ConfigLike(const Graph& graph, const EvaluatorChoice* model,
                           const std::string& metric) {
  EvaluatorConfig config;
  config.set_type(metric);
  if (model == nullptr) return config;
  const EvaluatorSpec& spec = SpecOf(metric.substr(0, metric.find('@')), kAskedFor);
  for (const int input : model->inputs) config.add_input(graph.node(input).name);
  if (model->weight >= 0 && spec.inputs.size() == model->inputs.size())
    config.add_input(graph.node(model->weight).name);
  ShareOptions(model->options, spec, config);
  return config;
}

// A classification metric on a regression target gives figures that look good and mean nothing.
void RefuseClassesOfNumbers(const Graph& graph, const EvaluatorChoice& choice) {
  if (choice.inputs.size() < 2 || choice.spec->inputs[1] != "label" ||
      choice.spec->judges_rankings ||
      std::ranges::count(graph.data_nodes(), choice.inputs[1]) == 0 ||
      graph.KindOf(choice.inputs[1]) != InputKind::kTarget)
    return;
  Fail(choice.where,
       "it is a classification metric, but the model predicts a number. Try rmse or mae.");
}

void ChooseForCost(const Graph& graph, int cost, std::vector<EvaluatorChoice>& choices) {
  const Graph::Node& node = graph.node(cost);
  const auto has_metrics = [&](int other) { return !graph.node(other).spec->metrics.empty(); };
  for (const std::string& metric : node.spec->metrics) {
    const std::vector<std::string_view> parts = Split(metric, '@');
    EvaluatorConfig config;
    config.set_type(std::string(parts[0]));
    if (parts.size() > 1)
      config.set_top_k(Parse<int>(parts[1]) ? *Parse<int>(parts[1])
                                            : node.options.Integer(std::string(parts[1])));
    for (const std::string& name : InputsOfCost(graph, cost)) config.add_input(name);
    ShareOptions(node.options,
                 Registry<EvaluatorSpec>::Find(config.type(), graph.Blame(cost) + "unknown metric"),
                 config);
    EvaluatorChoice& choice = choices.emplace_back(Choose(graph, config, graph.Blame(cost)));
    choice.where.clear();
    if (std::ranges::count_if(graph.objective_nodes(), has_metrics) > 1)
      choice.name = Cat(node.name, ".", choice.name);
  }
}

}  // namespace

std::vector<EvaluatorChoice> ChooseEvaluators(const Graph& graph) {
  std::vector<EvaluatorChoice> choices;
  std::set<std::string> names = {"cost"};
  for (int i = 0; i < graph.config().evaluators_size(); ++i) {
    choices.push_back(Choose(graph, graph.config().evaluators(i),
                             graph.source().At(Cat("model_config.evaluators[", i, "]"))));
    // Legacy gives every classification cost's evaluator the same name.
    const std::string name = choices.back().name;
    for (int copy = 2; !names.insert(choices.back().name).second; ++copy)
      choices.back().name = Cat(name, "_", copy);
  }
  if (!choices.empty()) return choices;
  for (const int cost : graph.objective_nodes()) ChooseForCost(graph, cost, choices);
  return choices;
}

std::vector<EvaluatorChoice> ChooseEvaluators(const Graph& graph,
                                              std::span<const std::string> metrics) {
  std::vector<EvaluatorChoice> own = ChooseEvaluators(graph), choices;
  if (metrics.empty()) return own;
  std::vector<const EvaluatorChoice*> tasks;
  for (const EvaluatorChoice& choice : own) {
    const auto is_same = [&](auto* task) { return task->inputs[1] == choice.inputs[1]; };
    if (choice.inputs.size() == 2 && std::ranges::none_of(tasks, is_same)) tasks.push_back(&choice);
  }
  if (tasks.empty()) tasks.push_back(nullptr);
  for (const EvaluatorChoice* task : tasks) {
    for (const std::string& metric : metrics) {
      EvaluatorChoice choice = Choose(graph, ConfigLike(graph, task, metric), kAskedFor);
      if (graph.matcher() && !choice.spec->judges_rankings)
        Fail(choice.where, "it does not apply to a recommender. Try recall@20 or ndcg@10.");
      if (tasks.size() > 1) {
        const size_t dot = task->name.rfind('.');
        choice.name = Cat(dot == std::string::npos ? task->name : task->name.substr(0, dot), ".",
                          choice.name);
        choice.where.clear();
      } else if (std::ranges::count(own, choice.spec, &EvaluatorChoice::spec) == 0) {
        RefuseClassesOfNumbers(graph, choice);
      }
      if (std::ranges::count(choices, choice.name, &EvaluatorChoice::name) == 0)
        choices.push_back(std::move(choice));
    }
  }
  return choices;
}

}  // namespace paddle_mini
