#include "data/recommender/history_use.h"

#include <cmath>

namespace paddle_mini {
namespace {

bool ReadsAhead(const LayerConfig& layer) {
  return std::ranges::any_of(layer.inputs(), [](const LayerInputConfig& input) {
    const ProjectionConfig& window = input.proj_conf();
    return window.type() == "context" && window.context_start() + window.context_length() > 1;
  });
}

}  // namespace

HistoryUse::HistoryUse(const DataConfig& config, const FittedFeeds& feeds, const Network& network)
    : length(std::max(config.history_length(), 1)),
      target_share(config.target_share()),
      histories_per_pass(config.histories_per_pass()) {
  const Graph& graph = network.graph();
  if (std::ranges::none_of(feeds, IsHistory)) return;
  const std::vector<bool> tower = graph.Tower(0);
  const std::vector<RowLayout> layouts = LayOutRows(network);
  for (size_t i = 0; i < feeds.size(); ++i) {
    const int node = graph.data_nodes()[i];
    is_of_user.push_back(tower[node]);
    if (!IsHistory(feeds[i])) continue;
    nodes.push_back(node);
    predicts_each_step |= layouts[node].group == layouts[*graph.matcher()].group;
  }
  // An item that is in a pooled history twice would be predicted from itself.
  keeps_repeats = predicts_each_step || config.allow_repeats();
}

int HistoryUse::CopiesOf(int histories) const {
  constexpr double kMostCopies = 6;
  if (nodes.empty() || predicts_each_step || histories == 0) return 1;
  return static_cast<int>(
      std::clamp(std::round(1.0 * histories_per_pass / histories), 1.0, kMostCopies));
}

void CheckHistoryTower(const HistoryUse& use, const Network& network) {
  if (!use) return;
  const Graph& graph = network.graph();
  const std::vector<bool> tower = graph.Tower(0);
  const std::vector<RowLayout> layouts = LayOutRows(network);
  const auto has_steps = [&](int node) {
    return std::ranges::any_of(use.nodes,
                               [&](int own) { return layouts[own].group == layouts[node].group; });
  };
  for (int index = 0; index < graph.num_nodes(); ++index) {
    const Graph::Node& node = graph.node(index);
    if (!tower[index]) continue;
    if (node.is_data() && has_steps(index) && std::ranges::count(use.nodes, index) == 0) {
      Fail(graph.Blame(index),
           "it has a row for each user, but is joined to a history, which has one for each item. "
           "If it describes the items, give its feed history: true. If it describes the user, "
           "pool the history first, or repeat this with an expand layer.");
    }
    if (!use.predicts_each_step || node.is_data()) continue;
    const auto is_set = [&](const std::string& flag, bool value) {
      return node.options.Has(flag) && node.options.Flag(flag) == value;
    };
    const bool pools = !has_steps(index) && has_steps(node.inputs[0].node);
    if (is_set("causal", false) || is_set("reversed", true) || pools ||
        ReadsAhead(graph.config().layers(node.config_index))) {
      Fail(graph.Blame(index),
           "it lets a step of the history see the later ones, which are what that step has to "
           "predict. Make it causal and not reversed, or pool the history into one row at the end "
           "of the tower.");
    }
  }
}

}  // namespace paddle_mini
