#include "trainer/gradient_exchange.h"

#include <cstring>

namespace paddle_mini {
namespace {

// Smaller gradients wait to travel together, as each message has a cost of its own.
constexpr size_t kLeastValuesInMessage = 1 << 15;

}  // namespace

GradientExchange::GradientExchange(Workspace& workspace, Ranks& ranks)
    : ranks_(ranks),
      device_(workspace.network().device()),
      objective_(device_, 1, 1),
      ids_(device_),
      rows_(device_) {
  const Network& network = workspace.network();
  std::vector<bool> listed(network.parameters().size());
  for (int node = 0; node < network.graph().num_nodes(); ++node) {
    for (const ParameterId id : network.node(node).parameters) {
      ParameterGradient* gradient = workspace.parameter_gradient(id.index);
      if (gradient == nullptr || listed[id.index]) continue;
      listed[id.index] = true;
      const Parameter& parameter = network.parameters()[id.index];
      if (gradient->rows()) {
        tables_.push_back({gradient->rows(), parameter.rows});
      } else {
        dense_.push_back({gradient->whole(), node, static_cast<size_t>(parameter.size())});
        sums_.resize(sums_.size() + parameter.size());
      }
    }
  }
  std::ranges::reverse(dense_);
  objective_.Zero();
}

void GradientExchange::Begin(const double* own_objective) {
  num_packed_ = values_packed_ = values_started_ = 0;
  device_.Download(&host_objective_, own_objective, sizeof(double));
  ranks_.StartSum(std::span(&host_objective_, 1));
}

// Messages depend only on the graph, so all ranks start the same ones whenever they get there.
void GradientExchange::AfterNode(int node) {
  while (num_packed_ < dense_.size() && dense_[num_packed_].last_node >= node) {
    const Dense& dense = dense_[num_packed_++];
    device_.Download(&sums_[values_packed_], dense.gradient->Sum().data,
                     dense.size * sizeof(float));
    values_packed_ += dense.size;
    if (values_packed_ - values_started_ < kLeastValuesInMessage && num_packed_ < dense_.size())
      continue;
    ranks_.StartSum(std::span(sums_).first(values_packed_).subspan(values_started_));
    values_started_ = values_packed_;
  }
  ranks_.Poll();
}

// For each table: how many rows, their numbers, and their values.
void GradientExchange::PackTables() {
  size_t used = 0;
  const auto put = [&](const void* from, size_t bytes) {
    if (packed_tables_.size() < used + bytes) packed_tables_.resize(used + bytes);
    if (bytes > 0) device_.Download(&packed_tables_[used], from, bytes);
    used += bytes;
  };
  for (const Table& table : tables_) {
    const RowGradient::Touched touched = table.gradient->touched();
    int count = 0;
    put(touched.count, sizeof count);
    std::memcpy(&count, &packed_tables_[used - sizeof count], sizeof count);
    put(touched.rows, count * sizeof(int));
    put(touched.values.data, count * sizeof(float) * touched.values.cols);
    table.gradient->Clear();
  }
  packed_tables_.resize(used);
}

void GradientExchange::AddTables(std::string_view packed) {
  const auto* next = reinterpret_cast<const int*>(packed.data());
  for (const Table& table : tables_) {
    const int count = *next++, cols = table.gradient->touched().values.cols;
    std::span ids(next, count);
    std::span values(reinterpret_cast<const float*>(next + count), ids.size() * cols);
    next += ids.size() + values.size();
    if (count == 0) continue;
    if (!device_.is_host()) {
      ids = {ids_.Upload(ids).data, ids.size()};
      values = {rows_.Upload(values).data, values.size()};
    }
    table.gradient->Add({count, table.rows, count, ids.data()}, {values.data(), count, cols});
  }
}

void GradientExchange::Finish() {
  AfterNode(0);
  if (!tables_.empty()) {
    PackTables();
    for (const std::string_view packed : ranks_.Gather(packed_tables_)) AddTables(packed);
  }
  ranks_.Wait();
  const float* next = sums_.data();
  for (const Dense& dense : dense_) {
    device_.Upload(dense.gradient->Sum().data, next, dense.size * sizeof(float));
    next += dense.size;
  }
  objective_.Upload({&host_objective_, 1});
  bytes_offered_ += static_cast<int64_t>(sums_.size() * sizeof(float) + packed_tables_.size());
}

void CopyFromFirstRank(const Network& network, Weights& weights, bool only_static, Ranks& ranks) {
  constexpr size_t kBlock = 1 << 22;
  std::string block;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (only_static && !network.parameters()[i].is_static) continue;
    for (size_t done = 0; done < weights[i].size(); done += kBlock) {
      float* values = weights[i].data() + done;
      block.resize(ranks.leads() ? std::min(kBlock, weights[i].size() - done) * sizeof(float) : 0);
      if (ranks.leads()) network.device().Download(block.data(), values, block.size());
      const std::string_view first = ranks.Gather(block)[0];
      if (!ranks.leads()) network.device().Upload(values, first.data(), first.size());
    }
  }
}

}  // namespace paddle_mini
