#include "layers/dense/projected_layer.h"

#include <algorithm>

#include "math/dense.h"
#include "paddle_mini/base/error.h"
#include "proto/model_config.pb.h"

namespace paddle_mini {
namespace {

const InputSpec kOperand{"operand", InputKind::kDense};

bool IsOperand(const LayerConfig& config, int input) {
  return std::ranges::any_of(config.operator_confs(), [&](const OperatorConfig& term) {
    return std::ranges::count(term.input_indices(), input) > 0;
  });
}

int CountProjected(const LayerConfig& config, int inputs) {
  int count = 0;
  for (int i = 0; i < inputs; ++i) count += IsOperand(config, i) ? 0 : 1;
  return count;
}

}  // namespace

const ProjectionConfig* ProjectedLayer::ProjectionAt(const LayerConfig& config, int input) {
  const bool has_own = input < config.inputs_size() && config.inputs(input).has_proj_conf();
  if (has_own && config.projection_size() > 0)
    Fail("it has both proj_conf and the short form's projection. Use one of them.");
  if (has_own) return &config.inputs(input).proj_conf();
  if (IsOperand(config, input)) return nullptr;
  const int needed = CountProjected(config, config.input_size() + config.inputs_size());
  if (config.projection_size() != needed) {
    Fail("it lists ", Count(config.projection_size(), "projection"), ", but needs ", needed,
         ": one for each input that no operator takes, as in projection { type: \"fc\" }.");
  }
  return &config.projection(CountProjected(config, input));
}

const InputSpec* ProjectedLayer::InputAt(const LayerConfig& config, int input) {
  const ProjectionConfig* projection = ProjectionAt(config, input);
  if (projection && IsOperand(config, input))
    Fail("an operator takes this input, so it cannot have a proj_conf. List the layer again.");
  if (config.projection_size() > 0 &&
      CountProjected(config, config.input_size() + config.inputs_size()) == 0)
    Fail("operators take all its inputs, so no projection has one. Add an input for each.");
  return projection ? &InputOf(*projection) : &kOperand;
}

std::vector<OptionSpec> ProjectedLayer::BiasOptions() {
  return {{"shared_biases", OptionType::kFlag, "false",
           "Each value of the bias covers a run of neighbouring columns."},
          {"bias_size", OptionType::kInteger, "0",
           "The number of values in the bias. 0 means one per column."}};
}

void ProjectedLayer::SetWidth(LayerSetup& setup, int width) {
  setup.SetOutputWidth(width);
  const int count = setup.options().Integer("bias_size");
  if (count == 0 || count == width) return;
  if (count < 0 || width % count != 0 || !setup.options().Flag("shared_biases")) {
    setup.Reject("bias_size", Cat("bias_size is ", count, ", but needs to be the width, ", width,
                                  ", or with shared_biases to divide it."));
  }
  shared_bias_ = ColumnParameter(setup.Bias({.rows = 1, .cols = count, .initial_std = 0}));
}

void ProjectedLayer::AddBias(LayerCall& call) const {
  const MatrixView out = call.output();
  if (shared_bias_)
    PutScaled(call.device(), 1, shared_bias_.Spread(call, out.rows, out.cols), {out, true});
}

void ProjectedLayer::BackwardBias(LayerCall& call) const {
  shared_bias_.BackwardAsTerm(call, call.output_gradient());
}

OnnxValue ProjectedLayer::WithBias(OnnxCall& call, OnnxValue out) const {
  return shared_bias_ ? out + shared_bias_.Spread(call, call.output_width()) : out;
}

}  // namespace paddle_mini
