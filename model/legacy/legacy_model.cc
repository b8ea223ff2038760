#include "model/legacy/legacy_model.h"

#include <set>

#include "data/data_checks.h"
#include "model/legacy/legacy_weights.h"
#include "model/model_file.h"
#include "model/prediction.h"

namespace paddle_mini {
namespace {

template <class Message, class Predicate>
void KeepIf(google::protobuf::RepeatedPtrField<Message>& list, const Predicate& keeps) {
  list.erase(std::remove_if(list.begin(), list.end(), std::not_fn(keeps)), list.end());
}

void RequireGivenMeaning(const Model& model, std::vector<std::string>& notes) {
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    const FittedFeed& feed = model.feeds[i];
    const DataSlot& slot = model.network.data()[i];
    const std::string where = model.network.graph().Blame(slot.node);
    const bool has_names = !feed.classes().empty() && !feed.settings().has_vocabulary_file();
    const bool is_scaled = HasFittedScaling(feed);
    if (is_scaled || (has_names && slot.is_model_input)) {
      Fail(where, "its ", is_scaled ? "scaling" : "vocabulary",
           " has to be the one that the weights were trained with. Set train_data in data_config, "
           "or give its feed ",
           is_scaled ? "scaling: \"none\"." : "a vocabulary_file.");
    }
    if (has_names) {
      notes.push_back(where +
                      "assumed that its classes are this file's labels, in sorted order. To set "
                      "them, give its feed a vocabulary_file.");
    }
    if (feed.first_index() == 1 && !feed.settings().has_first_index())
      notes.push_back(
          where +
          "assumed that its features count from 1. If not, set its feed's first_index to 0.");
  }
}

}  // namespace

Config ForPrediction(Config config, std::span<const std::string> outputs) {
  const Graph graph(config);
  const std::vector<int> targets = PredictionNodes(config, graph, outputs);
  const std::vector<bool> needed = graph.Upstream(targets);
  std::set<std::string> layers, parameters;
  for (int i = 0; i < graph.num_nodes(); ++i) {
    if (!needed[i]) continue;
    layers.insert(graph.node(i).name);
    parameters.insert(graph.node(i).bias);
    for (const Graph::Input& input : graph.node(i).inputs) parameters.insert(input.parameter);
  }
  ModelConfig& model = *config.proto.mutable_model_config();
  KeepIf(*model.mutable_layers(),
         [&](const LayerConfig& own) { return layers.contains(own.name()); });
  KeepIf(*model.mutable_parameters(),
         [&](const ParameterConfig& own) { return parameters.contains(own.name()); });
  KeepIf(*config.proto.mutable_data_config()->mutable_feeds(),
         [&](const FeedConfig& own) { return layers.contains(own.layer()); });
  model.clear_input_layer_names();
  model.clear_output_layer_names();
  model.clear_evaluators();
  model.clear_row_weights_layer();
  model.clear_sub_models();
  config.proto.set_prediction_layer(graph.node(targets[0]).name);
  return config;
}

Model OpenLegacyModel(const Config& config, const std::string& data, Device& device,
                      std::vector<std::string>& notes) {
  const std::string& weights = config.proto.init_model_path();
  if (IsModelFile(weights))
    Fail(weights,
         ": this model already contains its config. Give it as --model, and leave out --config.");
  CheckDataConfig(config, Graph(config));
  const std::string& train_data = config.proto.data_config().train_data();
  Source rows{ReadTable(config, train_data.empty() ? data : train_data)};
  Model model = FitModel(config, rows, device);
  if (train_data.empty()) RequireGivenMeaning(model, notes);
  model.weights = InitialWeights(device, model.network.parameters(), config.proto.seed());
  std::ranges::move(ReadLegacyWeights(weights, model), std::back_inserter(notes));
  return model;
}

}  // namespace paddle_mini
