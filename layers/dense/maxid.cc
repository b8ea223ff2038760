#include "math/dense.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/layer.h"

namespace paddle_mini {
namespace {

class MaxId final : public Layer {
 public:
  explicit MaxId(LayerSetup& setup) {
    const int count = setup.options().Integer("beam_size"), width = setup.input(0).width;
    if (count < 1 || count > width) {
      setup.Reject("beam_size", Cat("beam_size is ", count, ", but needs to be from 1 to ", width,
                                    ", the width of its input."));
    }
    setup.SetOutputIds(width, count);
  }

  void Forward(LayerCall& call) const override {
    const View<int> ids = call.output_ids();
    TopK(call.device(), call.input(0).value, ids, call.Scratch(0, ids.rows, ids.cols));
  }

  void Backward(LayerCall& /*call*/) const override {}  // Ids have no gradient.
};

const RegisterLayer<MaxId> kMaxId({
    .type = "maxid",
    .doc = "The columns of each row's largest values, as ids. The best comes first, and the lowest "
           "wins a tie.",
    .inputs = {{"x", InputKind::kDense}},
    .options = {{"beam_size", OptionType::kInteger, "1", "How many ids a row."}},
    .example = R"pb(layers { name: "scores" type: "data" size: 5 }
                    layers { name: "best" type: "maxid" input: "scores" beam_size: 2 })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
