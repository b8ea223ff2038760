#include "layers/composite/transformer.h"

namespace paddle_mini {
namespace {

std::string AddTokenVectors(Subgraph& graph) {
  const Options& options = graph.options();
  std::vector<std::string> inputs = graph.inputs();
  inputs[0] = graph.Add("words", {"embedding", {inputs[0]}, graph.size()});
  std::string x = graph.Add("segments", {.type = "segment_embedding",
                                         .inputs = inputs,
                                         .options = {{"segments", options.Text("segments")}}});
  x = graph.Add("positions", {.type = "position_embedding",
                              .inputs = {x},
                              .options = {{"positions", options.Text("positions")}}});
  return graph.Add("norm", {.type = "layer_norm",
                            .inputs = {x},
                            .drop_rate = options.Number("dropout"),
                            .options = {{"epsilon", options.Text("epsilon")}}});
}

void ExpandBert(Subgraph& graph) {
  if (graph.size() == 0) {
    graph.Reject("",
                 "it needs an encoder to start from. Give --pretrained=FOLDER, such as a copy of "
                 "sentence-transformers/all-MiniLM-L6-v2 from Hugging Face. To train one from "
                 "scratch, give the layer a size.");
  }
  const Options& options = graph.options();
  const std::string& pooling = options.Text("pooling");
  Subgraph::Part blocks{"transformer", {AddTokenVectors(graph)}, graph.size()};
  for (const OptionSpec& option : BlockOptions())
    blocks.options[option.name] = options.Text(option.name);
  if (pooling == "first" || pooling == "score") blocks.options["first_step"] = "true";
  std::string x = graph.Add("block", blocks);
  if (pooling == "score") {
    x = graph.Add("pooler", {"fc", {x}, graph.size(), "tanh", options.Number("dropout")});
    x = graph.Add("classifier", {"fc", {x}, options.Integer("outputs")});
  } else if (pooling != "first" && pooling != "none") {
    const char* type = pooling == "max" ? "max" : pooling == "last" ? "seqlastins" : "average";
    Subgraph::Part pool{.type = type, .inputs = {x}, .bias = false};
    if (pooling == "sqrtn") pool.options["average_strategy"] = "squarerootn";
    x = graph.Add("pooled", pool);
  }
  if (options.Flag("normalize")) graph.Add("unit", {"row_l2_norm", {x}});
}

std::vector<OptionSpec> BertOptions() {
  std::vector<OptionSpec> options = BlockOptions();
  options.insert(
      options.end(),
      {{"positions", OptionType::kInteger, "512", "The number of rows in the position_embedding."},
       {"segments", OptionType::kInteger, "2", "The number of rows in the segment_embedding."},
       {"pooling",
        OptionType::kText,
        "mean",
        "How a text's tokens are pooled into one row. `sqrtn` divides their sum by the square root "
        "of their number. `score` puts the first token through a tanh layer and a linear one, as a "
        "cross-encoder does.",
        {"mean", "first", "last", "max", "sqrtn", "score", "none"}},
       {"outputs", OptionType::kInteger, "1", "The number of scores that `score` pooling gives."},
       {"normalize", OptionType::kFlag, "false", "Scales each output row to length 1."}});
  return options;
}

const RegisterComposite kBert(
    {
        .type = "bert",
        .doc =
            "A text encoder of the BERT family (Devlin et al., 2019). It adds up word, segment and "
            "position embeddings, normalises them, runs a transformer and pools the tokens. "
            "`--pretrained` gives it its weights, its size, and each option that the config leaves "
            "out.",
        .inputs = {{.name = "tokens", .kind = InputKind::kFeatures, .sequence = true},
                   {.name = "segments",
                    .kind = InputKind::kFeatures,
                    .sequence = true,
                    .optional = true}},
        .options = BertOptions(),
        .example = R"pb(layers { name: "tokens" type: "data" size: 9 }
                    layers { name: "text" type: "bert" input: "tokens" size: 8 options { key: "blocks" value: "2" } options { key: "heads" value: "2" } })pb",
    },
    ExpandBert);

}  // namespace
}  // namespace paddle_mini
