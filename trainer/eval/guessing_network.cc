#include "trainer/eval/guessing_network.h"

#include "math/random.h"

namespace paddle_mini {

bool IsLearned(const Network& network, int node) {
  const std::vector<bool> upstream = network.graph().Upstream({node});
  for (int i = 0; i < network.graph().num_nodes(); ++i) {
    if (upstream[i] && !network.node(i).parameters.empty()) return true;
  }
  return false;
}

Network GuessingNetwork::Build(CpuDevice& host) {
  const Graph& graph = original_.graph();
  std::vector<int*> nodes;
  for (int& input : choice_.inputs) nodes.push_back(&input);
  if (choice_.weight >= 0) nodes.push_back(&choice_.weight);
  Config config;
  auto& layers = *config.proto.mutable_model_config()->mutable_layers();
  std::map<std::string, Shape> shapes;
  std::vector<std::string> names;
  std::vector<int> kept;
  for (const int* node : nodes) {
    names.push_back(graph.node(*node).name);
    if (names.size() > 1 && !IsLearned(original_, *node)) {
      kept.push_back(*node);
      continue;
    }
    layers.Add()->set_name(names.back() = Cat("guess ", names.size(), " of ", names.back()));
    layers.rbegin()->set_type("data");
    shapes[names.back()] = {static_cast<int>(guess_.scores.size()), Form::kDense,
                            original_.data()[label_slot_].shape.sequence};
  }
  const int num_guesses = layers.size();
  const std::vector<bool> needed = graph.Upstream(kept);
  for (int node = 0; node < graph.num_nodes(); ++node) {
    if (!needed[node]) continue;
    *layers.Add() = graph.config().layers(graph.node(node).config_index);
    shapes[graph.node(node).name] = original_.node(node).shape;
  }
  Network network(Graph(config), shapes, host);
  for (size_t i = 0; i < nodes.size(); ++i) *nodes[i] = network.graph().Find(names[i], "");
  for (int i = 0; i < num_guesses; ++i)
    guess_slots_.push_back(network.node(network.graph().Find(layers[i].name(), "")).slot);
  return network;
}

Dataset GuessingNetwork::Select(const Dataset& data) const {
  Dataset own{.num_rows = data.num_rows, .queries = data.queries};
  for (const DataSlot& slot : network_.data()) {
    const auto found = std::ranges::find(original_.data(), slot.name, &DataSlot::name);
    own.parts.push_back(found == original_.data().end()
                            ? std::nullopt
                            : data.parts[found - original_.data().begin()]);
    // A file repeats a sequence's weight on each of its rows.
    if (slot.node == choice_.weight && own.parts.back())
      own.parts.back()->once_a_query = data.parts[label_slot_].value().once_a_query;
  }
  return own;
}

const Rows& GuessingNetwork::LabelsIn(const Feed& feed) const {
  return feed[network_.node(network_.graph().Find(original_.data()[label_slot_].name, "")).slot];
}

void GuessingNetwork::AddGuesses(uint64_t key, int draw, Feed& feed) const {
  const Rows& labels = LabelsIn(feed);
  Random random(SubKey(key, draw / 2));
  for (const int slot : guess_slots_) {
    Rows& rows = feed[slot];
    rows.width = static_cast<int>(guess_.scores.size());
    rows.count = labels.count;
    rows.sequence_starts = labels.sequence_starts;
    if (guess_.has_noise) rows.values.clear();
    while (std::ssize(rows.values) < int64_t{rows.count} * rows.width) {
      const auto noise = static_cast<float>(
          guess_.has_noise ? (2 * random.Uniform() - 1) * (draw % 2 == 0 ? 1 : -1) : 0);
      const auto first =
          rows.values.insert(rows.values.end(), guess_.scores.begin(), guess_.scores.end());
      std::for_each(first, rows.values.end(), [noise](float& score) { score += noise; });
    }
    rows.values.resize(static_cast<size_t>(rows.count) * rows.width);
  }
}

}  // namespace paddle_mini
