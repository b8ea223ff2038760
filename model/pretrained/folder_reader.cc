#include <algorithm>
#include <filesystem>

#include "model/pretrained/json_node.h"
#include "model/pretrained/pooling_modes.h"
#include "model/pretrained/safetensors.h"
#include "model/pretrained/text_encoder.h"
#include "model/pretrained/tokenizer_files.h"

namespace paddle_mini {
namespace {

// Whether it is a cross-encoder. Whatever the `bert` layer would compute differently is refused.
bool CheckArchitecture(const JsonNode& config) {
  if (config["model_type"].Text("bert") != "bert")
    config["model_type"].Reject(R"("bert", as other architectures are not supported)");
  if (config["position_embedding_type"].Text("absolute") != "absolute")
    config["position_embedding_type"].Reject(R"("absolute")");
  for (const char* key : {"is_decoder", "add_cross_attention"}) {
    if (config[key].Flag(false)) config[key].Reject("false");
  }
  for (const char* key : {"auto_map", "quantization_config"}) {
    if (config[key]) config[key].Reject("absent, as only plain BERT is supported");
  }
  const std::vector<std::string> known = {"BertModel", "BertForMaskedLM", "BertForPreTraining",
                                          "BertForSequenceClassification"};
  bool has_head = false;
  for (const JsonNode& name : config["architectures"].Items()) {
    if (std::ranges::count(known, name.Text()) == 0) name.Reject("one of " + Join(known, ", "));
    has_head |= name.Text() == known.back();
  }
  return has_head;
}

void ReadArchitecture(const JsonNode& config, TextEncoder& encoder) {
  const bool has_head = CheckArchitecture(config);
  const auto size = [&](const char* key, int64_t most, std::optional<int64_t> usual = {}) {
    return static_cast<int>(config[key].Integer(1, most, usual));
  };
  const auto share = [&](const char* key, double usual) {
    if (const double value = config[key].Number(usual); value >= 0 && value < 1) return Cat(value);
    config[key].Reject("at least 0 and below 1");
  };
  const std::string activation = config["hidden_act"].Text("gelu");
  if (activation != "gelu" && activation != "relu")
    config["hidden_act"].Reject(R"("gelu" or "relu")");
  constexpr int kMost = Graph::kMostWidth, kMostBlocks = 256;
  encoder.size = size("hidden_size", kMost);
  const int heads = size("num_attention_heads", kMost);
  if (encoder.size % heads != 0) config["num_attention_heads"].Reject("a divisor of hidden_size");
  const auto labels = static_cast<int64_t>(config["id2label"].Fields().size());
  encoder.options = {
      {"blocks", Cat(size("num_hidden_layers", kMostBlocks))},
      {"heads", Cat(heads)},
      {"ffn", Cat(size("intermediate_size", kMost))},
      {"activation", activation},
      {"epsilon", share("layer_norm_eps", 1e-12)},
      {"dropout", share("hidden_dropout_prob", 0.1)},
      {"attention_dropout", share("attention_probs_dropout_prob", 0.1)},
      {"positions", Cat(size("max_position_embeddings", kMost, 512))},
      {"segments", Cat(size("type_vocab_size", kMost, 2))},
      {"pooling", has_head ? "score" : "mean"},
      {"outputs", Cat(has_head ? size("num_labels", kMost, labels > 0 ? labels : 2) : 1)},
      {"normalize", "false"}};
}

std::string ReadPooling(const JsonNode& config) {
  std::vector<std::string> chosen, names;
  const JsonNode given = config["pooling_mode"];
  for (const JsonNode& name : given.is_text() ? std::vector{given} : given.Items())
    chosen.push_back(name.Text());
  if (config["pooling_mode_weightedmean_tokens"].Flag(false)) chosen.emplace_back("weightedmean");
  for (const PoolingMode& mode : kPoolingModes) {
    names.emplace_back(mode.name);
    if (!given && config[mode.flag].Flag(false)) chosen.emplace_back(mode.name);
  }
  for (const PoolingMode& mode : kPoolingModes) {
    if (chosen.size() == 1 && chosen[0] == mode.name) return mode.option;
  }
  Fail(config.file(), ": it pools by ", chosen.empty() ? "nothing" : Quote(Join(chosen, " and ")),
       ", but needs one of: ", Join(names, ", "), ". Use another model.");
}

void ReadPrompts(const JsonNode& config, TextEncoder& encoder) {
  const JsonNode prompts = config["prompts"];
  const auto first_of = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (!prompts[name].Text("").empty()) return prompts[name].Text();
    }
    return prompts[config["default_prompt_name"].Text("")].Text("");
  };
  encoder.prefixes = {first_of({"query"}), first_of({"document", "passage", "corpus"})};
}

void ReadSimilarity(const JsonNode& config, TextEncoder& encoder) {
  const JsonNode name = config["similarity_fn_name"];
  encoder.scores_by_cosine = name.Text("cosine") == "cosine";
  if (!encoder.scores_by_cosine && !name.Text().starts_with("dot"))
    name.Reject(R"("cosine" or "dot")");
  if (config["truncate_dim"])
    config["truncate_dim"].Reject("absent, as truncating embeddings is not supported");
}

// sentence-transformers lists what follows the encoder.
std::vector<JsonNode> ModulesOf(const std::filesystem::path& folder) {
  std::vector<JsonNode> modules = JsonNode::ReadIfThere(folder / "modules.json").Items();
  const std::vector<std::string> order = {"Transformer", "Pooling", "Normalize"};
  for (size_t i = 0; i < modules.size(); ++i) {
    if (i < order.size() && modules[i]["type"].Text().ends_with("." + order[i])) continue;
    Fail(modules[i].file(), ": it has the module ", Quote(modules[i]["type"].Text()),
         ", but only these are supported, in this order: ", Join(order, ", "),
         ". Use another model.");
  }
  return modules;
}

// Older files call a layer norm's parameters gamma and beta.
std::string NameIn(const Safetensors& file, const BertTensor& tensor) {
  const bool is_nested =
      file.Has("bert.embeddings.word_embeddings.weight") && !tensor.name.starts_with("classifier");
  const std::string name = (is_nested ? "bert." : "") + tensor.name,
                    stem = name.substr(0, name.rfind('.'));
  const std::string older = stem + (name.ends_with(".bias") ? ".beta" : ".gamma");
  return file.Has(older) ? older : name;
}

void OpenWeights(const std::string& folder, int vocabulary, TextEncoder& encoder) {
  const Safetensors file(folder);
  std::vector<BertTensor> tensors = TensorsOf(encoder, vocabulary);
  std::erase_if(tensors, [&](const BertTensor& tensor) {
    return tensor.is_head() && !encoder.is_cross_encoder() && !file.Has(NameIn(file, tensor));
  });
  for (const BertTensor& tensor : tensors)
    file.Require(NameIn(file, tensor), tensor.ShapeOf(tensor.rows, tensor.cols));
  const std::string deeper =
      Cat("encoder.layer.", encoder.Integer("blocks"), ".output.dense.weight");
  if (file.Has(deeper) || file.Has("bert." + deeper)) {
    Fail(file.path(), ": it has the tensor ", Quote(deeper),
         ", which is beyond num_hidden_layers. Check that config.json is this model's.");
  }
  encoder.read = [file, tensors](const std::string& part, int rows,
                                 int cols) -> std::optional<std::vector<float>> {
    const auto tensor = std::ranges::find(tensors, part, &BertTensor::part);
    if (tensor == tensors.end()) return std::nullopt;
    std::vector<float> values = file.Read(NameIn(file, *tensor), tensor->ShapeOf(rows, cols));
    if (tensor->layout == BertTensor::Layout::kTransposed) return Transposed(values, cols, rows);
    return values;
  };
}

void ReadTextSettings(const std::filesystem::path& folder, TextEncoder& encoder) {
  const JsonNode settings = JsonNode::ReadIfThere(folder / "sentence_bert_config.json");
  if (settings["do_lower_case"].Flag(false)) encoder.tokenizer.set_lowercase(true);
  const double positions = encoder.Integer("positions");
  const JsonNode limit =
      settings["max_seq_length"]
          ? settings["max_seq_length"]
          : JsonNode::ReadIfThere(folder / "tokenizer_config.json")["model_max_length"];
  if (limit.Number(positions) < 1) limit.Reject("1 or more");
  encoder.max_length = static_cast<int>(std::min(limit.Number(positions), positions));
}

}  // namespace

TextEncoder ReadHuggingFaceFolder(const std::string& folder) {
  const std::filesystem::path top = folder;
  if (std::error_code ignored; !std::filesystem::is_directory(top, ignored)) {
    Fail(folder,
         ": it is not a folder. If it is the name of a model on Hugging Face, fetch that "
         "with `hf download NAME --local-dir FOLDER`, and give the folder.");
  }
  const std::vector<JsonNode> modules = ModulesOf(top);
  const std::filesystem::path own = modules.empty() ? top : top / modules[0]["path"].Text("");
  const JsonNode config = JsonNode::Read(own / "config.json");
  TextEncoder encoder{folder};
  ReadArchitecture(config, encoder);
  const JsonNode usage = JsonNode::ReadIfThere(top / "config_sentence_transformers.json");
  ReadPrompts(usage, encoder);
  ReadSimilarity(usage, encoder);
  if (modules.size() > 1) {
    const JsonNode pooling = JsonNode::Read(top / modules[1]["path"].Text() / "config.json");
    encoder.options["pooling"] = ReadPooling(pooling);
    encoder.pools_prefix = pooling["include_prompt"].Flag(true);
  }
  if (modules.size() > 2) encoder.options["normalize"] = "true";
  const auto vocabulary = static_cast<int>(config["vocab_size"].Integer(1, Graph::kMostWidth));
  OpenWeights(own, vocabulary, encoder);
  encoder.tokenizer = ReadTokenizerFiles(own, vocabulary);
  ReadTextSettings(own, encoder);
  return encoder;
}

}  // namespace paddle_mini
