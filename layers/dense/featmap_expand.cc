#include "math/repeats.h"
#include "paddle_mini/base/text.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class FeatmapExpand final : public Layer, public OnnxForm {
 public:
  explicit FeatmapExpand(LayerSetup& setup)
      : repeat_(setup.options().Text("user_arg") == "as_col_vec" ? Repeat::kEachValue
                                                                 : Repeat::kWholeRow) {
    const int width = setup.input(0).width, most = (1 << 30) / width;
    const int copies = setup.options().Integer("num_filters");
    if (copies < 1 || copies > most) {
      setup.Reject("num_filters", Cat("num_filters is ", copies, ", but needs to be from 1 to ",
                                      most, ". Set it to the number of copies."));
    }
    setup.SetOutputWidth(width * copies);
  }

  void Forward(LayerCall& call) const override {
    PutRepeats(call.device(), repeat_, call.input(0).value, {call.output(), false});
  }

  void Backward(LayerCall& call) const override {
    if (const auto dx = NextOrNone(call.input_gradient(0)))
      PutRepeatSums(call.device(), repeat_, call.output_gradient(), dx);
  }

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const int width = call.input_width(0), copies = call.output_width() / width;
    OnnxDims columns(call.output_width());
    for (int i = 0; i < call.output_width(); ++i)
      columns[i] = repeat_ == Repeat::kEachValue ? i / copies : i % width;
    return call.input(0).PickColumns(columns);
  }

 private:
  Repeat repeat_;
};

const RegisterLayer<FeatmapExpand> kFeatmapExpand({
    .type = "featmap_expand",
    .doc = "Its input, repeated along the columns.",
    .role = LayerSpec::Role::kActivated,
    .inputs = {{"x", InputKind::kDense}},
    .options = {{"num_filters", OptionType::kInteger, "0", "The number of copies. Required."},
                {"user_arg",
                 OptionType::kText,
                 "as_row_vec",
                 "Whether a b c becomes a b c a b c, or a a b b c c.",
                 {"as_row_vec", "as_col_vec"}}},
    .example = R"pb(layers { name: "x" type: "data" size: 3 }
                    layers { name: "y" type: "featmap_expand" input: "x" num_filters: 2 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
