#pragma once

#include "data/io/data_files.h"
#include "model/prediction_loop.h"

namespace paddle_mini {

enum class Side { kQuery, kDocument };

// "query" or "user", and "document" or "item".
Side SideNamed(const std::string& name);

// The node whose rows are one side's vectors. A model that compares two towers has one for each
// side. For a classifier it is what the last layer reads, and otherwise the prediction.
struct Tower {
  int node;
  bool by_cosine;  // The model compares directions, and not dot products.
};
Tower TowerOf(const Model& model, Side side);

// Whether the node is computed from one column of text, and nothing else.
bool ReadsText(const Model& model, int node);

// Turns rows into one side's vectors. It borrows the model, and serves one caller at a time.
class Embedder {
 public:
  using Take =
      std::function<void(const Table& piece, std::span<const int> rows, ConstMatrixView vectors)>;

  Embedder(const Model& model, Side side, PredictionLoop::Settings settings);

  int width() const { return loop_.prediction().width(); }
  const std::vector<std::string>& columns() const { return preprocessor_->columns(); }
  PredictionLoop& loop() { return loop_; }

  // The files at `path`, read as files of texts if it embeds text. They need not then be in the
  // format of the training data.
  DataFiles FilesAt(const std::string& path) const;
  Table Read(const std::string& path) const;

  void Run(const std::string& path, const Take& take);
  // Replaces `vectors`.
  void Run(Table& table, std::vector<float>& vectors);
  // The same, scaled so that a query's dot product with a document is their score.
  std::vector<float> ForSearch(Table& table);

 private:
  const Model& model_;
  const Tower tower_;
  const Side side_;
  const bool reads_text_;
  const std::shared_ptr<const Preprocessor> preprocessor_;
  const CpuDevice& team_;
  PredictionLoop loop_;
};

// Scales each to length 1, unless it is all zeros.
void NormalizeRows(std::span<float> vectors, size_t width);

// The column id or _id, or else the rows' numbers from 1.
std::vector<std::string> IdsOf(const Table& table);

}  // namespace paddle_mini
