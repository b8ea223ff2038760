#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "math/random.h"
#include "math/view.h"

namespace paddle_mini {

enum class Form { kDense, kSparse, kIds };

constexpr std::string_view FormName(Form form) {
  return form == Form::kDense ? "dense" : form == Form::kSparse ? "sparse" : "ids";
}

// The size of the planes in a row that is laid out as [channel][y][x]. 0: not known.
struct ImageSize {
  int height = 0;
  int width = 0;
};

// A row whose label training never saw, and that label as the data spells it.
using UnknownLabel = std::pair<int, std::string>;

// What is known of a layer's output before any batch arrives.
struct Shape {
  int width = 0;  // Columns or, for ids, classes. 0: not known yet.
  Form form = Form::kDense;
  bool sequence = false;
  std::vector<int64_t> class_counts = {};  // For labels fitted on data: how often each was seen.
  float unit = 1;  // For scaled targets: what 1 here is in the units of the data.
  ImageSize image = {};
  std::vector<std::string> tags = {};  // For labels of sequences: the name of each id.
};

// A borrowed yes or no for each row, on a device. Without data, every answer is no.
struct RowFlags {
  const int* data = nullptr;

  PM_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  PM_HOST_DEVICE bool operator()(int row) const { return data != nullptr && data[row] != 0; }
  PM_HOST_DEVICE RowFlags From(int row) const { return {data != nullptr ? data + row : nullptr}; }
};

// A layer's output for one batch, on the network's device.
struct Argument {
  Form form = Form::kDense;
  int rows = 0;
  ConstMatrixView value;  // Dense rows.
  SparseView sparse;      // Sparse rows, or ids.
  Sequences sequences;
  std::span<const int> host_starts = {};  // Of the sequences, for the host to read.
  bool has_unknown_ids = false;
  RowNumbers numbers = {};  // What a row's random draws are keyed by.
  int first_sample = 0;     // In the whole batch.
  RowFlags missing = {};    // The rows that lack a label, or are computed from one that does.
  std::span<const UnknownLabel> unknown_tags = {};  // For labels of sequences; on the host.
  // For an input that asks: a number for each row, which is the same for rows that were computed
  // from the same data. It is null if the rows are not the data's samples.
  const uint64_t* identities = nullptr;
  ConstMatrixView activated =
      {};  // For a layer that takes logits: what the activation made of them.
};

// Rows on the host: a data layer's part of a batch, or of a whole data set.
struct Rows {
  // The id of a label that fitting never saw. Its row is left out of the cost.
  static constexpr int kUnknownId = -1;

  Form form = Form::kDense;
  int width = 0;
  int count = 0;
  std::vector<float> values = {};  // Dense: row-major. Sparse: one an entry, or none if all are 1.
  std::vector<int> ids = {};       // Ids: one a row. Sparse: the column of each entry.
  std::vector<int> row_starts = {};       // Sparse: count + 1 offsets into the entries.
  std::vector<int> sequence_starts = {};  // Empty where the rows stand alone.
  RowNumbers numbers = {};                // These two are as in Argument.
  int first_sample = 0;
  // For one of several tasks' labels: 1 for each row that lacks it, and whose value or id is then
  // 0. It is empty if no row of the data set does.
  std::vector<uint8_t> missing = {};
  std::vector<UnknownLabel> unknown_tags = {};  // As in Argument.
};

// One batch: the rows of each data layer, in the order of Network::data().
using Feed = std::vector<Rows>;

}  // namespace paddle_mini
