#pragma once

#include "data/features/preprocessor.h"
#include "model/model.h"

namespace paddle_mini {

// For a part of a model that reads one column of text. Files of queries and of documents seldom
// name it as the training file did, so it reads the first that the table has of: its own column;
// `text`, after `title` and a space; the `usual` column; and the only column besides the ids.
class TextPreprocessor final : public Preprocessor {
 public:
  TextPreprocessor(const Model& model, const std::vector<int>& targets, std::string usual);

  // Whether what `targets` are computed from is one column of text.
  static bool Suits(const Model& model, const std::vector<int>& targets);

  void Encode(Table& table, Dataset& data, const CpuDevice& host, bool may_take) const override;

 private:
  std::string ColumnIn(const Table& table) const;

  std::string usual_;
};

// The column that names the rows, if there is one.
std::optional<int> IdColumnOf(const Table& table);

}  // namespace paddle_mini
