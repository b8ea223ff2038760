#include "paddle_mini/layer.h"

namespace paddle_mini {
namespace {

// The workspace hands a data layer's rows straight to its consumers, so there is no code to run.
const RegisterLayer<void> kData({
    .type = "data",
    .doc =
        "Rows from outside: dense, sparse or ids. `size` is their width or, for ids, the number "
        "of classes; leave it out to take the training data's. `height` and `width` make each row "
        "an image, laid out as [channel][y][x].",
    .role = LayerSpec::Role::kData,
    .options = {{"form",
                 OptionType::kText,
                 "auto",
                 "How rows are held. `auto` goes by the data, and by what the layer feeds.",
                 {"auto", "dense", "sparse", "ids"}}},
    .example = R"pb(layers { name: "x" type: "data" size: 3 }
                    layers { name: "y" type: "fc" input: "x" size: 2 })pb",
});

}  // namespace
}  // namespace paddle_mini
