#include "layers/sequence/added_embedding.h"
#include "math/launch.h"

namespace paddle_mini {
namespace {

struct PositionKernel {
  Sequences sequences;
  int last;
  int* positions;

  PM_HOST_DEVICE void operator()(int row, int /*col*/) const {
    positions[row] = Min(row - sequences.starts[sequences.Holding(row)], last);
  }
};

class PositionEmbedding final : public AddedEmbedding {
 public:
  explicit PositionEmbedding(LayerSetup& setup) : AddedEmbedding(setup, "positions") {}

 private:
  SparseView Picks(LayerCall& call) const override {
    const Argument& x = call.input(0);
    int* positions = call.Scratch<int>(0, x.rows, 1).data;
    ForEachElement(call.device(), x.rows, 1,
                   PositionKernel{x.sequences, table_rows() - 1, positions});
    return {x.rows, table_rows(), x.rows, positions};
  }

  OnnxValue Added(OnnxCall& call, ParameterId table) const override {
    return call.parameter(table).Op("Gather", {call.steps().Places().Clip(0, table_rows() - 1)});
  }
};

const RegisterLayer<PositionEmbedding> kPositionEmbedding({
    .type = "position_embedding",
    .doc = "Adds a learned vector for each step's position in its sequence. The table starts "
           "normal with standard deviation 0.02. Steps beyond it share its last row.",
    .inputs = {{.name = "x", .kind = InputKind::kDense, .has_parameter = true, .sequence = true}},
    .options = {{"positions", OptionType::kInteger, "512",
                 "The number of rows in the embedding table."}},
    .example = R"pb(layers { name: "steps" type: "data" size: 3 }
                    layers { name: "placed" type: "position_embedding" input: "steps" options { key: "positions" value: "5" } })pb",
    .independent_samples = true,
});

}  // namespace
}  // namespace paddle_mini
