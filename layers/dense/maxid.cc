#include "math/dense.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/onnx_form.h"

namespace paddle_mini {
namespace {

class MaxId final : public Layer, public OnnxForm {
 public:
  explicit MaxId(LayerSetup& setup) : count_(setup.options().Integer("beam_size")) {
    const int width = setup.input(0).width;
    if (count_ < 1 || count_ > width) {
      setup.Reject("beam_size", Cat("beam_size is ", count_, ", but needs to be from 1 to ", width,
                                    ", the width of its input."));
    }
    setup.SetOutputIds(width, count_);
  }

  void Forward(LayerCall& call) const override {
    const View<int> ids = call.output_ids();
    TopK(call.device(), call.input(0).value, ids, call.Scratch(0, ids.rows, ids.cols));
  }

  void Backward(LayerCall& /*call*/) const override {}  // Ids have no gradient.

  OnnxValue ToOnnx(OnnxCall& call) const override {
    const OnnxValue x = call.input(0);
    return x.Op("TopK", {x.Integers({count_})});
  }

 private:
  int count_;
};

const RegisterLayer<MaxId> kMaxId({
    .type = "maxid",
    .doc = "The columns of each row's largest values, as ids. The best comes first, and the lowest "
           "wins a tie.",
    .inputs = {{"x", InputKind::kDense}},
    .options = {{"beam_size", OptionType::kInteger, "1", "The number of ids per row."}},
    .example = R"pb(layers { name: "scores" type: "data" size: 5 }
                    layers { name: "best" type: "maxid" input: "scores" beam_size: 2 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
