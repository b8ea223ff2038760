#include "layers/composite/transformer.h"

#include <algorithm>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

class TransformerBlocks {
 public:
  explicit TransformerBlocks(Subgraph& graph)
      : graph_(graph), options_(graph.options()), pre_norm_(options_.Flag("pre_norm")) {}

  void AddAll() {
    const int blocks = options_.Integer("blocks");
    if (graph_.size() == 0) graph_.Reject("", "it needs a size, which is the width of its input.");
    if (blocks < 1)
      graph_.Reject("options", Cat("blocks is ", blocks, ", but needs to be 1 or more."));
    std::string x = graph_.inputs()[0];
    for (int block = 0; block < blocks; ++block) {
      prefix_ = Cat(block, ".");
      x = AddBlock(x, options_.Flag("first_step") && block + 1 == blocks);
    }
    prefix_.clear();
    if (pre_norm_) Norm("norm", {x});
  }

 private:
  std::string Add(const std::string& name, const Subgraph::Part& part) {
    return graph_.Add(prefix_ + name, part);
  }

  std::string Norm(const std::string& name, const std::vector<std::string>& inputs) {
    return Add(name, {.type = "layer_norm",
                      .inputs = inputs,
                      .options = {{"epsilon", options_.Text("epsilon")}}});
  }

  // Projects `branch` to the block's width, and adds it to `x`.
  std::string Rejoin(const std::string& name, const std::string& branch, const std::string& x) {
    const std::string out =
        Add(name + "_out", {"fc", {branch}, graph_.size(), "", options_.Number("dropout")});
    return pre_norm_ ? Add(name + "_sum", {.type = "addto", .inputs = {out, x}, .bias = false})
                     : Norm(name + "_norm", {out, x});
  }

  std::string AddBlock(std::string x, bool keeps_first) {
    const std::string in = pre_norm_ ? Norm("attention_norm", {x}) : x;
    Subgraph::Part attention{.type = "attention", .inputs = {}};
    for (const char* name : {"query", "key", "value"})
      attention.inputs.push_back(Add(name, {"fc", {in}, graph_.size()}));
    for (const char* name : {"heads", "causal", "attention_dropout"})
      attention.options[name] = options_.Text(name);
    std::string attended = Add("attention", attention);
    if (keeps_first) {
      Subgraph::Part first{.type = "seqlastins",
                           .inputs = {attended},
                           .options = {{"select_first", "true"}},
                           .bias = false};
      attended = Add("first_attended", first);
      first.inputs = {x};
      x = Add("first", first);
    }
    x = Rejoin("attention", attended, x);
    const int ffn = options_.Integer("ffn") != 0 ? options_.Integer("ffn")
                                                 : 4 * std::min(graph_.size(), 1 << 28);
    const std::string wide = Add(
        "ffn", {"fc", {pre_norm_ ? Norm("ffn_norm", {x}) : x}, ffn, options_.Text("activation")});
    return Rejoin("ffn", wide, x);
  }

  Subgraph& graph_;
  const Options& options_;
  const bool pre_norm_;
  std::string prefix_;
};

std::vector<OptionSpec> TransformerOptions() {
  std::vector<OptionSpec> options = BlockOptions();
  options.insert(options.end(),
                 {{"causal", OptionType::kFlag, "false",
                   "A step attends only to itself and to earlier steps."},
                  {"pre_norm", OptionType::kFlag, "false",
                   "Applies layer_norm before each sublayer and to the final output, instead of "
                   "after each residual sum. This is more stable when training from scratch."},
                  {"first_step", OptionType::kFlag, "false",
                   "Outputs only the first step of each sequence, which skips most of the last "
                   "block's work."}});
  return options;
}

const RegisterComposite kTransformer(
    {
        .type = "transformer",
        .doc = "A stack of transformer blocks (Vaswani et al., 2017). Each is self-attention and "
               "then a feed-forward network, with a residual connection and a layer_norm for both. "
               "It ignores the order of the steps unless a position_embedding comes before it.",
        .inputs = {{.name = "x", .kind = InputKind::kDense, .sequence = true}},
        .options = TransformerOptions(),
        .example = R"pb(layers { name: "steps" type: "data" size: 6 }
                    layers { name: "encoded" type: "transformer" input: "steps" size: 6 options { key: "heads" value: "2" } options { key: "pre_norm" value: "true" } })pb",
    },
    [](Subgraph& graph) { TransformerBlocks(graph).AddAll(); });

}  // namespace

std::vector<OptionSpec> BlockOptions() {
  return {
      {"blocks", OptionType::kInteger, "1", "The number of blocks."},
      {"heads", OptionType::kInteger, "1",
       "The number of attention heads. It has to divide the size."},
      {"ffn", OptionType::kInteger, "0",
       "The hidden width of each feed-forward network. 0 means four times the size."},
      {"activation", OptionType::kText, "gelu",
       "The active_type inside each feed-forward network."},
      {"epsilon", OptionType::kNumber, "1e-5", "The epsilon of each layer_norm."},
      {"dropout", OptionType::kNumber, "0", "The dropout rate before each residual connection."},
      {"attention_dropout", OptionType::kNumber, "0",
       "The dropout rate of the attention weights."}};
}

}  // namespace paddle_mini
