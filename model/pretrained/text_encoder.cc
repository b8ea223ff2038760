#include "model/pretrained/text_encoder.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "math/cpu/gemm.h"
#include "model/model_file.h"
#include "model/pretrained/tokenizer_files.h"

namespace paddle_mini {
namespace {

// Reads a `bert` layer's options back from the parts that it was expanded to.
class BertParts {
 public:
  BertParts(const Network& network, std::string weights_name)
      : network_(network), prefix_(std::move(weights_name) + ".") {}

  const Graph::Node* Find(const std::string& part) const {
    const std::vector<Graph::Node>& nodes = network_.graph().nodes();
    const auto found = std::ranges::find(nodes, prefix_ + part, &Graph::Node::weights_name);
    return found == nodes.end() ? nullptr : &*found;
  }

  const Graph::Node& At(const std::string& part) const {
    if (const Graph::Node* node = Find(part)) return *node;
    Fail(network_.graph().source().At(), "it has no layer ", Quote(prefix_ + part),
         ", as a `bert` layer would.");
  }

  int WidthOf(const std::string& part) const {
    return network_.node(static_cast<int>(&At(part) - network_.graph().nodes().data())).shape.width;
  }

  std::string Pooling(int blocks) const {
    if (Find("classifier")) return "score";
    const Graph::Node* pooled = Find("pooled");
    if (!pooled) return Find(Cat("block.", blocks - 1, ".first")) ? "first" : "none";
    if (pooled->spec->type != "average") return pooled->spec->type == "max" ? "max" : "last";
    return pooled->options.Text("average_strategy") == "average" ? "mean" : "sqrtn";
  }

  std::map<std::string, std::string> Options() const {
    int blocks = 1;
    while (Find(Cat("block.", blocks, ".attention"))) ++blocks;
    const Graph::Node& attention = At("block.0.attention");
    return {{"blocks", Cat(blocks)},
            {"heads", attention.options.Text("heads")},
            {"ffn", Cat(WidthOf("block.0.ffn"))},
            {"activation", Cat(At("block.0.ffn").activation->name)},
            {"epsilon", At("norm").options.Text("epsilon")},
            {"dropout", Cat(At("norm").drop_rate)},
            {"attention_dropout", attention.options.Text("attention_dropout")},
            {"positions", At("positions").options.Text("positions")},
            {"segments", At("segments").options.Text("segments")},
            {"pooling", Pooling(blocks)},
            {"outputs", Cat(Find("classifier") ? WidthOf("classifier") : 1)},
            {"normalize", Find("unit") ? "true" : "false"}};
  }

 private:
  const Network& network_;
  std::string prefix_;
};

std::string ChooseWeightsName(const Model& model, const std::string& wanted) {
  std::set<std::string> found;
  for (const auto& [node, name] : BertInputsOf(model.network.graph())) {
    if (model.feeds[model.network.node(node).slot].settings().has_word_piece()) found.insert(name);
  }
  if (found.empty())
    Fail(model.config.source.At(), "it has no `bert` layer that reads word pieces.");
  if (found.contains(wanted)) return wanted;
  if (found.size() == 1 && wanted.empty()) return *found.begin();
  Fail(model.config.source.At(), "its encoders are ",
       Join(std::vector(found.begin(), found.end()), " and "),
       ". Export one of them, named by --layer.");
}

}  // namespace

std::vector<BertTensor> TensorsOf(const TextEncoder& encoder, int vocabulary) {
  using Layout = BertTensor::Layout;
  const int size = encoder.size, ffn = encoder.Integer("ffn");
  std::vector<BertTensor> tensors = {
      {"words.w0", "embeddings.word_embeddings.weight", Layout::kTable, vocabulary, size},
      {"positions.w0", "embeddings.position_embeddings.weight", Layout::kTable,
       encoder.Integer("positions"), size},
      {"segments.w0", "embeddings.token_type_embeddings.weight", Layout::kTable,
       encoder.Integer("segments"), size}};
  const auto add = [&](const std::string& part, const std::string& name, Layout layout, int rows,
                       int cols) {
    tensors.push_back({part + ".w0", name + ".weight", layout, rows, cols});
    tensors.push_back({part + ".wbias", name + ".bias", Layout::kVector, 1, cols});
  };
  add("norm", "embeddings.LayerNorm", Layout::kVector, 1, size);
  for (int block = 0; block < encoder.Integer("blocks"); ++block) {
    const std::string ours = Cat("block.", block, "."), theirs = Cat("encoder.layer.", block, ".");
    for (const char* name : {"query", "key", "value"})
      add(ours + name, Cat(theirs, "attention.self.", name), Layout::kTransposed, size, size);
    add(ours + "attention_out", theirs + "attention.output.dense", Layout::kTransposed, size, size);
    add(ours + "attention_norm", theirs + "attention.output.LayerNorm", Layout::kVector, 1, size);
    add(ours + "ffn", theirs + "intermediate.dense", Layout::kTransposed, size, ffn);
    add(ours + "ffn_out", theirs + "output.dense", Layout::kTransposed, ffn, size);
    add(ours + "ffn_norm", theirs + "output.LayerNorm", Layout::kVector, 1, size);
  }
  add("pooler", "pooler.dense", Layout::kTransposed, size, size);
  add("classifier", "classifier", Layout::kTransposed, size, encoder.Integer("outputs"));
  return tensors;
}

std::vector<float> Transposed(const std::vector<float>& values, int rows, int cols) {
  std::vector<float> transposed(values.size());
  cpu::Transpose({values.data(), rows, cols}, {transposed.data(), cols, rows});
  return transposed;
}

std::vector<std::pair<int, std::string>> BertInputsOf(const Graph& graph) {
  constexpr std::string_view kPart = ".words";
  std::vector<std::pair<int, std::string>> inputs;
  for (const Graph::Node& node : graph.nodes()) {
    const std::string& name = node.weights_name;
    if (node.spec->type == "embedding" && name.ends_with(kPart) &&
        graph.node(node.inputs[0].node).is_data())
      inputs.emplace_back(node.inputs[0].node, name.substr(0, name.size() - kPart.size()));
  }
  return inputs;
}

TextEncoder TextEncoderOf(std::shared_ptr<const Model> model, const std::string& weights_name) {
  const std::string name = ChooseWeightsName(*model, weights_name);
  const Graph& graph = model->network.graph();
  const BertParts parts(model->network, name);
  const std::string where = model->config.source.At();
  TextEncoder encoder{where.substr(0, where.size() - 2), parts.WidthOf("words"), parts.Options()};
  bool is_first = true;
  for (const auto& [node, own_name] : BertInputsOf(graph)) {
    if (own_name != name) continue;
    const FittedFeed& feed = model->feeds[model->network.node(node).slot];
    encoder.tokenizer = feed.settings().word_piece();
    *encoder.tokenizer.mutable_token() = feed.classes();
    while (encoder.tokenizer.token_size() < feed.width())
      encoder.tokenizer.add_token(UnusedToken(encoder.tokenizer.token_size()));
    encoder.max_length = std::max(encoder.max_length, feed.settings().max_length());
    encoder.prefixes[1] = feed.settings().prefix();
    if (std::exchange(is_first, false)) encoder.prefixes[0] = feed.settings().prefix();
  }
  encoder.scores_by_cosine =
      parts.Find("unit") || std::ranges::none_of(graph.nodes(), [](const Graph::Node& node) {
        return node.spec->type == "dot_prod" || node.spec->type == "in_batch_softmax";
      });
  encoder.read = [model = std::move(model), name, where](
                     const std::string& part, int rows,
                     int cols) -> std::optional<std::vector<float>> {
    const std::vector<Parameter>& parameters = model->network.parameters();
    const auto found = std::ranges::find(parameters, Cat("_", name, ".", part), &Parameter::name);
    if (found == parameters.end()) return std::nullopt;
    if (found->rows != rows || found->cols != cols) {
      Fail(where, "its parameter ", Quote(found->name), " is ", found->rows, " x ", found->cols,
           ", but needs to be ", rows, " x ", cols,
           ". Leave the encoder's sizes out of the config.");
    }
    return Download(model->weights[found - parameters.begin()]);
  };
  return encoder;
}

TextEncoder OpenTextEncoder(const std::string& path) {
  if (!IsModelFile(path)) return ReadHuggingFaceFolder(path);
  if (std::error_code ignored; std::filesystem::exists(path + "/model.safetensors", ignored)) {
    Fail(path, ": it holds both ", kModelFileName, " and a Hugging Face model. Give ", path, "/",
         kModelFileName, " for the former, or move that file away for the latter.");
  }
  static CpuDevice host;
  return TextEncoderOf(std::make_shared<Model>(LoadModel(path, host)));
}

}  // namespace paddle_mini
