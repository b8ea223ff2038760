#include <algorithm>
#include <filesystem>

#include "model/pretrained/pooling_modes.h"
#include "model/pretrained/safetensors.h"
#include "model/pretrained/text_encoder.h"
#include "model/pretrained/tokenizer_files.h"
#include "paddle_mini/base/atomic_file.h"

namespace paddle_mini {
namespace {

std::vector<Tensor> TensorsToWrite(const TextEncoder& encoder) {
  std::vector<Tensor> tensors;
  for (const BertTensor& tensor : TensorsOf(encoder, encoder.tokenizer.token_size())) {
    std::optional<std::vector<float>> values = encoder.read(tensor.part, tensor.rows, tensor.cols);
    if (!values && tensor.name.starts_with("classifier")) continue;
    // BertModel has a pooler, and warns if the file has none, though nothing here reads it.
    if (!values) values.emplace(static_cast<size_t>(tensor.rows) * tensor.cols);
    if (tensor.layout == BertTensor::Layout::kTransposed)
      values = Transposed(*values, tensor.rows, tensor.cols);
    const bool is_nested = encoder.is_cross_encoder() && !tensor.name.starts_with("classifier");
    tensors.push_back({(is_nested ? "bert." : "") + tensor.name,
                       tensor.ShapeOf(tensor.rows, tensor.cols), std::move(*values)});
  }
  return tensors;
}

std::string ArchitectureJson(const TextEncoder& encoder) {
  const auto number = [&](const char* option) {
    return Cat(Parse<double>(encoder.options.at(option)).value());
  };
  std::string head = R"("architectures": ["BertModel"])";
  if (encoder.is_cross_encoder()) {
    std::vector<std::string> labels(encoder.Integer("outputs"));
    for (size_t i = 0; i < labels.size(); ++i) labels[i] = Cat('"', i, R"(": "LABEL_)", i, '"');
    head = Cat(
        R"("architectures": ["BertForSequenceClassification"], "id2label": {)", Join(labels, ", "),
        R"(}, "sentence_transformers": {"activation_fn": "torch.nn.modules.linear.Identity"})");
  }
  // transformers insists that these are written as floats.
  const auto share = [&](const char* option) {
    return number(option) == "0" ? "0.0" : number(option);
  };
  return Cat(R"({"model_type": "bert", )", head, R"(, "vocab_size": )",
             encoder.tokenizer.token_size(), R"(, "hidden_size": )", encoder.size,
             R"(, "num_hidden_layers": )", encoder.Integer("blocks"),
             R"(, "num_attention_heads": )", encoder.Integer("heads"), R"(, "intermediate_size": )",
             encoder.Integer("ffn"), R"(, "hidden_act": )", Json(encoder.options.at("activation")),
             R"(, "layer_norm_eps": )", share("epsilon"), R"(, "hidden_dropout_prob": )",
             share("dropout"), R"(, "attention_probs_dropout_prob": )", share("attention_dropout"),
             R"(, "max_position_embeddings": )", encoder.Integer("positions"),
             R"(, "type_vocab_size": )", encoder.Integer("segments"), "}\n");
}

// In the older format, which every release of sentence-transformers reads.
void AddSentenceFiles(const TextEncoder& encoder, std::map<std::string, std::string>& files) {
  const std::string& pooling = encoder.options.at("pooling");
  std::string modes;
  for (const PoolingMode& mode : kPoolingModes) {
    const bool is_own = (pooling == "none" ? "mean" : pooling) == mode.option;
    modes += Cat(", ", Json(mode.flag), is_own ? ": true" : ": false");
  }
  std::vector<std::string> modules;
  const auto add = [&](const char* type, const char* path) {
    modules.push_back(Cat(R"({"idx": )", modules.size(), R"(, "name": ")", modules.size(),
                          R"(", "path": )", Json(path),
                          R"(, "type": "sentence_transformers.models.)", type, R"("})"));
  };
  add("Transformer", "");
  add("Pooling", "1_Pooling");
  if (encoder.options.at("normalize") == "true") add("Normalize", "2_Normalize");
  files["modules.json"] = Cat("[", Join(modules, ", "), "]\n");
  files["1_Pooling/config.json"] =
      Cat(R"({"word_embedding_dimension": )", encoder.size, modes, "}\n");
  files["sentence_bert_config.json"] =
      Cat(R"({"max_seq_length": )", encoder.max_length, R"(, "do_lower_case": false})", "\n");
  files["config_sentence_transformers.json"] =
      Cat(R"({"prompts": {"query": )", Json(encoder.prefixes[0]), R"(, "document": )",
          Json(encoder.prefixes[1]), R"(}, "default_prompt_name": )",
          encoder.prefixes[0].empty() ? "null" : R"("query")", R"(, "similarity_fn_name": )",
          Json(encoder.scores_by_cosine ? "cosine" : "dot"), "}\n");
}

}  // namespace

void WriteHuggingFaceFolder(const TextEncoder& encoder, const std::string& folder, bool overwrite) {
  namespace fs = std::filesystem;
  if (const std::string& name = encoder.options.at("activation"); name != "gelu" && name != "relu")
    Fail(encoder.path, ": its encoder has the activation ", Quote(name),
         ", but only gelu and relu can be exported.");
  if (encoder.is_cross_encoder() && !encoder.prefixes[0].empty()) {
    Fail(encoder.path,
         ": it is a cross-encoder with a prefix, which the folder has no place for. "
         "Put the prefix in the queries themselves, and train or import it with none.");
  }
  std::map<std::string, std::string> files = {
      {"config.json", ArchitectureJson(encoder)},
      {"tokenizer.json", TokenizerJson(encoder.tokenizer)},
      {"tokenizer_config.json", TokenizerConfigJson(encoder.tokenizer, encoder.max_length)}};
  if (!encoder.is_cross_encoder()) AddSentenceFiles(encoder, files);

  // Any of these that another model left would be read as part of this one.
  const char* const read_by_loaders[] = {"config.json",
                                         "model.safetensors",
                                         "tokenizer.json",
                                         "tokenizer_config.json",
                                         "vocab.txt",
                                         "added_tokens.json",
                                         "special_tokens_map.json",
                                         "modules.json",
                                         "1_Pooling/config.json",
                                         "sentence_bert_config.json",
                                         "config_sentence_transformers.json"};
  const fs::path top = folder;
  std::error_code error;
  for (const char* name : read_by_loaders) {
    if (!overwrite && fs::exists(top / name, error))
      Fail((top / name).string(),
           ": a model is here already. Give --overwrite to replace it, or another --save_dir.");
  }
  fs::create_directories(encoder.is_cross_encoder() ? top : top / "1_Pooling", error);
  if (error)
    Fail("cannot make the folder ", Quote(folder), ": ", error.message(),
         ". Choose another --save_dir.");
  WriteSafetensors(TensorsToWrite(encoder), top / "model.safetensors");
  for (const std::string name : read_by_loaders) {
    if (const auto found = files.find(name); found != files.end()) {
      AtomicFile file(top / name, "exported model");
      file.Write(found->second.data(), found->second.size());
      file.Commit();
    } else if (name != "model.safetensors") {
      fs::remove(top / name, error);
    }
  }
}

}  // namespace paddle_mini
