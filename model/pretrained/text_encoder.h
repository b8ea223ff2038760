#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace paddle_mini {

// A trained encoder of the BERT family, wherever it is kept.
struct TextEncoder {
  std::string path;
  int size = 0;
  std::map<std::string, std::string> options = {};  // Every option of a `bert` layer.
  WordPieceConfig tokenizer = {};                   // It has a token for each row of the table.
  int max_length = 0;
  std::array<std::string, 2> prefixes = {};  // Of queries, and of documents.
  bool scores_by_cosine = true;              // Otherwise by the dot product.
  bool pools_prefix = true;                  // Otherwise a prefix is to be left out of the pooling.

  // The values of one of a `bert` layer's parameters, such as "block.0.query.w0", as that layer
  // lays them out; or nothing, for a head that it lacks. It fails if the shape is another.
  std::function<std::optional<std::vector<float>>(const std::string& part, int rows, int cols)>
      read = {};

  int Integer(const std::string& option) const { return std::stoi(options.at(option)); }
  bool is_cross_encoder() const { return options.at("pooling") == "score"; }
};

// How Hugging Face keeps one of a `bert` layer's parameters.
struct BertTensor {
  enum class Layout { kTable, kTransposed, kVector };

  std::string part;
  std::string name;  // Without the "bert." of a model that has a head.
  Layout layout;
  int rows;  // As the layer has it.
  int cols;

  bool is_head() const { return name.starts_with("pooler") || name.starts_with("classifier"); }
  std::vector<int64_t> ShapeOf(int64_t own_rows, int64_t own_cols) const {
    if (layout == Layout::kVector) return {own_cols};
    return layout == Layout::kTable ? std::vector{own_rows, own_cols}
                                    : std::vector{own_cols, own_rows};
  }
};

// Those of the encoder and of a cross-encoder's head.
std::vector<BertTensor> TensorsOf(const TextEncoder& encoder, int vocabulary);

std::vector<float> Transposed(const std::vector<float>& values, int rows, int cols);

// A Hugging Face folder, or a model that has one `bert` layer or several that share their weights.
TextEncoder OpenTextEncoder(const std::string& path);
TextEncoder ReadHuggingFaceFolder(const std::string& folder);
// With several encoders, `weights_name` chooses.
TextEncoder TextEncoderOf(std::shared_ptr<const Model> model, const std::string& weights_name = "");

// The data node that each `bert` layer reads, with that layer's weights_name.
std::vector<std::pair<int, std::string>> BertInputsOf(const Graph& graph);

// It writes what sentence-transformers and transformers load, and replaces nothing unless told to.
void WriteHuggingFaceFolder(const TextEncoder& encoder, const std::string& folder, bool overwrite);

}  // namespace paddle_mini
