#include "trainer/meter.h"

#include <algorithm>

#include "data/interactions.h"
#include "paddle_mini/decoder.h"
#include "trainer/evaluator_choice.h"

namespace paddle_mini {
namespace {

// A crf's weight has a row for each sequence, but its tags are measured row by row.
bool WeighsSequences(const Network& network, const EvaluatorChoice& choice) {
  const Graph::Node& scores = network.graph().node(choice.inputs[0]);
  return network.As<Decoder>(choice.inputs[0]) && scores.weighted &&
         choice.weight == scores.inputs.back().node && choice.spec->inputs.back() == "label";
}

// The nodes that an evaluator reads row by row.
std::vector<int> AlignedNodes(const Network& network, const EvaluatorChoice& choice) {
  if (choice.spec->inputs.back() == "transcript") return {};
  std::vector<int> nodes = choice.inputs;
  if (network.As<Decoder>(nodes[0]) && choice.spec->inputs.size() > 1)
    nodes[0] = TargetsFor(network, nodes[0])[0];
  if (choice.weight >= 0) nodes.push_back(choice.weight);
  return nodes;
}

}  // namespace

Meter::Meter(const Network& network, bool training)
    : targets_(network.graph().objective_nodes()), objective_(network.device(), 1, 1) {
  objective_.Zero();
  for (EvaluatorChoice& choice : ChooseEvaluators(network.graph())) {
    if (WeighsSequences(network, choice)) choice.weight = -1;
    const EvaluatorSetup setup{network, choice.name, choice.inputs, choice.weight, choice.options};
    std::string need = choice.spec->unmet(setup);
    if (choice.weight >= 0) {
      const Shape& shape = network.node(choice.weight).shape;
      if (shape.form == Form::kSparse || (shape.form == Form::kDense && shape.width != 1))
        need = "a weight of width 1";
    }
    if (!need.empty() && !choice.where.empty())
      Fail(choice.where, "it needs ", need, ". Check its inputs.");
    // Searching a classifier that a cost holds would take longer than training it.
    const bool cheap = choice.spec->in_training && !network.As<ClassScorer>(choice.inputs[0]);
    if (!need.empty() || (training && !cheap)) continue;
    evaluators_.push_back(choice.spec->make(setup));
    aligned_.push_back({choice.name, AlignedNodes(network, choice)});
    targets_.insert(targets_.end(), choice.inputs.begin(), choice.inputs.end());
    if (choice.weight >= 0) targets_.push_back(choice.weight);
  }
}

void Meter::RequireSameRows(const Workspace& workspace) const {
  const Graph& graph = workspace.network().graph();
  for (const auto& [evaluator, nodes] : aligned_) {
    for (const int node : nodes) {
      const int rows = workspace.output(node).rows, first = workspace.output(nodes[0]).rows;
      if (rows == first) continue;
      Fail(graph.source().At(), "evaluator ", Quote(evaluator), " gets ", Count(first, "row"),
           " from ", graph.Describe(nodes[0]), ", but ", rows, " from ", graph.Describe(node),
           ". Give it inputs that have the same rows.");
    }
  }
}

void Meter::Add(Workspace& workspace) {
  RequireSameRows(workspace);
  workspace.AddObjective(objective_.data());
  for (const auto& evaluator : evaluators_) evaluator->Add(workspace);
}

void Meter::AddRankings(ConstMatrixView scores, SparseView relevant) {
  for (const auto& evaluator : evaluators_) evaluator->AddRankings(scores, relevant);
}

std::vector<Array<double>*> Meter::Sums() {
  std::vector<Array<double>*> sums = {&objective_};
  for (const auto& evaluator : evaluators_) {
    if (Totals* totals = evaluator->totals()) sums.push_back(&totals->sums());
  }
  return sums;
}

void Meter::AddUp(Ranks& ranks) {
  for (Array<double>* sums : Sums()) {
    std::vector<double> values = Download(*sums);
    ranks.Sum(values);
    sums->Upload(values);
  }
}

void Meter::Collect(Ranks& ranks) {
  if (ranks.all.count > 1) AddUp(ranks);
  for (Array<double>* sums : Sums()) {
    if (!ranks.leads()) sums->Zero();
  }
}

Metrics Meter::Finish(int64_t samples, Ranks& ranks) {
  if (ranks.all.count > 1) {
    AddUp(ranks);
    for (size_t i = 0; i < evaluators_.size(); ++i) {
      if (evaluators_[i]->totals() || evaluators_[i]->Combine(ranks)) continue;
      Fail("evaluator ", Quote(aligned_[i].evaluator),
           " cannot be added up over ranks. Give its class totals() or Combine().");
    }
  }
  Metrics metrics = {
      {"cost", Download(objective_)[0] / static_cast<double>(samples), Metric::Better::kLower}};
  objective_.Zero();
  for (const auto& evaluator : evaluators_)
    std::ranges::move(evaluator->Finish(), std::back_inserter(metrics));
  return metrics;
}

Batcher BatchesForReading(const Network& network, const Dataset& data, CpuDevice& host) {
  constexpr int kMostRows = 512, kMostValues = 1 << 22;
  int widest = 1;
  for (int i = 0; i < network.graph().num_nodes(); ++i) {
    if (network.node(i).shape.form == Form::kDense)
      widest = std::max(widest, network.node(i).shape.width);
  }
  const int rows = std::clamp(kMostValues / widest, 1, kMostRows);
  int rows_a_sample =
      data.queries.empty() ? 1 : data.num_rows / (std::ranges::max(data.queries) + 1);
  for (const auto& part : data.parts) {
    if (part && part->has_sequence_cells())
      rows_a_sample = std::max(rows_a_sample, part->rows.count / data.num_rows);
  }
  return {data, /*whole_queries=*/true, std::max(rows / rows_a_sample, 1), host};
}

Tester::Tester(const Network& network, const Weights& weights, CpuDevice& host, Ranks& ranks)
    : host_(host),
      ranks_(ranks),
      meter_(network, /*training=*/false),
      workspace_(network, weights, {.targets = meter_.targets()}),
      relevant_ids_(network.device()),
      relevant_starts_(network.device()) {
  if (network.graph().matcher()) item_scorer_.emplace(network, weights, host);
}

void Tester::Rank(const Retrieval& retrieval) {
  relevant_ids_.Upload(retrieval.relevant.ids);
  relevant_starts_.Upload(retrieval.relevant.row_starts);
  item_scorer_->Score(
      retrieval.users, *retrieval.items, retrieval.excluded,
      [&](int first, ConstMatrixView scores) {
        meter_.AddRankings(scores, {.rows = scores.rows,
                                    .ids = relevant_ids_.data(),
                                    .row_starts = relevant_starts_.data() + first});
      },
      ranks_.all);
}

void Tester::Add(const Dataset& data, bool is_own) {
  const Share share = is_own ? Share() : ranks_.all;
  Batcher batches = BatchesForReading(workspace_.network(), data, host_);
  for (int i = share.index; i < batches.num_batches(); i += share.count) {
    workspace_.Load(batches.Get(i).feed);
    workspace_.Forward();
    meter_.Add(workspace_);
  }
  if (data.retrieval) Rank(*data.retrieval);
  if (share.index > 0) return;
  const bool by_query = workspace_.network().graph().takes_sequences();
  samples_ += static_cast<double>((by_query ? batches.num_samples() : data.num_rows) -
                                  (data.labels_steps ? 0 : data.num_unknown_labels));
  unknown_labels_ += data.num_unknown_labels;
}

Metrics Tester::Finish() {
  const double samples = ranks_.Sum(std::exchange(samples_, 0));
  Metrics metrics = meter_.Finish(static_cast<int64_t>(samples), ranks_);
  if (const double unknown = ranks_.Sum(std::exchange(unknown_labels_, 0)); unknown > 0)
    metrics.push_back({"unknown_labels", unknown, Metric::Better::kNeither});
  return metrics;
}

}  // namespace paddle_mini
