#include "layers/dense/column_parameter.h"

#include "math/dense.h"
#include "math/repeats.h"

namespace paddle_mini {

ConstMatrixView ColumnParameter::Spread(LayerCall& call, int rows, int cols) const {
  const MatrixView row = call.Scratch(0, 1, cols);
  PutRepeats(call.device(), Repeat::kEachValue, call.parameter(id_), {row, false});
  return {row.data, rows, cols, /*stride=*/0};
}

OnnxValue ColumnParameter::Spread(OnnxCall& call, int cols) const {
  const OnnxValue column = call.parameter(id_).Transpose({1, 0});
  const OnnxValue copies = column.Integers({cols}) / column.Op("Shape", {}, {{"end", 1}});
  return column.Op("Tile", {SideBySide({column.Integers({1}), copies})}).Reshape({cols});
}

void ColumnParameter::BackwardAsTerm(LayerCall& call, ConstMatrixView dy) const {
  const Gradient::Target gradient = NextOrNone(call.parameter_gradient(id_));
  if (!gradient) return;
  const MatrixView sums = call.Scratch(0, 1, dy.cols);
  PutColumnSums(call.device(), dy, {sums, false});
  PutRepeatSums(call.device(), Repeat::kEachValue, sums, gradient);
}

void ColumnParameter::BackwardAsFactor(LayerCall& call, ConstMatrixView x,
                                       ConstMatrixView dy) const {
  if (!call.parameter_gradient(id_)) return;
  const MatrixView products = call.Scratch(1, x.rows, x.cols);
  PutElementProduct(call.device(), x, dy, {products, false});
  BackwardAsTerm(call, products);
}

}  // namespace paddle_mini
