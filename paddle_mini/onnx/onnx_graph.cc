#include "paddle_mini/onnx/onnx_graph.h"

#include <algorithm>
#include <numeric>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

OnnxType ResultType(std::string_view op, OnnxType first, const std::vector<OnnxValue>& others) {
  if (op == "Where") return others[0].type;
  if (op == "Shape" || op == "TopK") return OnnxType::kInt64;
  const bool compares = op == "Equal" || op.starts_with("Less") || op.starts_with("Greater");
  return compares ? OnnxType::kBool : first;
}

}  // namespace

OnnxValue OnnxGraph::Add(Tensor tensor) {
  tensors_.push_back(std::move(tensor));
  return {this, static_cast<int>(tensors_.size()) - 1, tensors_.back().type};
}

OnnxValue OnnxGraph::Input(const std::string& name, OnnxType type, std::vector<Axis> axes) {
  if (name == "output" || std::ranges::count(tensors_, name, &Tensor::name) > 0)
    return Input(name + "_2", type, std::move(axes));
  return Add({.name = name, .type = type, .axes = std::move(axes), .is_input = true});
}

OnnxValue OnnxGraph::AddConstant(OnnxType type, std::span<const std::byte> bytes,
                                 const OnnxDims& dims) {
  Tensor tensor{Cat("/", scope_, "/constant_", tensors_.size()), type};
  for (const int64_t size : dims) tensor.axes.emplace_back(static_cast<int>(size));
  tensor.bytes.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return Add(std::move(tensor));
}

OnnxValue OnnxGraph::Constant(std::span<const float> values, const OnnxDims& dims) {
  return AddConstant(OnnxType::kFloat, std::as_bytes(values), dims);
}

OnnxValue OnnxGraph::Constant(OnnxType type, std::span<const double> values, const OnnxDims& dims) {
  const auto add_as = [&]<class T>(T /*example*/) {
    const std::vector<T> converted(values.begin(), values.end());
    return AddConstant(type, std::as_bytes(std::span(converted)), dims);
  };
  return type == OnnxType::kFloat   ? add_as(float{})
         : type == OnnxType::kInt64 ? add_as(int64_t{})
         : type == OnnxType::kBool  ? add_as(uint8_t{})
                                    : add_as(double{});
}

OnnxValue OnnxGraph::Op(const std::string& op, OnnxType type,
                        const std::vector<OnnxValue>& operands,
                        std::vector<OnnxAttribute> attributes) {
  Tensor tensor{.name = Cat("/", scope_, "/", op, "_", tensors_.size()),
                .type = type,
                .op = op,
                .attributes = std::move(attributes)};
  for (const OnnxValue& operand : operands) tensor.operands.push_back(operand.id);
  return Add(std::move(tensor));
}

OnnxValue OnnxValue::Op(const std::string& op, const std::vector<OnnxValue>& others,
                        std::vector<OnnxAttribute> attributes) const {
  std::vector<OnnxValue> operands = {*this};
  operands.insert(operands.end(), others.begin(), others.end());
  return graph->Op(op, ResultType(op, type, others), operands, std::move(attributes));
}

OnnxValue OnnxValue::Scalar(double value) const { return graph->Constant(type, {&value, 1}, {}); }

OnnxValue OnnxValue::Vector(const std::vector<double>& values) const {
  return graph->Constant(type, values, {std::ssize(values)});
}

OnnxValue OnnxValue::Integers(const OnnxDims& values) const {
  return graph->Constant(OnnxType::kInt64, std::vector<double>(values.begin(), values.end()),
                         {std::ssize(values)});
}

OnnxValue OnnxValue::Cast(OnnxType to) const {
  return to == type ? *this : graph->Op("Cast", to, {*this}, {{"to", static_cast<int>(to)}});
}

OnnxValue OnnxValue::Clip(double lowest, double highest) const {
  return Op("Clip", {Scalar(lowest), Scalar(highest)});
}

OnnxValue OnnxValue::InverseOrZero() const { return IsAbove(0).Where(Op("Reciprocal"), 0); }

OnnxValue OnnxValue::Sum(int axis, bool keeps_axis) const {
  return Op("ReduceSum", {Integers({axis})}, {{"keepdims", keeps_axis ? 1 : 0}});
}

OnnxValue OnnxValue::Columns(int64_t first, int64_t count) const {
  return Op("Slice", {Integers({first}), Integers({first + count}), Integers({-1})});
}

OnnxValue OnnxValue::PickColumns(const OnnxDims& columns) const {
  return Op("Gather", {Integers(columns)}, {{"axis", -1}});
}

OnnxValue OnnxValue::ShapeWithLastAxes(const OnnxDims& dims) const {
  return SideBySide({Op("Shape", {}, {{"end", -1}}), Integers(dims)});
}

OnnxValue OnnxValue::SplitColumns(const OnnxDims& dims) const {
  return Op("Reshape", {ShapeWithLastAxes(dims)});
}

OnnxValue UnitRows(OnnxValue x) { return x * (x * x).RowSums().Op("Sqrt").InverseOrZero(); }

OnnxValue SumOf(const std::vector<OnnxValue>& terms) {
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
}

OnnxValue SideBySide(const std::vector<OnnxValue>& parts) {
  if (parts.size() == 1) return parts[0];
  return parts[0].Op("Concat", {parts.begin() + 1, parts.end()}, {{"axis", -1}});
}

}  // namespace paddle_mini
