#include "api/array_feed.h"

#include <algorithm>

#include "data/features/encoders/numbers.h"
#include "data/features/encoders/scaling.h"

namespace paddle_mini {
namespace {

void PutDense(const FittedFeed& fitted, const Request::Part& part, int row, float* out) {
  part.ForEachValue(row, [&](int col, float value) { out[col] = value; });
  for (int col = 0; col < part.width; ++col) out[col] = Scaled(fitted, col, out[col]);
}

void AddSparse(const FittedFeed& fitted, const Request::Part& part, int row, Rows& out) {
  part.ForEachValue(row, [&](int col, float value) {
    value = Scaled(fitted, col, value);
    if (value == 0) return;
    out.ids.push_back(col);
    out.values.push_back(value);
  });
}

void PutNumbers(const FittedFeed& fitted, const Request& request, int row, float* out) {
  for (int col = 0; col < fitted.column_size(); ++col) {
    const Request::Part& part = *request.Find(fitted.column(col));
    // Where a missing value has no place, it stays NaN, and is refused with the other bad ones.
    out += PutNumber(fitted, col, part.values[int64_t{row} * part.stride], out);
  }
}

}  // namespace

ArrayFeed::ArrayFeed(const Network& network, const FittedFeeds& feeds,
                     const std::vector<int>& targets)
    : network_(network), feeds_(feeds) {
  const std::vector<bool> needed = network.graph().Upstream(targets);
  for (const DataSlot& slot : network.data()) {
    if (needed[slot.node]) slots_.push_back(static_cast<int>(batch_.size()));
    batch_.push_back({.form = slot.shape.form, .width = slot.shape.width});
  }
}

bool ArrayFeed::Takes(const Request& request) const {
  if (request.Find(Request::kGroupColumn)) return false;
  return std::ranges::all_of(slots_, [&](int slot) {
    const FittedFeed& fitted = feeds_[slot];
    // A table that is all numbers still has its feed of categories.
    if (fitted.encoder() == "categories") return fitted.column().empty();
    return std::ranges::all_of(fitted.column(), [&](const std::string& column) {
      const Request::Part* part = request.Find(column);
      return part && !part->text && fitted.encoder() == (part->width > 0 ? "features" : "numbers");
    });
  });
}

const Feed& ArrayFeed::Get(const Request& request, int first, int count, bool as_sequence) {
  for (const int slot : slots_) {
    const FittedFeed& fitted = feeds_[slot];
    const Request::Part* matrix =
        fitted.encoder() == "features" ? request.Find(fitted.column(0)) : nullptr;
    Rows& rows = batch_[slot];
    rows.count = count;
    if (as_sequence) rows.sequence_starts = {0, count};
    if (rows.form == Form::kDense) {
      rows.values.assign(static_cast<size_t>(count) * rows.width, 0);
      for (int row = 0; row < count; ++row) {
        float* out = &rows.values[static_cast<size_t>(row) * rows.width];
        matrix ? PutDense(fitted, *matrix, first + row, out)
               : PutNumbers(fitted, request, first + row, out);
      }
    } else {
      rows.ids.clear();
      rows.values.clear();
      rows.row_starts = {0};
      for (int row = 0; row < count; ++row) {
        if (matrix) AddSparse(fitted, *matrix, first + row, rows);
        rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
      }
    }
    if (const auto bad = FindBadRow(network_.data()[slot], rows, /*allow_unknown_ids=*/false))
      Fail(request.At(first + bad->row), bad->problem);
  }
  return batch_;
}

}  // namespace paddle_mini
