#include "paddle_mini/check/probe.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>

#include "paddle_mini/base/json_writer.h"
#include "paddle_mini/decoder.h"
#include "paddle_mini/runtime/workspace.h"
#include "proto/probe.pb.h"

namespace paddle_mini {
namespace {

// CTC's labels may all be empty.
bool HasOnlyEmptySequences(const ProbeValues& given) {
  return given.sequence_starts_size() > 1 && given.value().empty() && given.ids().empty() &&
         given.row_starts().empty();
}

Form FormOf(const ProbeValues& given) {
  return given.row_starts_size() > 0                            ? Form::kSparse
         : given.ids_size() > 0 || HasOnlyEmptySequences(given) ? Form::kIds
                                                                : Form::kDense;
}

Network BuildNetwork(const Config& config, const ProbeFeed& feed, const std::string& where,
                     Device& device) {
  std::map<std::string, Form> forms;
  std::map<std::string, Shape> shapes;
  for (const auto& [name, given] : feed.inputs()) {
    forms[name] = FormOf(given);
    shapes[name] = {.form = FormOf(given), .sequence = given.sequence_starts_size() > 0};
  }
  Graph graph(config, forms);
  for (const auto& [name, form] : forms) {
    const int node = graph.Find(name, where);
    if (!graph.node(node).is_data())
      Fail(where, graph.Describe(node), " is not a data layer, so it takes no input.");
  }
  for (const int node : graph.data_nodes()) {
    if (forms.contains(graph.node(node).name) || graph.node(node).uses.empty()) continue;
    Fail(where, "there are no values for ", graph.Describe(node), ". Add it to \"inputs\".");
  }
  return {std::move(graph), shapes, device};
}

Rows RowsOf(const ProbeValues& given, const DataSlot& slot, const std::string& where) {
  Rows rows{.form = FormOf(given),
            .width = slot.shape.width,
            .values = {given.value().begin(), given.value().end()},
            .ids = {given.ids().begin(), given.ids().end()},
            .row_starts = {given.row_starts().begin(), given.row_starts().end()},
            .sequence_starts = {given.sequence_starts().begin(), given.sequence_starts().end()}};
  rows.count = rows.form == Form::kSparse ? given.row_starts_size() - 1
               : rows.form == Form::kIds  ? given.ids_size()
                                          : given.value_size() / rows.width;
  if (rows.form == Form::kIds && !rows.values.empty()) {
    Fail(where, "data layer ", Quote(slot.name),
         " has both ids and value. Add row_starts for sparse rows, or remove one.");
  }
  CheckRows(slot, rows, where);
  if (rows.count == 0 && !(HasOnlyEmptySequences(given) && IsLabel(slot.kind)))
    Fail(where, "data layer ", Quote(slot.name), " has no rows. Give it value or ids.");
  return rows;
}

Weights WeightsOf(const Network& network, const ProbeFeed& feed, uint64_t seed,
                  const std::string& where) {
  Weights weights = InitialWeights(network.device(), network.parameters(), seed);
  std::vector<std::string> names;
  for (const Parameter& parameter : network.parameters()) names.push_back(parameter.name);
  for (const auto& [name, given] : feed.parameters()) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      Fail(where, "no parameter is named ", Quote(name), ". ", Suggest(name, names));
    Matrix& values = weights[found - names.begin()];
    if (static_cast<size_t>(given.value_size()) != values.size() ||
        !std::ranges::all_of(given.value(), [](float value) { return std::isfinite(value); })) {
      Fail(where, "parameter ", Quote(name), " has ", Count(given.value_size(), "value"),
           ", but needs ", values.rows(), " x ", values.cols(), " finite ones.");
    }
    values.Upload({given.value().data(), values.size()});
  }
  return weights;
}

// The ids that a layer outputs, or finds on the way to its output.
std::optional<std::vector<int>> IdsOf(Workspace& workspace, int node) {
  const Network& network = workspace.network();
  const Argument& output = workspace.output(node);
  if (output.form != Form::kDense)
    return Download(network.device(), View(output.sparse.ids, output.sparse.num_entries, 1));
  const auto* decoder = network.As<Decoder>(node);
  if (decoder == nullptr || network.graph().node(node).is_cost()) return std::nullopt;
  Array<int> ids(network.device(), output.rows, 1);
  decoder->Decode(workspace.CallFor(node), ids.view());
  return Download(ids);
}

std::string ValuesToJson(const ProbeResult::Values& all, const ProbeResult::Ids& ids = {}) {
  JsonObject members;
  for (const auto& [name, values] : all) {
    JsonObject member;
    // Adding 0 turns -0 into 0.
    member.Add("value", JsonList(values, [](float value) { return Json(value + 0.f); }));
    if (ids.contains(name)) member.Add("ids", JsonList(ids.at(name)));
    members.Add(name, member.Text());
  }
  return members.Text();
}

}  // namespace

std::string ProbeResult::ToJson() const {
  return Cat("{\"cost\": ", Json(cost), ", \"outputs\": ", ValuesToJson(outputs, ids),
             ", \"gradients\": ", ValuesToJson(gradients), "}");
}

ProbeResult Probe(const Config& config, const std::string& feed_json, const std::string& feed_name,
                  Device& device) {
  const std::string where = feed_name + ": ";
  ProbeFeed given;
  if (const auto status = google::protobuf::util::JsonStringToMessage(feed_json, &given);
      !status.ok()) {
    Fail(where, Trim(std::string(status.message())),
         "\nThe input is JSON such as {\"inputs\": {\"x\": {\"value\": [1, 2]}, \"label\": "
         "{\"ids\": [0]}}}.");
  }
  const Network network = BuildNetwork(config, given, where, device);
  const Graph& graph = network.graph();
  const Weights weights = WeightsOf(network, given, config.proto.seed(), where);
  Feed feed;
  for (const DataSlot& slot : network.data()) {
    feed.push_back(given.inputs().contains(slot.name)
                       ? RowsOf(given.inputs().at(slot.name), slot, where)
                       : Rows{});
  }

  std::vector<int> layers;
  for (int node = 0; node < graph.num_nodes(); ++node) {
    if (!graph.node(node).is_data()) layers.push_back(node);
  }
  Workspace workspace(network, weights,
                      {.targets = layers, .gradients = Plan::Gradients::kParametersAndData});
  workspace.Load(feed);
  workspace.Forward();
  Array<double> cost(device, 1, 1);
  cost.Zero();
  workspace.AddObjective(cost.data());
  workspace.Backward();

  ProbeResult result{.cost = Download(cost)[0], .warnings = network.warnings()};
  for (const int node : layers) {
    std::vector<float>& values = result.outputs[graph.node(node).name];
    values = Download(device, workspace.output(node).value);
    if (const auto ids = IdsOf(workspace, node)) {
      result.ids[graph.node(node).name] = *ids;
      if (values.empty()) values.assign(ids->begin(), ids->end());
    }
  }
  for (const DataSlot& slot : network.data()) {
    Gradient* gradient = workspace.gradient(slot.node);
    if (gradient && slot.is_model_input)
      result.gradients[slot.name] = Download(device, gradient->Sum());
  }
  for (int i = 0; i < static_cast<int>(weights.size()); ++i) {
    if (ParameterGradient* gradient = workspace.parameter_gradient(i))
      result.gradients[network.parameters()[i].name] = gradient->Download();
  }
  return result;
}

}  // namespace paddle_mini
