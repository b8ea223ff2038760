#include "paddle_mini/graph/row_layout.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "paddle_mini/regrouper.h"

namespace paddle_mini {
namespace {

int StrideOf(const Graph::Node& node) {
  return node.options.Has("seq_pool_stride") ? std::max(node.options.Integer("seq_pool_stride"), 1)
                                             : 1;
}

// The input whose sequences a Regrouper works on.
int StepsOf(const Graph::Node& node) {
  const auto steps =
      std::ranges::find_if(node.inputs, [](const Graph::Input& in) { return in.spec->sequence; });
  return steps == node.inputs.end() ? node.inputs[0].node : steps->node;
}

std::set<int> GroupsOfSteps(const Graph& graph, const std::vector<int>& groups) {
  std::set<int> found;
  for (const Graph::Node& node : graph.nodes()) {
    for (const Graph::Input& input : node.inputs) {
      if (input.spec->sequence) found.insert(groups[input.node]);
    }
  }
  return found;
}

// Such a weight ties the steps to the sequences, and another layer would be blamed for it.
void RefuseMixedWeights(const Graph& graph, const std::vector<RowLayout>& layouts) {
  for (const int node : graph.data_nodes()) {
    if (graph.KindOf(node) != InputKind::kWeight || graph.node(node).uses.size() < 2 ||
        !layouts[node].in_lists)
      continue;
    Fail(graph.Blame(node),
         "it weights one cost that has a row for each sequence, and another that has one for each "
         "step. Give each a weight input of its own; an expand layer repeats a sequence's weight "
         "for its steps.");
  }
}

}  // namespace

std::vector<int> RowGroups(const Network& network, const std::vector<bool>& needed) {
  const Graph& graph = network.graph();
  std::vector<int> groups(graph.num_nodes());
  std::iota(groups.begin(), groups.end(), 0);
  const auto root = [&](int node) {
    while (groups[node] != node) node = groups[node] = groups[groups[node]];
    return node;
  };
  const auto join = [&](int a, int b) { groups[root(a)] = root(b); };
  for (int i = 0; i < graph.num_nodes(); ++i) {
    if (!needed[i]) continue;
    const Graph::Node& node = graph.node(i);
    const bool regroups = network.As<Regrouper>(i) != nullptr;
    for (const Graph::Input& input : node.inputs) {
      if (!regroups) join(i, input.node);
      if (regroups && input.spec->sequence && !IsTranscript(*input.spec))
        join(input.node, StepsOf(node));
    }
    if (regroups && network.node(i).shape.sequence && StrideOf(node) == 1) join(i, StepsOf(node));
  }
  for (int i = 0; i < graph.num_nodes(); ++i) groups[i] = root(i);
  return groups;
}

std::vector<RowLayout> LayOutRows(const Network& network) {
  const Graph& graph = network.graph();
  const std::vector<int> groups = RowGroups(network, std::vector(graph.num_nodes(), true));
  std::vector<int> steps_per_row(groups.size(), 1);
  for (int i = 0; i < graph.num_nodes(); ++i) {
    if (!network.As<Regrouper>(i)) continue;
    const Graph::Node& node = graph.node(i);
    const int64_t steps = steps_per_row[groups[StepsOf(node)]];
    const auto coarsen = [&](int other, int factor) {
      steps_per_row[groups[other]] =
          static_cast<int>(std::min<int64_t>(steps * factor, RowLayout::kWholeSequence - 1));
    };
    for (const Graph::Input& input : node.inputs) {
      if (!input.spec->sequence) steps_per_row[groups[input.node]] = RowLayout::kWholeSequence;
      if (IsTranscript(*input.spec)) coarsen(input.node, 2);
    }
    if (StrideOf(node) > 1) coarsen(i, StrideOf(node));
    if (!network.node(i).shape.sequence) steps_per_row[groups[i]] = RowLayout::kWholeSequence;
  }
  std::vector<RowLayout> layouts;
  layouts.reserve(groups.size());
  const std::set<int> of_steps = GroupsOfSteps(graph, groups);
  for (const int group : groups) {
    layouts.push_back({group, steps_per_row[group]});
    layouts.back().in_lists = layouts.back().per_sequence() && of_steps.contains(group);
  }
  RefuseMixedWeights(graph, layouts);
  return layouts;
}

}  // namespace paddle_mini
