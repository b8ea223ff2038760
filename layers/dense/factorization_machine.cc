#include <cmath>

#include "layers/dense/linear.h"
#include "math/dense.h"
#include "math/launch.h"
#include "math/sparse.h"
#include "paddle_mini/base/text.h"

// With s = x V and n_i = ‖V_i‖², the output is (‖s‖² - Σ n_i x_i²) / 2 (Rendle, 2010).
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

struct PairsKernel {
  ConstMatrixView dense;  // Null for sparse rows, which do not need the norms either.
  ConstMatrixView norms;
  SparseView sparse;
  ConstMatrixView factors;
  ConstMatrixView sums;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    const auto squares = [&](const float* vector) {
      return lanes.Sum(sums.cols, [&](int f) { return vector[f] * vector[f]; });
    };
    float own = 0;
    if (dense) {
      own = lanes.Sum(dense.cols, [&](int i) { return norms(i) * dense(row, i) * dense(row, i); });
    } else {
      for (int entry = sparse.Begin(row); entry < sparse.End(row); ++entry) {
        const float x = sparse.Value(entry);
        if (sparse.ids[entry] >= 0) own += x * x * squares(factors.Row(sparse.ids[entry]));
      }
    }
    const float all = squares(sums.Row(row));
    lanes.Once([&] { out(row) = (all - own) / 2; });
  }
};

// For each entry, the gradient of its row of V: dy x (s - x V_i).
struct EntrySlopeKernel {
  SparseView sparse;
  ConstMatrixView factors;
  ConstMatrixView sums;
  ConstMatrixView dy;
  MatrixView out;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    for (int entry = sparse.Begin(row); entry < sparse.End(row); ++entry) {
      const float x = sparse.Value(entry);
      const float* own = factors.Row(Max(sparse.ids[entry], 0));
      lanes.For(out.cols,
                [&](int f) { out(entry, f) = dy(row) * x * (sums(row, f) - x * own[f]); });
    }
  }
};

// The derivatives of -Σ n_i x_i² / 2 for x, and for each n_i twice over.
struct OwnSlopeKernel {
  ConstMatrixView x;
  ConstMatrixView norms;
  ConstMatrixView dy;
  Gradient::Target dx;
  MatrixView by_norm;

  template <class Lanes>
  PM_HOST_DEVICE void operator()(int row, Lanes lanes) const {
    if (dx) lanes.For(x.cols, [&](int i) { dx.Put(row, i, -dy(row) * norms(i) * x(row, i)); });
    lanes.For(x.cols, [&](int i) { by_norm(row, i) = -dy(row) * x(row, i) * x(row, i); });
  }
};

class FactorizationMachine final : public Layer, public OnnxForm {
 public:
  explicit FactorizationMachine(LayerSetup& setup)
      : count_(setup.options().Integer("factor_size")) {
    if (count_ < 1) {
      setup.Reject("factor_size", Cat("factor_size is ", count_,
                                      ", but needs to be 1 or more. Try factor_size: 8."));
    }
    setup.SetOutputWidth(1);
    const Shape& x = setup.input(0);
    factors_ =
        setup.Weight(0, {x.width, count_, 1 / std::sqrt(static_cast<float>(x.width)), ReadsOf(x)});
  }

  void Forward(LayerCall& call) const override {
    const Argument& x = call.input(0);
    const ConstMatrixView factors = call.parameter(factors_);
    const MatrixView sums = call.Scratch(kSums, x.rows, count_);
    MatrixView norms;
    if (x.form == Form::kDense) {
      norms = call.Scratch(kNorms, factors.rows, 1);
      RowDots(call.device(), 1, factors, factors, norms);
      call.device().Multiply({.a = x.value, .b = factors, .c = sums});
    } else {
      PutProduct(call.device(), x.sparse, factors, {sums, false});
    }
    const int64_t work = x.value.size() + int64_t{x.sparse.num_entries} * count_;
    ForEachRow(call.device(), x.rows, work / std::max(x.rows, 1),
               PairsKernel{x.value, norms, x.sparse, factors, sums, call.output()});
  }

  void Backward(LayerCall& call) const override {
    call.input(0).form == Form::kDense ? BackwardDense(call) : BackwardSparse(call);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxRows x = call.rows(0);
    const OnnxRows squares{x.values ? x.values * x.values : x.values, x.ids};
    const OnnxValue factors = call.Table(0, factors_), sums = x.Times(factors);
    return (sums * sums - squares.Times(factors * factors)).RowSums() * 0.5;
  }

 private:
  enum Slot { kSums, kNorms, kSlopes, kByNorm, kNormSlopes };

  void BackwardSparse(LayerCall& call) const {
    const SparseView x = call.input(0).sparse;
    const MatrixView slopes = call.Scratch(kSlopes, x.num_entries, count_);
    ForEachRow(call.device(), x.rows, slopes.size() / std::max(x.rows, 1),
               EntrySlopeKernel{x, call.parameter(factors_), call.Scratch(kSums, x.rows, count_),
                                call.output_gradient(), slopes});
    call.AddToRows(factors_, {x.num_entries, x.cols, x.num_entries, x.ids}, slopes);
  }

  void BackwardDense(LayerCall& call) const {
    Device& device = call.device();
    const ConstMatrixView x = call.input(0).value, factors = call.parameter(factors_);
    const ConstMatrixView dy = call.output_gradient();
    const MatrixView ds = call.Scratch(kSlopes, x.rows, count_);
    const MatrixView by_norm = call.Scratch(kByNorm, x.rows, x.cols);
    PutScaledRows(device, dy, call.Scratch(kSums, x.rows, count_), {ds, false});
    const Gradient::Target dx = NextOrNone(call.input_gradient(0));
    ForEachRow(device, x.rows, 2 * int64_t{x.cols},
               OwnSlopeKernel{x, call.Scratch(kNorms, x.cols, 1), dy, dx, by_norm});
    if (dx)
      device.Multiply({.a = ds, .b = factors, .c = dx.view, .transpose_b = true, .add = true});
    if (const auto dv = NextOrNone(call.parameter_gradient(factors_))) {
      const MatrixView column = call.Scratch(kNormSlopes, x.cols, 1);
      PutColumnSums(device, by_norm, {{column.data, 1, x.cols}, false});
      PutScaledRows(device, column, factors, dv);
      device.Multiply({.a = x, .b = ds, .c = dv.view, .transpose_a = true, .add = true});
    }
  }

  int count_;
  ParameterId factors_;
};

const RegisterLayer<FactorizationMachine> kFactorizationMachine({
    .type = "factorization_machine",
    .doc = "The interactions of all pairs of features. Σ (V_i·V_j) x_i x_j over i < j, with V of "
           "shape [width of x, factor_size]. It has no linear term and no bias: add an fc for "
           "those. For sparse rows the time is proportional to the number of entries, and V is "
           "updated as an fc's weight is.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{.name = "x", .kind = InputKind::kFeatures, .has_parameter = true}},
    .options = {{"factor_size", OptionType::kInteger, "8",
                 "The number of latent factors per feature."}},
    .example = R"pb(layers { name: "x" type: "data" size: 5 }
                    layers { name: "ids" type: "data" size: 9 options { key: "form" value: "sparse" } }
                    layers { name: "a" type: "factorization_machine" input: "x" factor_size: 3 }
                    layers { name: "b" type: "factorization_machine" input: "ids" factor_size: 3 }
                    layers { name: "score" type: "addto" input: ["a", "b"] })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
