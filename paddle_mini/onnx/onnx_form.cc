#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

OnnxValue OnnxRows::Times(OnnxValue table) const {
  if (!ids) return values.Op("MatMul", {table});
  const OnnxValue picked = table.Op("Gather", {ids});
  return values ? (picked * values.Unsqueeze({-1})).Sum(-2, /*keeps_axis=*/false) : picked;
}

OnnxValue OnnxRows::Dense(int width) const {
  if (!ids) return values;
  const OnnxValue zeros = values.Scalar(0).Op("Expand", {ids.ShapeWithLastAxes({width})});
  return zeros.Op("ScatterElements", {ids, values}, {{"axis", -1}, {"reduction", "add"}});
}

OnnxValue OnnxSteps::Count() const { return mask.Cast(OnnxType::kFloat).RowSums(); }

OnnxValue OnnxSteps::Places() const {
  const OnnxValue shape = mask.Op("Shape");
  return shape.Scalar(0).Op("Range", {shape.Op("Gather", {shape.Scalar(1)}), shape.Scalar(1)});
}

OnnxValue OnnxSteps::FillPadding(OnnxValue rows, double value) const {
  return mask.Unsqueeze({-1}).Where(rows, value);
}

OnnxValue OnnxSteps::FirstStep(OnnxValue rows) const {
  const OnnxValue places = Places();
  const OnnxSteps first{mask.Op("And", {places.Op("Equal", {places.Scalar(0)})})};
  return first.FillPadding(rows, 0).Sum(1, /*keeps_axis=*/false);
}

OnnxValue OnnxSteps::LastStep(OnnxValue rows) const {
  const OnnxSteps last{Places().Op("Equal", {Count().Cast(OnnxType::kInt64) - 1})};
  return last.FillPadding(rows, 0).Sum(1, /*keeps_axis=*/false);
}

std::vector<OnnxValue> OnnxCall::inputs() {
  std::vector<OnnxValue> all(num_inputs());
  for (int i = 0; i < num_inputs(); ++i) all[i] = input(i);
  return all;
}

OnnxValue OnnxCall::AsOutputRows(OnnxValue result) {
  return result.Op("Reshape", {input(0).ShapeWithLastAxes({output_width()})});
}

}  // namespace paddle_mini
