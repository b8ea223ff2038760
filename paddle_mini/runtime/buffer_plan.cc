#include "paddle_mini/runtime/buffer_plan.h"

#include <map>
#include <numeric>

namespace paddle_mini {

std::vector<int> ShareBuffers(const Network& network, const std::vector<int>& targets) {
  constexpr int kNever = -1;
  const Graph& graph = network.graph();
  const std::vector<bool> needed = graph.Upstream(targets);
  std::vector<int> freed_by(graph.num_nodes(), kNever), buffers(graph.num_nodes());
  for (int node = 0; node < graph.num_nodes(); ++node) {
    if (!needed[node]) continue;
    for (const Graph::Input& input : graph.node(node).inputs) freed_by[input.node] = node;
  }
  for (const int target : targets) {
    freed_by[target] = kNever;
    for (const Graph::Input& input : graph.node(target).inputs) freed_by[input.node] = kNever;
  }

  std::iota(buffers.begin(), buffers.end(), 0);
  // By width, so that none grows. The last to be freed is the likeliest to be in the cache.
  std::map<int, std::vector<int>> spare;
  for (int node = 0; node < graph.num_nodes(); ++node) {
    if (!needed[node] || graph.node(node).is_data()) continue;
    if (std::vector<int>& fitting = spare[network.node(node).shape.width]; !fitting.empty()) {
      buffers[node] = fitting.back();
      fitting.pop_back();
    }
    for (const Graph::Input& input : graph.node(node).inputs) {
      const Graph::Node& producer = graph.node(input.node);
      if (freed_by[input.node] != node || producer.is_data() || producer.is_cost()) continue;
      freed_by[input.node] = kNever;
      spare[network.node(input.node).shape.width].push_back(buffers[input.node]);
    }
  }
  return buffers;
}

std::vector<int> ShareGradientBuffers(const Network& network, const std::vector<int>& targets) {
  constexpr int kNone = -1;
  const Graph& graph = network.graph();
  const std::vector<bool> needed = graph.Upstream(targets);
  std::vector<int> buffers(graph.num_nodes(), kNone);
  std::map<int, std::vector<int>> spare;
  for (int node = graph.num_nodes() - 1; node >= 0; --node) {
    if (buffers[node] == kNone) buffers[node] = node;
    if (!needed[node] || graph.node(node).is_data()) continue;
    for (const Graph::Input& input : graph.node(node).inputs) {
      if (buffers[input.node] != kNone) continue;
      buffers[input.node] = input.node;
      std::vector<int>& fitting = spare[network.node(input.node).shape.width];
      if (fitting.empty() || graph.node(input.node).is_data()) continue;
      buffers[input.node] = fitting.back();
      fitting.pop_back();
    }
    spare[network.node(node).shape.width].push_back(buffers[node]);
  }
  return buffers;
}

}  // namespace paddle_mini
