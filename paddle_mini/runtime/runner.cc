#include "paddle_mini/runtime/runner.h"

#include <glog/logging.h>

#include <algorithm>
#include <utility>

#include "math/dense.h"
#include "math/padding.h"
#include "math/random.h"
#include "math/sparse.h"
#include "paddle_mini/graph/row_layout.h"
#include "paddle_mini/runtime/sample_identities.h"

namespace paddle_mini {

using Role = LayerSpec::Role;

Workspace::Runner::Runner(Workspace& workspace, int index)
    : workspace_(workspace),
      device_(workspace.network_.device()),
      index_(index),
      config_(workspace.network_.graph().node(index)),
      node_(workspace.network_.node(index)),
      regrouper_(workspace.network_.As<Regrouper>(index)),
      ids_(device_),
      raw_(workspace.buffers_[workspace.buffer_of_[index]]),
      activated_(device_),
      final_(device_),
      missing_(device_),
      factors_(device_),
      raw_terms_(device_),
      weighted_terms_(device_),
      gradient_(&workspace.gradient_buffers_[workspace.gradient_buffer_of_[index]]),
      logit_gradient_(device_) {
  needs_gradient_ = config_.is_data() && node_.shape.form == Form::kDense &&
                    workspace.plan_.gradients == Plan::Gradients::kParametersAndData;
  for (const Graph::Input& input : config_.inputs) {
    inputs_.push_back({{}, Matrix(device_), Array<int>(device_)});
    needs_gradient_ |= workspace.gradient(input.node) != nullptr;
    skips_padding_ |= input.spec->sequence;
  }
  for (const ParameterId id : node_.parameters) {
    needs_gradient_ |= workspace.parameter_gradient(id.index) != nullptr;
  }
  needs_gradient_ &= node_.ids_per_row == 0 && !config_.only_reported;
}

void Workspace::Runner::Absorb(Runner& consumer) {
  consumer.absorber_ = this;
  width_ = consumer.width_;
}

Workspace::Runner& Workspace::Runner::Producer(int input) const {
  Runner& producer = *workspace_.runners_[config_.inputs[input].node];
  return producer.absorber_ ? *producer.absorber_ : producer;
}

void Workspace::Runner::SetData(const Argument& argument) {
  result_ = argument;
  gradient_.Clear(argument.rows, node_.shape.width);
}

void Workspace::Runner::BindInputs(bool features_only) {
  has_factors_ = false;
  result_ = {};
  const int count = static_cast<int>(inputs_.size());
  for (int i = 0; i < count; ++i) {
    if (features_only && !IsModelInput(config_.inputs[i].spec->kind)) continue;
    Argument& argument = inputs_[i].argument = Producer(i).result_;
    if (node_.ports[i].logits)
      argument.activated = std::exchange(argument.value, Producer(i).raw_.view());
    for (const SampleIdentities& identities : workspace_.identities_) {
      if (identities.node() == config_.inputs[i].node &&
          std::ssize(identities.on_host()) == argument.rows)
        argument.identities = identities.on_device();
    }
    if (i == 0)
      result_ = {.rows = argument.rows,
                 .numbers = argument.numbers,
                 .first_sample = argument.first_sample};
    if (!result_.sequences && argument.rows == result_.rows) {
      result_.sequences = argument.sequences;
      result_.host_starts = argument.host_starts;
    }
  }
  if (regrouper_ && !features_only) {
    Regroup();
  } else {
    CheckRowCounts(features_only);
  }
  // The weight comes last, and has to be ready before an unknown label can zero part of it.
  for (int i = count - 1; i >= 0; --i) {
    if (!features_only || IsModelInput(config_.inputs[i].spec->kind)) Convert(i);
  }
}

void Workspace::Runner::CheckRowCounts(bool features_only) {
  const Graph& graph = workspace_.network_.graph();
  const int first_rows = result_.rows;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Graph::Input& edge = config_.inputs[i];
    if (features_only && !IsModelInput(edge.spec->kind)) continue;
    const Argument& argument = inputs_[i].argument;
    const int rows = argument.rows;
    if (edge.spec->has_negatives && !features_only) {
      if (edge.spec->may_have_lists && argument.sequences && argument.sequences.count == first_rows)
        result_ = {.rows = argument.host_starts.back(), .first_sample = result_.first_sample};
      const int64_t negatives = node_.ports[i + 1].width, extra = rows - result_.rows;
      if (extra == negatives || extra == negatives * first_rows) continue;
      Fail(graph.Blame(index_, edge.field), graph.Describe(edge.node), " gives it ",
           Count(rows, "row"), ", but it needs ", result_.rows, " and then ", negatives,
           " negatives, for the whole batch or for each row.");
    }
    const int wanted = edge.spec->kind == InputKind::kNegatives ? first_rows : result_.rows;
    if (rows != wanted && !(rows == 1 && edge.spec->may_be_one_row)) {
      Fail(graph.Blame(index_, edge.field), graph.Describe(edge.node), " gives it ",
           Count(rows, "row"), ", but its first input has ", wanted,
           ". Give every data layer the same rows.");
    }
    if (edge.spec->sequence && !result_.sequences) RejectUngrouped(edge);
    if (rows == result_.rows && argument.sequences && result_.sequences)
      RequireSameSequences(edge, argument.host_starts, result_.host_starts);
  }
}

// A Regrouper's inputs are sequences, the first of which sets how many there are, or else have a
// row for each of those.
void Workspace::Runner::Regroup() {
  const Graph& graph = workspace_.network_.graph();
  const Argument* steps = nullptr;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Graph::Input& edge = config_.inputs[i];
    Argument& argument = inputs_[i].argument;
    if (!edge.spec->sequence) continue;
    if (!argument.sequences && argument.rows == result_.rows && (i == 0 || steps)) {
      argument.sequences = result_.sequences;
      argument.host_starts = result_.host_starts;
    }
    if (!argument.sequences) RejectUngrouped(edge);
    if (steps == nullptr) steps = &argument;
    if (!IsTranscript(*edge.spec))
      RequireSameSequences(edge, argument.host_starts, steps->host_starts);
  }
  for (size_t i = 0; steps && i < inputs_.size(); ++i) {
    const Graph::Input& edge = config_.inputs[i];
    const Argument& argument = inputs_[i].argument;
    const int count = edge.spec->sequence ? argument.sequences.count : argument.rows;
    if (count == steps->sequences.count) continue;
    Fail(graph.Blame(index_, edge.field), graph.Describe(edge.node), " gives it ",
         Count(count, edge.spec->sequence ? "sequence" : "row"), ", but it needs ",
         steps->sequences.count, ". Give it one for each sequence.");
  }
  const Regrouper::Output output = regrouper_->OutputRows(*this);
  result_ = {
      .rows = output.rows,
      .sequences = output.sequences,
      .host_starts = output.host_starts,
      .numbers = output.sequences && steps ? steps->numbers : RowNumbers{result_.first_sample},
      .first_sample = result_.first_sample};
  if (lists_ && lists_->result_.rows == result_.rows) {
    result_.sequences = lists_->result_.sequences;
    result_.host_starts = lists_->result_.host_starts;
  }
}

// Whatever is computed from a missing label is missing too, up to a cost. That outputs a true 0
// there, so a sum of several tasks' costs keeps the others.
void Workspace::Runner::FindMissingRows() {
  missing_.Reset(result_.rows);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const InputSpec& spec = *config_.inputs[i].spec;
    Argument& argument = inputs_[i].argument;
    if (Producer(static_cast<int>(i)).config_.is_cost()) argument.missing = {};
    if (!argument.missing) continue;
    if (regrouper_) {
      const Sequences from = spec.sequence ? argument.sequences : Sequences();
      const int outputs = result_.sequences ? result_.sequences.count : result_.rows;
      if (spec.skips_missing) continue;
      if ((from ? from.count : argument.rows) != outputs)
        Reject("it regroups its rows, so it cannot tell which lack a label. Label them all.");
      missing_.AddSequences(argument.missing, from, result_.sequences);
    } else if (argument.rows != result_.rows) {
      Reject("one of its inputs is shared among rows, and so cannot lack a label. Label it.");
    } else if (config_.takes_sequences() && !spec.skips_missing) {
      missing_.AddSequences(argument.missing, result_.sequences, result_.sequences);
    } else {
      missing_.Add(argument.missing);
    }
  }
  result_.missing = missing_.flags();
}

void Workspace::Runner::RejectUngrouped(const Graph::Input& edge) const {
  const Graph& graph = workspace_.network_.graph();
  Fail(graph.Blame(index_, edge.field), "it needs the rows of ", graph.Describe(edge.node),
       " grouped into lists or sequences. Give its data sequence_starts.");
}

void Workspace::Runner::RequireSameSequences(const Graph::Input& edge, std::span<const int> starts,
                                             std::span<const int> others) const {
  if (starts.data() == others.data() || std::ranges::equal(starts, others)) return;
  const Graph& graph = workspace_.network_.graph();
  Fail(graph.Blame(index_, edge.field), graph.Describe(edge.node),
       " and an earlier input have different sequence_starts, but it needs the same rows from "
       "both. Make them agree.");
}

void Workspace::Runner::Convert(int input) {
  Input& port = inputs_[input];
  Argument& argument = port.argument;
  const InputKind kind = config_.inputs[input].spec->kind;
  if (!regrouper_ && argument.rows == result_.rows) {
    argument.sequences = result_.sequences;
    argument.host_starts = result_.host_starts;
  }
  if (argument.form == Form::kDense || kind == InputKind::kFeatures) return;
  if (kind == InputKind::kClassLabel && argument.form == Form::kSparse &&
      !config_.inputs[input].spec->all_labels) {
    DrawIds(device_, argument.sparse, workspace_.plan_.dropout ? random_key() : nullptr,
            argument.numbers, port.known_ids.Resize(argument.rows, 1));
    argument.form = Form::kIds;
    argument.sparse = {argument.rows, argument.sparse.cols, argument.rows, port.known_ids.data()};
    argument.has_unknown_ids = true;  // A row may have been empty.
  }
  if (argument.has_unknown_ids && !config_.inputs[input].spec->keeps_unknown_ids) {
    MaskMissingIds(device_, argument.sparse.ids, port.known_ids.Resize(argument.rows, 1),
                   RowFactors());
    argument.sparse.ids = port.known_ids.data();
  }
  if (kind == InputKind::kClassLabel) return;
  // In a label set, an id names a column even if there is only one.
  if (kind == InputKind::kLabelSet) argument.form = Form::kSparse;
  AsDense(argument, node_.ports[input].width, port.converted);
  argument.form = Form::kDense;
  argument.value = port.converted.view();
}

MatrixView Workspace::Runner::RowFactors() {
  const MatrixView factors = factors_.Resize(result_.rows, 1);
  if (std::exchange(has_factors_, true)) return factors;
  if (config_.weighted) {
    PutScaled(device_, 1, inputs_.back().argument.value, {factors, false});
  } else {
    PutConstant(device_, 1, {factors, false});
  }
  return factors;
}

void Workspace::Runner::Forward() {
  if (absorber_) {
    result_ = absorber_->result_;
    return;
  }
  BindInputs(/*features_only=*/false);
  FindMissingRows();
  if (const int per_row = node_.ids_per_row; per_row > 0) {
    result_.form = node_.shape.form;
    result_.sparse = {.rows = result_.rows,
                      .cols = node_.shape.width,
                      .num_entries = result_.rows * per_row,
                      .ids = ids_.Resize(result_.rows, per_row).data,
                      .entries_per_row = per_row};
    return node_.layer->Forward(*this);
  }
  result_.value = raw_.Resize(result_.rows, width_);
  gradient_.Clear(result_.rows, width_);
  logit_gradient_.Clear(result_.rows, width_);
  node_.layer->Forward(*this);
  if (config_.is_cost()) return Weigh();
  if (skips_padding_) RepeatIntoPadding(device_, result_.sequences, raw_.view());
  if (config_.spec->role == Role::kActivated) Activate();
}

void Workspace::Runner::Activate() {
  const Activation& activation = *config_.activation;
  const MatrixView raw = raw_.view();
  const bool keeps_raw = node_.keeps_logits || (activation.needs_x && needs_gradient_);
  activated_view_ = keeps_raw ? activated_.Resize(raw.rows, raw.cols) : raw;
  if (node_.column_bias || activation.name != "linear") {
    const float* bias = node_.column_bias ? parameter(node_.column_bias).data : nullptr;
    activation.forward({device_, bias, raw, activated_view_, result_.sequences});
  }
  result_.value = activated_view_;
  if (config_.drop_rate == 0 || (config_.inverted_dropout && !training())) return;
  Drop(activated_view_, final_.Resize(raw.rows, raw.cols));
  result_.value = final_.view();
}

// Legacy's convention: training zeroes without rescaling, and testing scales by the share kept.
// Inverted dropout scales in training instead.
void Workspace::Runner::Drop(ConstMatrixView in, MatrixView out) const {
  if (workspace_.plan_.dropout) {
    Dropout(device_, config_.drop_rate, random_key(), SubKey(0, config_.name), in, out,
            result_.numbers, config_.inverted_dropout ? 1 / (1 - config_.drop_rate) : 1);
  } else if (!config_.inverted_dropout) {
    PutScaled(device_, 1 - config_.drop_rate, in, {out, false});
  }
}

void Workspace::Runner::ZeroLeftOutRows(MatrixView rows) const {
  ZeroPadding(device_, result_.sequences, rows);
  ZeroMissing(device_, result_.missing, rows);
}

void Workspace::Runner::Weigh() {
  ZeroLeftOutRows(raw_.view());
  if (has_own_terms_) ZeroLeftOutRows(raw_terms_.view());
  terms_ = has_own_terms_ ? raw_terms_.view() : raw_.view();
  if (!config_.weighted && !has_factors_) return;
  const MatrixView factors = RowFactors();
  PutElementProduct(device_, factors, raw_.view(), {final_.Resize(result_.rows, 1), false});
  terms_ = result_.value = final_.view();
  if (!has_own_terms_) return;
  PutElementProduct(device_, factors, raw_terms_.view(),
                    {weighted_terms_.Resize(result_.rows, 1), false});
  terms_ = weighted_terms_.view();
}

void Workspace::Runner::Backward() {
  if (config_.in_objective()) {
    PutConstant(device_, config_.coeff, gradient_.Next());
    ZeroPadding(device_, result_.sequences, gradient_.Sum());
  }
  if (config_.spec->role == Role::kActivated) {
    if (!BackwardThroughActivation()) return;
  } else {
    if (gradient_.empty()) return;
    raw_gradient_ = gradient_.Sum();
    if (config_.is_cost()) ZeroMissing(device_, result_.missing, raw_gradient_);
    if (has_factors_) BackwardThroughWeight();
  }
  node_.layer->Backward(*this);
  for (int i = 0; skips_padding_ && i < static_cast<int>(inputs_.size()); ++i) {
    if (Gradient* gradient = input_gradient(i); gradient && !gradient->empty())
      ZeroPadding(device_, input(i).sequences, gradient->Sum());
  }
}

// Returns whether any gradient arrived.
bool Workspace::Runner::BackwardThroughActivation() {
  const bool has_logit_gradient = !logit_gradient_.empty();
  if (gradient_.empty() && !has_logit_gradient) return false;
  const auto clipped = [&](Gradient& gradient) {
    if (config_.error_clipping > 0 && workspace_.plan_.error_clipping) {
      ClampValues(device_, config_.error_clipping, gradient.Sum());
    }
    return gradient.Sum();
  };
  if (has_logit_gradient) raw_gradient_ = clipped(logit_gradient_);
  if (!gradient_.empty()) {
    const MatrixView arriving = clipped(gradient_);
    if (!has_logit_gradient) raw_gradient_ = arriving;
    if (config_.drop_rate > 0) Drop(arriving, arriving);
    if (config_.activation->name != "linear") {
      config_.activation->backward({device_,
                                    raw_.view(),
                                    activated_view_,
                                    arriving,
                                    {raw_gradient_, has_logit_gradient},
                                    result_.sequences});
    }
  }
  if (Gradient* bias = parameter_gradient(node_.column_bias)) {
    PutColumnSums(device_, raw_gradient_, bias->Next());
  }
  return true;
}

void Workspace::Runner::BackwardThroughWeight() {
  if (Gradient* weight = config_.weighted ? input_gradient(config_.num_layer_inputs()) : nullptr) {
    PutElementProduct(device_, raw_gradient_, has_own_terms_ ? raw_terms_.view() : raw_.view(),
                      weight->Next());
  }
  PutElementProduct(device_, raw_gradient_, factors_.view(), {raw_gradient_, false});
}

ConstMatrixView Workspace::Runner::parameter(ParameterId id) const {
  return id ? workspace_.weights_[id.index].view() : ConstMatrixView();
}

MatrixView Workspace::Runner::statistics(ParameterId id) {
  Weights* weights = workspace_.plan_.statistics;
  return weights ? (*weights)[id.index].view() : MatrixView();
}

void Workspace::Runner::Reject(const std::string& problem) const {
  Fail(workspace_.network_.graph().Blame(index_), problem);
}

MatrixView Workspace::Runner::ObjectiveTerms() {
  has_own_terms_ = true;
  return raw_terms_.Resize(result_.rows, 1);
}

Gradient* Workspace::Runner::input_gradient(int index) {
  Runner& producer = Producer(index);
  if (!producer.needs_gradient_) return nullptr;
  return node_.ports[index].logits ? &producer.logit_gradient_ : &producer.gradient_;
}

Gradient* Workspace::Runner::parameter_gradient(ParameterId id) {
  ParameterGradient* gradient = id ? workspace_.parameter_gradient(id.index) : nullptr;
  if (gradient == nullptr) return nullptr;
  CHECK(gradient->whole())
      << "a parameter that is read by rows takes its gradient through AddToRows";
  return gradient->whole();
}

void Workspace::Runner::AddToRows(ParameterId id, SparseView sparse, ConstMatrixView dense) {
  ParameterGradient* gradient = id ? workspace_.parameter_gradient(id.index) : nullptr;
  if (gradient) gradient->AddToRows(sparse, dense);
}

void* Workspace::Runner::ScratchBytes(int slot, int rows, size_t row_bytes) {
  while (static_cast<int>(scratch_.size()) <= slot) scratch_.emplace_back(device_);
  return scratch_[slot].Resize(rows, static_cast<int>(row_bytes)).data;
}

}  // namespace paddle_mini
