#include "paddle_mini/layer.h"

namespace paddle_mini {
namespace {

// The workspace hands a data layer's rows straight to its consumers, so there is no code to run.
const RegisterLayer<void> kData({
    .type = "data",
    .doc = "An input of the network: dense rows, sparse rows or ids. `size` is their width or, for "
           "ids, the number of classes; leave it out to infer it from the training data. `height` "
           "and `width` make each row an image, laid out as [channel][y][x].",
    .role = LayerSpec::Role::kData,
    .options = {{"form",
                 OptionType::kText,
                 "auto",
                 "How rows are stored. `auto` chooses from the data and from the layers that read "
                 "this one.",
                 {"auto", "dense", "sparse", "ids"}}},
    .example = R"pb(layers { name: "x" type: "data" size: 3 }
                    layers { name: "y" type: "fc" input: "x" size: 2 })pb",
});

}  // namespace
}  // namespace paddle_mini
