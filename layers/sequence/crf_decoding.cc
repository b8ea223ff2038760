#include "layers/sequence/chain.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct MismatchKernel {
  View<const int> found;
  const int* labels;
  MatrixView out;

  PM_HOST_DEVICE void operator()(int row, int /*col*/) const {
    out(row) = found(row) == labels[row] ? 0 : 1;
  }
};

class CrfDecoding final : public ChainLayer {
 public:
  explicit CrfDecoding(LayerSetup& setup) : ChainLayer(setup), has_label_(setup.num_inputs() > 1) {
    setup.AcceptSize(tags());
    has_label_ ? setup.SetOutputWidth(1) : setup.SetOutputIds(tags(), 1);
  }

  void Forward(LayerCall& call) const override {
    if (!has_label_) return Decode(call, call.output_ids());
    const View<int> found = call.Scratch<int>(kFreeSlot, call.output().rows, 1);
    Decode(call, found);
    ForEachElement(call.device(), found.rows, 1,
                   MismatchKernel{found, call.input(1).sparse.ids, call.output()});
  }

  void Backward(LayerCall& /*call*/) const override {}  // A choice has no gradient.

  // The padding's ids would be left unwritten, and a later layer may look them up.
  BatchPadding accepted_batch_padding() const override { return BatchPadding::kNone; }

 private:
  bool has_label_;
};

const RegisterLayer<CrfDecoding> kCrfDecoding({
    .type = "crf_decoding",
    .doc =
        "The best tags for each sequence under a `crf`, by Viterbi's algorithm. Give both layers "
        "one `parameter`. The lowest tag wins a tie. It outputs ids or, given a label, 1 on each "
        "row where they differ and 0 elsewhere; `predict` prints the tags either way.",
    .inputs =
        {{.name = "scores", .kind = InputKind::kDense, .has_parameter = true, .sequence = true},
         {.name = "label",
          .kind = InputKind::kClassLabel,
          .as_wide_as = "scores",
          .keeps_unknown_ids = true,
          .optional = true,
          .skips_missing = true}},
    .example = R"pb(layers { name: "scores" type: "data" size: 3 }
                    layers { name: "tags" type: "crf_decoding" input: "scores" })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
