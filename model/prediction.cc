#include "model/prediction.h"

#include <set>

#include "data/features/class_key.h"
#include "math/dense.h"
#include "paddle_mini/graph/row_layout.h"

namespace paddle_mini {

namespace {

// The feed of the labels that `node` was trained against, or null.
const FittedFeed* LabelOf(const Model& model, int node) {
  const Graph& graph = model.network.graph();
  std::vector<int> costs = {node};
  for (const Graph::Use use : graph.node(node).uses) {
    if (graph.Served(use.node) == node) return LabelOf(model, use.node);
    costs.push_back(use.node);
  }
  for (const int cost : costs) {
    for (const Graph::Input& input : graph.node(cost).inputs) {
      const int slot = model.network.node(input.node).slot;
      if (IsLabel(input.spec->kind) && slot >= 0) return &model.feeds[slot];
    }
  }
  // Ids are chosen from scores, which a cost may have trained.
  const bool chooses_ids = model.network.node(node).ids_per_row > 0;
  return chooses_ids ? LabelOf(model, graph.node(node).inputs[0].node) : nullptr;
}

}  // namespace

int PredictionNode(const Config& config, const Graph& graph, const std::string& layer) {
  if (!layer.empty()) return graph.Find(layer, "output_layer: ");
  if (config.proto.has_prediction_layer()) {
    return graph.Find(config.proto.prediction_layer(), config.source.At("prediction_layer"));
  }
  if (graph.config().has_prediction_layer()) {
    return graph.Find(graph.config().prediction_layer(),
                      config.source.At("model_config.prediction_layer"));
  }
  std::set<int> scored;
  for (const int cost : graph.objective_nodes()) {
    const std::vector<Graph::Input>& inputs = graph.node(cost).inputs;
    // A cost with weights of its own holds the classifier, a sampled one scores the pair, and one
    // with a transcript decodes it.
    const bool predicts = graph.matcher() == cost || graph.ComparesSamples(cost) ||
                          std::ranges::any_of(inputs, [](const Graph::Input& input) {
                            return IsTranscript(*input.spec);
                          });
    for (const Graph::Input& input : inputs) {
      if (IsModelInput(input.spec->kind))
        scored.insert(input.spec->has_parameter || predicts ? cost : graph.Served(input.node));
    }
  }
  // Legacy's configs for inference have no cost.
  if (scored.empty() && graph.config().output_layer_names_size() == 1)
    return graph.Find(graph.config().output_layer_names(0), "");
  if (scored.size() == 1) return *scored.begin();
  std::vector<std::string> names;
  names.reserve(scored.size());
  for (const int node : scored) names.push_back(Quote(graph.node(node).name));
  Fail(config.source.At(), "it is not clear what to predict, as the costs score ",
       names.empty() ? "nothing" : Join(names, " and "),
       ". Give --output_layer, or set prediction_layer in the config.");
}

std::vector<int> PredictionNodes(const Config& config, const Graph& graph,
                                 std::span<const std::string> layers) {
  std::vector<int> nodes;
  for (const std::string& layer : layers) nodes.push_back(PredictionNode(config, graph, layer));
  return nodes.empty() ? std::vector{PredictionNode(config, graph)} : nodes;
}

Prediction::Prediction(const Model& model, int node)
    : model_(model),
      node_(node),
      scorer_(model.network.As<ClassScorer>(node)),
      decoder_(model.network.As<Decoder>(node)),
      targets_(TargetsFor(model.network, node)),
      label_(LabelOf(model, node)),
      workspace_(model.network, model.weights, {.targets = targets_, .reuses_buffers = true}),
      dense_(model.network.device()),
      scores_(model.network.device()),
      classes_(model.network.device()) {
  const Graph& graph = model.network.graph();
  if (HistoryUse(model.config.proto.data_config(), model.feeds, model.network).predicts_each_step &&
      targets_[0] == graph.node(*graph.matcher()).inputs[0].node)
    last_steps_.emplace(model.network.device());
}

int Prediction::width() const {
  if (scorer_) return scorer_->num_classes();
  if (labels_per_row() > 0) return labels_per_row();
  const Shape& shape = model_.network.node(node_).shape;
  return shape.form == Form::kIds ? 1 : shape.width;
}

const FittedFeed* Prediction::scaled_target() const {
  const bool is_value = !model_.network.graph().node(node_).is_cost() && labels_per_row() == 0;
  return is_value && label_ && ScalesTargets(*label_) ? label_ : nullptr;
}

int Prediction::labels_per_row() const {
  return decoder_ ? 1 : model_.network.node(node_).ids_per_row;
}

void Prediction::Run(const Feed& feed) {
  workspace_.Load(feed);
  workspace_.Forward();
}

std::span<const float> Prediction::Values(const Feed& feed) {
  if (labels_per_row() > 0 && !scorer_) {
    const std::span<const int> labels = Labels(feed);
    values_.assign(labels.begin(), labels.end());
    return values_;
  }
  Run(feed);
  Device& device = scores_.device();
  Argument first = workspace_.output(targets_[0]);
  if (last_steps_) first = {.rows = first.sequences.count, .value = last_steps_->Of(first)};
  if (const auto* matcher = model_.network.As<Matcher>(node_)) {
    RowDots(device, matcher->scale(), first.value, workspace_.output(targets_[1]).value,
            scores_.Resize(first.rows, 1));
    Download(device, scores_.view(), values_);
  } else if (scorer_) {
    scorer_->ScoreAll(workspace_.CallFor(node_), scores_.Resize(first.rows, width()));
    Download(device, scores_.view(), values_);
  } else {
    Download(device, AsDense(first, width(), dense_), values_);
    if (scaled_target()) {
      for (float& value : values_) value = UnscaledTarget(*label_, value);
    }
  }
  return values_;
}

void Prediction::RankYesAndNo(const Feed& feed, int k) {
  const Graph& graph = model_.network.graph();
  if (!graph.GivesProbabilities(node_)) {
    Fail(graph.Describe(node_),
         " gives one number per row that is not a probability, so it has no classes to rank. Leave "
         "out top_k.");
  }
  best_.count = std::min(k, 2);
  best_.classes.clear();
  best_.scores.clear();
  for (const float yes : Values(feed)) {
    for (int place = 0; place < best_.count; ++place) {
      best_.classes.push_back((yes > 0.5f) == (place == 0) ? 1 : 0);
      best_.scores.push_back(best_.classes.back() == 1 ? yes : 1 - yes);
    }
  }
}

const Prediction::Best& Prediction::Top(const Feed& feed, int k) {
  if (labels_per_row() > 0 && !scorer_) {
    Fail(model_.network.graph().Describe(node_),
         " chooses labels and gives them no scores, so it cannot rank them. Leave out top_k.");
  }
  if (width() == 1) {
    RankYesAndNo(feed, k);
    return best_;
  }
  Run(feed);
  Device& device = scores_.device();
  const Argument& first = workspace_.output(targets_[0]);
  best_.count = std::min(k, width());
  const View<int> classes = classes_.Resize(first.rows, best_.count);
  const MatrixView scores = scores_.Resize(first.rows, best_.count);
  if (scorer_) {
    scorer_->ScoreTop(workspace_.CallFor(node_), classes, scores);
  } else {
    TopK(device, AsDense(first, width(), dense_), classes, scores);
  }
  Download(device, classes, best_.classes);
  Download(device, scores, best_.scores);
  return best_;
}

std::span<const int> Prediction::Labels(const Feed& feed) {
  Run(feed);
  const Argument& first = workspace_.output(targets_[0]);
  if (decoder_) decoder_->Decode(workspace_.CallFor(node_), classes_.Resize(first.rows, 1));
  Download<const int>(classes_.device(),
                      {decoder_ ? classes_.data() : first.sparse.ids, first.rows, labels_per_row()},
                      best_.classes);
  return best_.classes;
}

std::span<const int> Prediction::FileRows(const Batch& batch) {
  const Argument& result = workspace_.output(targets_[0]);
  const bool samples_are_rows = batch.num_samples == std::ssize(batch.rows);
  if (!samples_are_rows && result.rows == std::ssize(batch.rows)) return batch.rows;
  if (!result.sequences || last_steps_) return batch.first_rows;
  file_rows_.clear();
  for (int i = 0; i < result.sequences.count; ++i)
    file_rows_.resize(result.host_starts[i + 1], batch.first_rows[i]);
  return file_rows_;
}

std::string Prediction::ClassName(int id) const {
  if (!label_ || id >= label_->classes_size()) return Cat(id);
  return label_->classes(id).substr(
      label_->classes(id).starts_with(kLabelPrefix) ? kLabelPrefix.size() : 0);
}

}  // namespace paddle_mini
