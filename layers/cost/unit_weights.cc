#include "layers/cost/unit_weights.h"

#include "math/dense.h"
#include "math/sparse.h"

namespace paddle_mini {

UnitWeights::UnitWeights(LayerSetup& setup, int units) {
  constexpr auto kPicked = ParameterShape::Reads::kFewRows;
  for (int i = 0; i < setup.num_inputs() - 1; ++i)
    weights_.push_back(setup.Weight(i, {units, setup.input(i).width, 0, kPicked}));
  bias_ = setup.Bias({units, 1, 0, kPicked});
}

void UnitWeights::AddProducts(LayerCall& call, SparseView picked, float* logits) const {
  for (int i = 0; i < num_features(); ++i)
    AddSampledProduct(call.device(), picked, call.input(i).value, weight(call, i), logits);
}

void UnitWeights::AllProducts(LayerCall& call, MatrixView logits) const {
  for (int i = 0; i < num_features(); ++i) {
    call.device().Multiply({.a = call.input(i).value,
                            .b = weight(call, i),
                            .c = logits,
                            .transpose_b = true,
                            .add = i > 0});
  }
}

OnnxValue UnitWeights::AllLogits(OnnxCall& call) const {
  std::vector<OnnxValue> terms(num_features());
  for (int i = 0; i < num_features(); ++i)
    terms[i] = call.input(i).Op("MatMul", {call.parameter(weights_[i]).Transpose({1, 0})});
  if (bias_) terms.push_back(call.parameter(bias_).Reshape({-1}));
  return SumOf(terms);
}

void UnitWeights::Backward(LayerCall& call, SparseView slopes, int slot) const {
  for (int i = 0; i < num_features(); ++i) {
    if (const Gradient::Target dx = NextOrNone(call.input_gradient(i)))
      PutProduct(call.device(), slopes, weight(call, i), dx);
    call.AddToRows(weights_[i], slopes, call.input(i).value);
  }
  if (!bias_) return;
  const MatrixView one = call.Scratch(slot, 1, 1);
  PutConstant(call.device(), 1, {one, false});
  call.AddToRows(bias_, slopes, {one.data, slopes.rows, 1, /*stride=*/0});
}

int NumClasses(LayerSetup& setup) {
  const int declared = setup.options().Integer("num_classes");
  const int classes = declared != 0 ? declared : setup.input(setup.num_inputs() - 1).width;
  if (classes < 2 || classes > 1 << 30) {
    setup.Reject("num_classes",
                 "it needs from 2 to 2^30 classes. Set num_classes, or the label's size.");
  }
  return classes;
}

OptionSpec NumClassesOption() {
  return {"num_classes", OptionType::kInteger, "0",
          "The number of classes. 0 uses the label's size."};
}

}  // namespace paddle_mini
