#include "math/dense.h"
#include "math/launch.h"
#include "math/sparse.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

struct BagPoolKernel {
  bool by_root;
  SparseView bags;
  MatrixView factors;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const int first = bags.Begin(row);
    const float total = lanes.Sum(bags.End(row) - first, [&](int i) {
      const float value = bags.Value(first + i);
      return by_root ? value * value : Abs(value);
    });
    const float factor = total > 0 ? 1 / (by_root ? Sqrt(total) : total) : 0;
    lanes.Once([&] { factors(row) = factor; });
    lanes.For(out.cols, [&](int col) { out(row, col) *= factor; });
  }
};

class Embedding final : public Layer, public OnnxForm {
 public:
  explicit Embedding(LayerSetup& setup)
      : pools_(setup.input(0).form == Form::kSparse && setup.options().Text("pool") != "sum"),
        by_root_(setup.options().Text("pool") == "sqrtn") {
    if (setup.input(0).form == Form::kDense) {
      setup.RejectInput(0, "ids or sparse rows", "Use an fc for dense rows.");
    }
    const int size = setup.RequiredSize();
    setup.SetOutputWidth(size);
    table_ = setup.Weight(
        0, {setup.input(0).width, size, 0.1f, ParameterShape::Reads::kFewRows, /*uniform=*/true});
  }

  void Forward(LayerCall& call) const override {
    const SparseView bags = call.input(0).sparse;
    const MatrixView out = call.output();
    PutProduct(call.device(), bags, call.parameter(table_), {out, false});
    if (pools_)
      ForEachLongRow(call.device(), out.rows, out.cols, out.cols,
                     BagPoolKernel{by_root_, bags, call.Scratch(0, out.rows, 1), out});
  }

  void Backward(LayerCall& call) const override {
    ConstMatrixView arriving = call.output_gradient();
    if (pools_) {
      const MatrixView scaled = call.Scratch(1, arriving.rows, arriving.cols);
      PutScaledRows(call.device(), call.Scratch(0, arriving.rows, 1), arriving, {scaled, false});
      arriving = scaled;
    }
    call.AddToRows(table_, call.input(0).sparse, arriving);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxRows bags = call.rows(0);
    const OnnxValue sums = bags.Times(call.Table(0, table_)), weights = bags.values;
    if (!pools_) return sums;
    return sums *
           (by_root_ ? (weights * weights).RowSums().Op("Sqrt") : weights.Op("Abs").RowSums())
               .InverseOrZero();
  }

 private:
  bool pools_;
  bool by_root_;
  ParameterId table_;
};

const RegisterLayer<Embedding> kEmbedding({
    .type = "embedding",
    .doc =
        "A learned vector for each id, or a pooled bag of them. The table has shape [ids, size] "
        "and starts uniform on ±0.1. A sparse row's values weight its vectors. An empty bag, or an "
        "id that training never saw, gives zeros. Only the rows that a batch reads are updated.",
    .role = LayerSpec::Role::kActivated,
    .inputs =
        {{.name = "ids", .kind = InputKind::kFeatures, .has_parameter = true, .looks_up = true}},
    .options = {{"pool",
                 OptionType::kText,
                 "mean",
                 "Divides a bag's sum by the sum of its weights' absolute values, by the square "
                 "root of the sum of their squares, or not at all.",
                 {"mean", "sqrtn", "sum"}}},
    .example = R"pb(layers { name: "words" type: "data" size: 9 options { key: "form" value: "sparse" } }
                    layers { name: "text" type: "embedding" input: "words" size: 4 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
