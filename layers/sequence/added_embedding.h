#pragma once

#include "math/dense.h"
#include "math/sparse.h"
#include "paddle_mini/base/text.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {

// A layer that adds a row of a small table to each row of its first input.
class AddedEmbedding : public Layer, public OnnxForm {
 public:
  void Forward(LayerCall& call) const final {
    PutScaled(call.device(), 1, call.input(0).value, {call.output(), false});
    PutProduct(call.device(), Picks(call), call.parameter(table_), {call.output(), true});
  }

  void Backward(LayerCall& call) const final {
    if (const auto dx = NextOrNone(call.input_gradient(0)))
      PutScaled(call.device(), 1, call.output_gradient(), dx);
    call.AddToRows(table_, Picks(call), call.output_gradient());
  }

  OnnxValue ToOnnx(OnnxCall& call) const final { return call.input(0) + Added(call, table_); }

 protected:
  // The table has as many rows as the `option` says.
  AddedEmbedding(LayerSetup& setup, const std::string& option)
      : rows_(setup.options().Integer(option)) {
    if (rows_ < 1)
      setup.Reject("options", Cat(option, " is ", rows_, ", but needs to be 1 or more."));
    setup.SetOutputWidth(setup.input(0).width);
    table_ =
        setup.Weight(0, {rows_, setup.input(0).width, 0.02f, ParameterShape::Reads::kManyRows});
  }

  int table_rows() const { return rows_; }

 private:
  // One id for each row.
  virtual SparseView Picks(LayerCall& call) const = 0;
  virtual OnnxValue Added(OnnxCall& call, ParameterId table) const = 0;

  int rows_;
  ParameterId table_;
};

}  // namespace paddle_mini
