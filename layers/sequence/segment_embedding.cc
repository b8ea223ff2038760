#include "layers/sequence/added_embedding.h"

namespace paddle_mini {
namespace {

class SegmentEmbedding final : public AddedEmbedding {
 public:
  explicit SegmentEmbedding(LayerSetup& setup)
      : AddedEmbedding(setup, "segments"), has_ids_(setup.num_inputs() > 1) {
    if (has_ids_ && setup.input(1).form != Form::kIds)
      setup.RejectInput(1, "ids", "Give that layer the encoder \"wordpiece_segments\".");
  }

 private:
  SparseView Picks(LayerCall& call) const override {
    if (has_ids_) return call.input(1).sparse;
    const int rows = call.input(0).rows;
    int* zeros = call.Scratch<int>(0, rows, 1).data;
    call.device().FillBytes(zeros, 0, rows * sizeof(int));
    return {rows, table_rows(), rows, zeros};
  }

  OnnxValue Added(OnnxCall& call, ParameterId table) const override {
    if (has_ids_) return call.rows(1).Times(call.Table(1, table));
    const OnnxValue rows = call.parameter(table);
    return rows.Op("Gather", {rows.Integers({0})});
  }

  bool has_ids_;
};

const RegisterLayer<SegmentEmbedding> kSegmentEmbedding({
    .type = "segment_embedding",
    .doc =
        "Adds a learned vector that says which text of a pair each step is from. The table starts "
        "normal with standard deviation 0.02. With no ids, every step is from the first text.",
    .inputs = {{.name = "x", .kind = InputKind::kDense, .has_parameter = true},
               {.name = "ids",
                .kind = InputKind::kFeatures,
                .as_wide_as = "segments",
                .optional = true,
                .looks_up = true}},
    .options = {{"segments", OptionType::kInteger, "2",
                 "The number of rows in the embedding table."}},
    .example = R"pb(layers { name: "steps" type: "data" size: 3 }
                    layers { name: "halves" type: "data" }
                    layers { name: "pair" type: "segment_embedding" input: ["steps", "halves"] }
                    layers { name: "single" type: "segment_embedding" input: "pair" })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
