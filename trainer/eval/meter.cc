#include "trainer/eval/meter.h"

#include <algorithm>
#include <utility>

#include "paddle_mini/decoder.h"
#include "paddle_mini/graph/row_layout.h"
#include "trainer/eval/evaluator_choice.h"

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
  if (choice.spec->inputs.back() == "transcript") return {choice.inputs.back()};
  std::vector<int> nodes = choice.inputs;
  if (network.As<Decoder>(nodes[0]) && choice.spec->inputs.size() > 1)
    nodes[0] = TargetsFor(network, nodes[0])[0];
  if (choice.weight >= 0) nodes.push_back(choice.weight);
  return nodes;
}

// The data's own weights apply to an evaluator that names its inputs too, if it has the same rows.
void ApplyRowWeights(const Network& network, EvaluatorChoice& choice) {
  const std::optional<int> weights = network.graph().row_weights();
  if (!weights || choice.weight >= 0 || network.graph().matcher()) return;
  const std::vector<RowLayout> layouts = LayOutRows(network);
  const RowLayout own = layouts[AlignedNodes(network, choice)[0]], theirs = layouts[*weights];
  choice.weight = *weights;
  const bool suits = choice.spec->inputs.back() == "transcript"
                         ? theirs.per_sequence()
                         : own.group == theirs.group && own.steps_per_row == theirs.steps_per_row;
  if (!suits && !WeighsSequences(network, choice)) choice.weight = -1;
}

}  // namespace

Meter::Meter(const Network& network, std::vector<EvaluatorChoice> choices, bool training)
    : targets_(network.graph().objective_nodes()), objective_(network.device(), 1, 1) {
  objective_.Zero();
  for (EvaluatorChoice& choice : choices) {
    ApplyRowWeights(network, choice);
    const int sequence_weight =
        WeighsSequences(network, choice) ? std::exchange(choice.weight, -1) : -1;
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
    has_independent_samples_ &= choice.spec->independent_samples && evaluators_.back()->totals();
    aligned_.push_back({choice.name, AlignedNodes(network, choice), sequence_weight,
                        MissingRows(network.device())});
    targets_.insert(targets_.end(), choice.inputs.begin(), choice.inputs.end());
    if (choice.weight >= 0) targets_.push_back(choice.weight);
    choices_.push_back(std::move(choice));
    if (sequence_weight >= 0) choices_.back().weight = sequence_weight;
  }
}

void Meter::RequireSameRows(const Workspace& workspace) const {
  const Graph& graph = workspace.network().graph();
  for (const Aligned& aligned : aligned_) {
    const std::vector<int>& nodes = aligned.nodes;
    for (const int node : nodes) {
      const int rows = workspace.output(node).rows, first = workspace.output(nodes[0]).rows;
      if (rows == first) continue;
      Fail(graph.source().At(), "evaluator ", Quote(aligned.evaluator), " gets ",
           Count(first, "row"), " from ", graph.Describe(nodes[0]), ", but ", rows, " from ",
           graph.Describe(node), ". Give it inputs that have the same rows.");
    }
  }
}

void Meter::SelectRows(const Workspace& workspace, Aligned& aligned, Evaluator& evaluator) {
  Argument rows = workspace.output(aligned.nodes[0]);
  aligned.missing.Reset(rows.rows);
  for (const int node : aligned.nodes) aligned.missing.Add(workspace.output(node).missing);
  const RowFlags missing = aligned.missing.flags();
  rows.missing = evaluator.SkipMissing(missing) ? RowFlags() : missing;
  if (Totals* totals = evaluator.totals()) {
    if (aligned.sequence_weight >= 0) totals->WeighSequences({workspace, aligned.sequence_weight});
    return totals->SkipPaddingOf(rows);
  }
  if (!rows.missing) return;
  Fail("evaluator ", Quote(aligned.evaluator),
       " cannot leave out the rows that lack a label. Give its class totals() or SkipMissing().");
}

void Meter::Add(Workspace& workspace) {
  RequireSameRows(workspace);
  workspace.AddObjective(objective_.data());
  for (size_t i = 0; i < evaluators_.size(); ++i) {
    SelectRows(workspace, aligned_[i], *evaluators_[i]);
    evaluators_[i]->Add(workspace);
  }
}

std::vector<Array<double>*> Meter::Sums() {
  std::vector<Array<double>*> sums = {&objective_};
  for (const auto& evaluator : evaluators_) {
    if (Totals* totals = evaluator->totals()) sums.push_back(&totals->sums());
  }
  return sums;
}

void Meter::TakeSumsFrom(Meter& other) {
  const auto take = [](Array<double>& to, Array<double>& from) {
    for (size_t i = 0; i < to.size(); ++i) to.data()[i] += std::exchange(from.data()[i], 0);
  };
  take(objective_, other.objective_);
  for (size_t i = 0; i < evaluators_.size(); ++i)
    take(evaluators_[i]->totals()->sums(), other.evaluators_[i]->totals()->sums());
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

Metrics Meter::Finish(double samples, Ranks& ranks) {
  if (ranks.all.count > 1) {
    AddUp(ranks);
    for (size_t i = 0; i < evaluators_.size(); ++i) {
      if (evaluators_[i]->totals() || evaluators_[i]->Combine(ranks)) continue;
      Fail("evaluator ", Quote(aligned_[i].evaluator),
           " cannot be added up over ranks. Give its class totals() or Combine().");
    }
  }
  Metrics metrics = {{"cost", Download(objective_)[0] / samples, Metric::Better::kLower}};
  objective_.Zero();
  for (size_t i = 0; i < evaluators_.size(); ++i) {
    for (Metric& metric : evaluators_[i]->Finish()) {
      choice_of_metric_[metric.name] = i;
      metrics.push_back(std::move(metric));
    }
  }
  return metrics;
}

Evaluator* Meter::EvaluatorOf(const std::string& metric) const {
  const EvaluatorChoice* choice = ChoiceOf(metric);
  return choice ? evaluators_[choice - choices_.data()].get() : nullptr;
}

const EvaluatorChoice* Meter::ChoiceOf(const std::string& metric) const {
  const auto found = choice_of_metric_.find(metric);
  return found == choice_of_metric_.end() ? nullptr : &choices_[found->second];
}

}  // namespace paddle_mini
