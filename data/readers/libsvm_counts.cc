#include "data/readers/libsvm_counts.h"

#include <algorithm>

#include "data/io/input_file.h"

namespace paddle_mini {

std::optional<LibsvmCounts> LibsvmCounts::Of(std::string_view fields, std::string where) {
  LibsvmCounts counts;
  counts.where_ = std::move(where);
  for (int64_t* count : {&counts.num_rows_, &counts.features_.count, &counts.labels_.count}) {
    *count = Parse<int64_t>(NextWord(fields)).value_or(-1);
    if (*count < 0) return std::nullopt;
  }
  return fields.empty() ? std::optional(counts) : std::nullopt;
}

bool LibsvmCounts::Numbering::Add(int64_t number) {
  has_zero |= number == 0;
  highest = std::max(highest, number);
  return has_zero ? highest < count : highest <= count;
}

void LibsvmCounts::Check(const Table& piece, bool is_last) {
  constexpr std::string_view kAdvice = "Correct that line, or skip it with --set=skip_rows=1.";
  const Rows& features = std::get<Rows>(piece.columns[piece.Find("features", "")]);
  const TextColumn& labels = piece.Text("label", "");
  for (int row = 0; row < piece.num_rows; ++row) {
    const auto add = [&](Numbering& numbering, int64_t number, std::string_view noun) {
      if (numbering.Add(number)) return;
      Fail(piece.At(row), "the ", noun, "s so far run ", numbering.has_zero ? "from 0 " : "", "to ",
           numbering.highest, ", but the file's first line says that it has ",
           Count(numbering.count, noun), ". ", kAdvice);
    };
    for (int i = features.row_starts[row]; i < features.row_starts[row + 1]; ++i)
      add(features_, features.ids[i], "feature");
    for (const std::string_view label : Split(labels[row], ','))
      add(labels_, Parse<int64_t>(label).value_or(-1), "label");
  }
  rows_seen_ += piece.num_rows;
  if (rows_seen_ > num_rows_ || (is_last && rows_seen_ < num_rows_)) {
    Fail(where_, "this line says that the file has ", Count(num_rows_, "row"), ", but it has ",
         is_last ? "" : "at least ", rows_seen_, ". Check that the file is whole. ", kAdvice);
  }
}

}  // namespace paddle_mini
