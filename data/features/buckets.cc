#include "data/features/buckets.h"

#include <functional>

#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

bool NeedsEveryRow(const Graph& graph, const std::string& parameter) {
  return std::ranges::any_of(graph.config().parameters(), [&](const ParameterConfig& config) {
    return config.name() == parameter &&
           (config.has_size() || !config.dims().empty() || !config.initial_file().empty());
  });
}

bool OnlyPicksRows(const Graph& graph, Graph::Use use) {
  const Graph::Node& user = graph.node(use.node);
  const Graph::Input& input = user.inputs[use.input];
  const auto& written = graph.config().layers(user.config_index).inputs();
  const bool has_input_size =
      use.input < written.size() && written[use.input].proj_conf().has_input_size();
  return input.spec->kind == InputKind::kFeatures && !input.parameter.empty() && !has_input_size &&
         !NeedsEveryRow(graph, input.parameter) && !graph.WidthPartner(use);
}

}  // namespace

std::vector<int> TableSharers(const Graph& graph, int node) {
  std::vector<int> sharers = {node};
  for (size_t next = 0; next < sharers.size(); ++next) {
    const Graph::Node& sharer = graph.node(sharers[next]);
    if (!sharer.is_data() || sharer.size > 0) return {};
    for (const Graph::Use use : sharer.uses) {
      if (!OnlyPicksRows(graph, use)) return {};
      const std::string& table = graph.node(use.node).inputs[use.input].parameter;
      for (const Graph::Node& other : graph.nodes()) {
        for (const Graph::Input& input : other.inputs) {
          if (input.parameter == table && std::ranges::count(sharers, input.node) == 0)
            sharers.push_back(input.node);
        }
      }
    }
  }
  return sharers;
}

void SetBuckets(const std::vector<int>& used, int num_buckets, FittedFeed& feed) {
  SetEveryBucket(num_buckets, feed);
  if (num_buckets - std::ssize(used) <= kSpareRows) return;
  feed.set_num_buckets(num_buckets);
  feed.mutable_used_buckets()->Assign(used.begin(), used.end());
  feed.set_width(feed.classes_size() + kSpareRows + feed.used_buckets_size());
}

void SetEveryBucket(int num_buckets, FittedFeed& feed) {
  feed.clear_num_buckets();
  feed.clear_used_buckets();
  feed.set_width(feed.classes_size() + num_buckets);
}

bool AreBucketsSound(const FittedFeed& feed) {
  const auto& used = feed.used_buckets();
  if (!feed.has_num_buckets()) return used.empty();
  return feed.form() == FittedFeed::SPARSE && feed.num_buckets() <= kMostBuckets &&
         feed.num_buckets() - int64_t{used.size()} > kSpareRows &&
         int64_t{feed.classes_size()} + kSpareRows + used.size() == feed.width() &&
         (used.empty() || (used[0] >= 0 && *used.rbegin() < feed.num_buckets())) &&
         std::adjacent_find(used.begin(), used.end(), std::greater_equal()) == used.end();
}

BucketRows::BucketRows(const FittedFeed& feed)
    : has_every_bucket_(!feed.has_num_buckets()), first_(feed.classes_size()) {
  for (int i = 0; i < feed.used_buckets_size(); ++i)
    rows_[feed.used_buckets(i)] = first_ + kSpareRows + i;
}

}  // namespace paddle_mini
