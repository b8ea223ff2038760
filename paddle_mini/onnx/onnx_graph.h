#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

// A graph of ONNX operators while it is being built. model/onnx/ writes it to a file.

namespace paddle_mini {

constexpr int kOnnxOpset = 17;

// The numbers are those of ONNX's TensorProto.DataType.
enum class OnnxType { kFloat = 1, kInt64 = 7, kBool = 9, kDouble = 11 };

using OnnxDims = std::vector<int64_t>;

struct OnnxAttribute {
  std::string name;
  std::variant<int, float, OnnxDims, std::string> value;
};

class OnnxGraph;

// A tensor in a graph. Each function adds operators, and returns their result.
struct OnnxValue {
  OnnxGraph* graph = nullptr;
  int id = -1;
  OnnxType type = OnnxType::kFloat;

  explicit operator bool() const { return graph != nullptr; }

  // Any operator, with this as its first input.
  OnnxValue Op(const std::string& op, const std::vector<OnnxValue>& others = {},
               std::vector<OnnxAttribute> attributes = {}) const;

  // Constants of this tensor's type, and one of integers.
  OnnxValue Scalar(double value) const;
  OnnxValue Vector(const std::vector<double>& values) const;
  OnnxValue Integers(const OnnxDims& values) const;

  OnnxValue Cast(OnnxType to) const;
  OnnxValue Clip(double lowest, double highest) const;
  OnnxValue InverseOrZero() const;  // For values that are not negative.
  OnnxValue Sum(int axis, bool keeps_axis) const;
  OnnxValue RowSums() const { return Sum(-1, /*keeps_axis=*/true); }
  OnnxValue Unsqueeze(const OnnxDims& axes) const { return Op("Unsqueeze", {Integers(axes)}); }
  OnnxValue Reshape(const OnnxDims& dims) const { return Op("Reshape", {Integers(dims)}); }
  OnnxValue Transpose(const OnnxDims& order) const {
    return Op("Transpose", {}, {{"perm", order}});
  }

  // These work on the last axis, so they suit both [batch, width] and [batch, steps, width].
  OnnxValue Columns(int64_t first, int64_t count) const;
  OnnxValue PickColumns(const OnnxDims& columns) const;
  OnnxValue ShapeWithLastAxes(const OnnxDims& dims) const;
  OnnxValue SplitColumns(const OnnxDims& dims) const;

  // For booleans.
  OnnxValue Where(OnnxValue yes, OnnxValue no) const { return Op("Where", {yes, no}); }
  OnnxValue Where(OnnxValue yes, double no) const { return Where(yes, yes.Scalar(no)); }

  // These broadcast as NumPy's do.
  OnnxValue operator+(OnnxValue b) const { return Op("Add", {b}); }
  OnnxValue operator-(OnnxValue b) const { return Op("Sub", {b}); }
  OnnxValue operator*(OnnxValue b) const { return Op("Mul", {b}); }
  OnnxValue operator/(OnnxValue b) const { return Op("Div", {b}); }
  OnnxValue operator+(double b) const { return b == 0 ? *this : *this + Scalar(b); }
  OnnxValue operator-(double b) const { return *this + -b; }
  OnnxValue operator*(double b) const { return b == 1 ? *this : *this * Scalar(b); }
  OnnxValue operator/(double b) const { return *this / Scalar(b); }
  OnnxValue IsAbove(double b) const { return Op("Greater", {Scalar(b)}); }
};

OnnxValue SumOf(const std::vector<OnnxValue>& terms);
OnnxValue SideBySide(const std::vector<OnnxValue>& parts);
// Each row at length 1. A row of zeros stays so.
OnnxValue UnitRows(OnnxValue x);

class OnnxGraph {
 public:
  // An axis has a size, or a name if any size will do.
  using Axis = std::variant<int, std::string>;

  // An input, a constant, or the result of an operator.
  struct Tensor {
    std::string name;
    OnnxType type;
    std::vector<Axis> axes = {};  // Of an input or a constant.
    bool is_input = false;
    std::string bytes = {};  // Of a constant.
    std::string op = {};
    std::vector<int> operands = {};
    std::vector<OnnxAttribute> attributes = {};
  };

  // Each comes after its operands.
  const std::vector<Tensor>& tensors() const { return tensors_; }

  // Later tensors are named after it, so that a viewer shows which layer they belong to.
  void SetScope(std::string name) { scope_ = std::move(name); }

  OnnxValue Input(const std::string& name, OnnxType type, std::vector<Axis> axes);
  OnnxValue Constant(std::span<const float> values, const OnnxDims& dims);
  OnnxValue Constant(OnnxType type, std::span<const double> values, const OnnxDims& dims);
  // The result of TopK is its indices.
  OnnxValue Op(const std::string& op, OnnxType type, const std::vector<OnnxValue>& operands,
               std::vector<OnnxAttribute> attributes);

 private:
  OnnxValue Add(Tensor tensor);
  OnnxValue AddConstant(OnnxType type, std::span<const std::byte> bytes, const OnnxDims& dims);

  std::vector<Tensor> tensors_;
  std::string scope_;
};

}  // namespace paddle_mini
