#include "paddle_mini/runtime/workspace.h"

#include <glog/logging.h>

#include <algorithm>

#include "math/dense.h"
#include "math/sparse.h"
#include "paddle_mini/decoder.h"
#include "paddle_mini/graph/row_layout.h"
#include "paddle_mini/runtime/absorber.h"
#include "paddle_mini/runtime/buffer_plan.h"
#include "paddle_mini/runtime/feed_padder.h"
#include "paddle_mini/runtime/runner.h"
#include "paddle_mini/runtime/sample_identities.h"

namespace paddle_mini {

namespace {

Plan WithStandIns(const Graph& graph, Plan plan) {
  if (plan.gradients != Plan::Gradients::kNone) plan.targets = graph.WithStandIns(plan.targets);
  return plan;
}

}  // namespace

// A data layer's rows where the device can read them: in place on the CPU, and otherwise a copy.
class Workspace::DeviceRows {
 public:
  explicit DeviceRows(Device& device)
      : values_(device),
        ids_(device),
        row_starts_(device),
        sequence_starts_(device),
        missing_(device) {}

  Argument Load(const Rows& rows, bool is_label) {
    Argument argument{.form = rows.form,
                      .rows = rows.count,
                      .numbers = rows.numbers,
                      .first_sample = rows.first_sample};
    const float* values = Place(rows.values, values_);
    if (rows.form == Form::kDense) {
      argument.value = {values, rows.count, rows.width};
    } else {
      argument.sparse = {.rows = rows.count,
                         .cols = rows.width,
                         .num_entries = static_cast<int>(rows.ids.size()),
                         .ids = Place(rows.ids, ids_),
                         .values = values,
                         .row_starts = Place(rows.row_starts, row_starts_)};
    }
    argument.has_unknown_ids =
        is_label && rows.form == Form::kIds && std::ranges::count(rows.ids, Rows::kUnknownId) > 0;
    argument.sequences = {Place(rows.sequence_starts, sequence_starts_),
                          std::max(static_cast<int>(rows.sequence_starts.size()) - 1, 0)};
    argument.host_starts = rows.sequence_starts;
    argument.unknown_tags = rows.unknown_tags;
    host_missing_.assign(rows.missing.begin(), rows.missing.end());
    argument.missing = {Place(host_missing_, missing_)};
    return argument;
  }

 private:
  template <class T>
  static const T* Place(const std::vector<T>& values, Array<T>& copy) {
    if (values.empty()) return nullptr;
    return copy.device().is_host() ? values.data() : copy.Upload(values).data;
  }

  Matrix values_;
  Array<int> ids_;
  Array<int> row_starts_;
  Array<int> sequence_starts_;
  std::vector<int> host_missing_;  // As wide as the floats that kernels choose between.
  Array<int> missing_;
};

Workspace::Workspace(const Network& network, const Weights& weights, Plan plan)
    : network_(network),
      weights_(weights),
      plan_(WithStandIns(network.graph(), std::move(plan))),
      runners_(network.graph().num_nodes()),
      scorers_(network.graph().num_nodes()),
      parameter_gradients_(network.parameters().size()),
      random_key_(network.device()) {
  CHECK_EQ(weights.size(), network.parameters().size());
  const std::vector<bool> needed = network.graph().Upstream(plan_.targets);
  for (int node = 0; node < network.graph().num_nodes(); ++node) {
    buffers_.emplace_back(network.device());
    gradient_buffers_.emplace_back(network.device());
    buffer_of_.push_back(node);
  }
  gradient_buffer_of_ = buffer_of_;
  if (plan_.reuses_buffers && plan_.gradients == Plan::Gradients::kNone) {
    buffer_of_ = ShareBuffers(network, plan_.targets);
  } else if (plan_.reuses_buffers) {
    gradient_buffer_of_ = ShareGradientBuffers(network, plan_.targets);
  }
  for (int node = 0; node < network.graph().num_nodes(); ++node) {
    if (!needed[node]) continue;
    for (const ParameterId id : network.node(node).parameters) {
      const Parameter& parameter = network.parameters()[id.index];
      auto& gradient = parameter_gradients_[id.index];
      if (gradient || parameter.is_static || plan_.gradients == Plan::Gradients::kNone) continue;
      gradient = std::make_unique<ParameterGradient>(network.device(), parameter);
    }
    for (const Graph::Input& input : network.graph().node(node).inputs) {
      if (input.spec->tells_repeats) identities_.emplace_back(network, input.node);
    }
    if (AbsorbedBy(node)) {  // Its buffers have to last as long as its consumer's would.
      buffer_of_[node] = gradient_buffer_of_[node] = static_cast<int>(buffers_.size());
      buffers_.emplace_back(network.device());
      gradient_buffers_.emplace_back(network.device());
    }
    runners_[node] = std::make_unique<Runner>(*this, node);
  }
  for (int node = 0; node < network.graph().num_nodes(); ++node) {
    const std::optional<int> consumer = AbsorbedBy(node);
    if (consumer && computes(*consumer)) runners_[node]->Absorb(*runners_[*consumer]);
  }
  GroupPooledRows();
  for (size_t i = 0; i < network.data().size(); ++i) data_.emplace_back(network.device());
  if (plan_.pads) padder_ = std::make_unique<FeedPadder>(network, needed);
}

Workspace::~Workspace() = default;

std::optional<int> Workspace::AbsorbedBy(int node) const {
  const Graph::Node& own = network_.graph().node(node);
  const auto* absorber = network_.As<Absorber>(node);
  if (!absorber || !plan_.reuses_buffers || own.uses.size() != 1) return std::nullopt;
  const int consumer = own.uses[0].node;
  const bool is_read =
      std::ranges::count(plan_.targets, node) + std::ranges::count(plan_.targets, consumer) > 0;
  const bool is_plain = (own.activation->name == "relu" || own.activation->name == "linear") &&
                        own.drop_rate == 0 && own.error_clipping == 0 &&
                        !network_.node(node).column_bias;
  if (is_read || !is_plain || !absorber->CanAbsorb(*network_.node(consumer).layer))
    return std::nullopt;
  return consumer;
}

// Once each document's words are pooled, only the labels still say which documents share a query.
void Workspace::GroupPooledRows() {
  const std::vector<RowLayout> layouts = LayOutRows(network_);
  for (int node = 0; node < network_.graph().num_nodes(); ++node) {
    if (!computes(node) || !network_.As<Regrouper>(node) || !layouts[node].in_lists) continue;
    for (const int data : network_.graph().data_nodes()) {
      if (computes(data) && layouts[data].group == layouts[node].group)
        runners_[node]->TakeListsFrom(*runners_[data]);
    }
  }
}

void Workspace::Load(const Feed& given, uint64_t random_key) {
  CHECK_EQ(given.size(), data_.size());
  const Feed& feed = padder_ ? padder_->Pad(given) : given;
  shapes_.clear();
  for (size_t i = 0; i < feed.size(); ++i) {
    const DataSlot& slot = network_.data()[i];
    if (!computes(slot.node)) continue;
    Argument argument = data_[i].Load(feed[i], IsLabel(slot.kind));
    Sequences& sequences = argument.sequences;
    if (sequences && padder_ && padder_->added_rows()) {
      sequences.padded = true;
      sequences.padded_length = padder_->padded_length(feed[i]);
    }
    runners_[slot.node]->SetData(argument);
    shapes_.insert(shapes_.end(),
                   {argument.rows, argument.sparse.num_entries, sequences.count, sequences.padded,
                    sequences.padded_length, argument.has_unknown_ids,
                    argument.sparse.values != nullptr, argument.missing.data != nullptr});
    // The layers that refuse padding are those whose launches may depend on the lengths.
    if (!sequences.padded && !network_.device().is_host())
      shapes_.insert(shapes_.end(), argument.host_starts.begin(), argument.host_starts.end());
  }
  for (SampleIdentities& identities : identities_) identities.Load(feed);
  random_key_.Upload({&random_key, 1});
}

void Workspace::Forward(const AfterNode& after_node) {
  for (int node = 0; node < network_.graph().num_nodes(); ++node) {
    if (!computes(node) || network_.graph().node(node).is_data()) continue;
    runners_[node]->Forward();
    if (after_node) after_node(node);
  }
}

const Argument& Workspace::output(int node) const { return runners_[node]->result(); }

std::span<const uint64_t> Workspace::identities(int node) const {
  const auto found = std::ranges::find(identities_, node, &SampleIdentities::node);
  return found == identities_.end() ? std::span<const uint64_t>() : found->on_host();
}

ConstMatrixView Workspace::objective_terms(int node) const { return runners_[node]->terms(); }

void Workspace::AddObjective(double* total) const {
  for (const int node : network_.graph().objective_nodes()) {
    AddColumnTotals(network_.device(), network_.graph().node(node).coeff, objective_terms(node),
                    total);
  }
}

void Workspace::Backward(const AfterNode& after_node) {
  for (int node = network_.graph().num_nodes() - 1; node >= 0; --node) {
    if (!gradient(node) || network_.graph().node(node).is_data()) continue;
    runners_[node]->Backward();
    if (after_node) after_node(node);
  }
}

Gradient* Workspace::gradient(int node) {
  return computes(node) ? runners_[node]->gradient() : nullptr;
}

void Workspace::ClearParameterGradients() {
  for (const auto& gradient : parameter_gradients_) {
    if (gradient) gradient->Clear();
  }
}

void Workspace::CompleteParameterGradients() {
  for (const auto& gradient : parameter_gradients_) {
    if (gradient && gradient->whole() && gradient->whole()->empty()) gradient->whole()->Sum();
  }
}

LayerCall& Workspace::CallFor(int node) {
  if (!scorers_[node]) scorers_[node] = std::make_unique<Runner>(*this, node);
  scorers_[node]->BindInputs(/*features_only=*/true);
  return *scorers_[node];
}

std::vector<int> TargetsFor(const Network& network, int node) {
  if (!network.As<ClassScorer>(node) && !network.As<Matcher>(node) && !network.As<Decoder>(node))
    return {node};
  std::vector<int> features;
  for (const Graph::Input& input : network.graph().node(node).inputs) {
    if (IsModelInput(input.spec->kind)) features.push_back(input.node);
  }
  return features;
}

ConstMatrixView AsDense(const Argument& argument, int width, Matrix& room) {
  if (argument.form == Form::kDense) return argument.value;
  const MatrixView dense = room.Resize(argument.rows, width);
  if (argument.form == Form::kIds && width == 1) {
    IdsToNumbers(room.device(), argument.sparse.ids, dense);
  } else {
    Densify(room.device(), argument.sparse, dense);
  }
  return dense;
}

}  // namespace paddle_mini
