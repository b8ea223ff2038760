#include "data/readers/libsvm_sides.h"

#include <cmath>
#include <filesystem>

#include "data/readers/libsvm_rows.h"

namespace paddle_mini {
namespace {

// Either may be gzipped. Empty if there is none.
std::string FileBeside(const std::string& path, std::string_view suffix) {
  const std::string stem = path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
  for (const std::string& name : {Cat(path, suffix), Cat(stem, suffix), Cat(stem, suffix, ".gz")}) {
    if (std::error_code ignored; std::filesystem::exists(name, ignored)) return name;
  }
  return "";
}

std::optional<std::string_view> NextEntry(InputFile& file) {
  file.StartPiece();
  while (const auto line = file.NextLine()) {
    if (!Trim(*line).empty()) return Trim(*line);
  }
  return std::nullopt;
}

int64_t CountRows(const ReadCall& call) {
  InputFile file(call.path, call.config.encoding());
  int64_t rows = 0;
  while (const auto line = NextEntry(file))
    rows += file.line() > call.config.skip_rows() && !LibsvmFields(*line).empty() ? 1 : 0;
  return rows;
}

}  // namespace

// Counting first tells which kind of weights these are, and finds a mismatch before any row is
// used.
LibsvmSides::LibsvmSides(const ReadCall& call)
    : call_(call),
      sizes_path_(FileBeside(call.path, ".query")),
      weights_path_(FileBeside(call.path, ".weight")) {
  if (sizes_path_.empty() && weights_path_.empty()) return;
  num_rows_ = CountRows(call);
  if (weights_path_.empty()) return;
  weights_.emplace(weights_path_, call.config.encoding());
  while (NextWeight()) ++num_weights_;
  weights_.emplace(weights_path_, call.config.encoding());
}

std::optional<int> LibsvmSides::NextSize() {
  while (const auto entry = NextEntry(*sizes_)) {
    const int size = Parse<int>(*entry).value_or(-1);
    if (size < 0)
      Fail(sizes_->Here(), "found ", Quote(*entry), ", but needs the number of rows in one query.");
    if (size > 0) return size;
  }
  return std::nullopt;
}

std::optional<std::string_view> LibsvmSides::NextWeight() {
  const auto weight = NextEntry(*weights_);
  if (const float value = Parse<float>(weight.value_or("0")).value_or(NAN);
      !std::isfinite(value) || value < 0) {
    Fail(weights_->Here(), "found ", Quote(*weight),
         ", but needs one row's weight, a number from 0 up.");
  }
  return weight;
}

void LibsvmSides::OpenSizes() {
  sizes_.emplace(sizes_path_, call_.config.encoding());
  int64_t total = 0;
  while (const std::optional<int> size = NextSize()) total += *size;
  if (total != num_rows_) {
    Fail(sizes_path_, ": its query sizes add up to ", total, ", but ", call_.path, " has ",
         Count(num_rows_, "row"), ". Check that the two files belong together.");
  }
  sizes_.emplace(sizes_path_, call_.config.encoding());
}

std::optional<bool> LibsvmSides::StartsQuery() {
  if (sizes_path_.empty()) return std::nullopt;
  if (!sizes_) OpenSizes();
  if (left_in_query_ == 0) left_in_query_ = query_size_ = NextSize().value_or(1);
  return left_in_query_ == query_size_;
}

void LibsvmSides::AddWeights(Table& piece, bool is_last) {
  if (!weights_) return;
  const bool by_query = num_weights_ != num_rows_;
  const int count = by_query ? piece.NumSamples() : piece.num_rows;
  TextColumn weights;
  while (weights.size() < count) {
    const auto weight = NextWeight();
    if (!weight) break;
    weights.Add(*weight);
  }
  if (weights.size() < count || (is_last && NextWeight()) ||
      (by_query && count > 0 && piece.queries.empty())) {
    Fail(weights_path_, ": it has ", Count(num_weights_, "weight"), ", but ", call_.path, " has ",
         Count(num_rows_, "row"), ". Give each row one, or each query.");
  }
  if (by_query) {
    const TextColumn of_queries = std::exchange(weights, TextColumn());
    for (const int query : piece.queries) weights.Add(of_queries[query]);
  }
  piece.Add("weight", std::move(weights));
}

}  // namespace paddle_mini
