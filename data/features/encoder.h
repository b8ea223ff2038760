#pragma once

#include "data/batching/dataset.h"
#include "data/features/buckets.h"
#include "data/features/tally.h"
#include "data/io/parts.h"
#include "data/table.h"
#include "paddle_mini/graph/data_slot.h"
#include "paddle_mini/graph/graph.h"
#include "proto/model_file.pb.h"

// An encoder turns columns into one data layer's rows, in three steps. Counting adds each piece of
// the training data to a Tally, fitting makes of that whatever the model has to remember, and
// encoding applies that to any file.

namespace paddle_mini {

struct FitCall {
  const Graph& graph;
  int node;
  const FeedConfig& config;  // Its columns include those of layers that share its table.
  std::string where;         // Starts a message about `config`.
  const Table& table;        // In counting, a piece; in fitting, the first one.
  const CpuDevice& host = CallerOnly();
  bool may_drop_buckets =
      false;  // Whether the buckets that nothing falls into may go without rows.

  InputKind kind() const { return graph.KindOf(node); }
  const TextColumn& text(int index = 0) const {
    return table.Text(config.column(index), Consumer());
  }
  // Calls visit(index of the column, that column, row). It goes row by row, so that names are met
  // in the same order however the data is cut into pieces.
  void ForEachCell(const auto& visit) const { ForEachCell(0, table.num_rows, visit); }
  void ForEachCell(int begin, int end, const auto& visit) const {
    std::vector<const TextColumn*> columns(config.column_size());
    for (int col = 0; col < config.column_size(); ++col) columns[col] = &text(col);
    for (int row = begin; row < end; ++row) {
      for (int col = 0; col < config.column_size(); ++col) visit(col, *columns[col], row);
    }
  }
  // Has the threads call count(begin, end, tally) on ranges of the rows, and adds up their tallies.
  void CountRanges(Tally& tally, const std::function<void(int, int, Tally&)>& count) const;
  // The width that the layer's size, or a layer that it feeds, binds it to; or 0.
  int DeclaredWidth() const;
  // Its most demanding consumer, described for a message.
  std::string Consumer() const;
};

// What encoding looks things up in. It is slow to build, so those who encode often keep it.
struct FeedIndex {
  explicit FeedIndex(const FittedFeed& feed) : classes(feed.classes()), buckets(feed) {}

  Vocabulary classes;
  BucketRows buckets;
};

struct EncodeCall {
  const FittedFeed& fitted;
  const DataSlot& slot;
  Table& table;  // For notes, and for taking a column that `may_take` allows.
  bool may_take;
  const Vocabulary& known;  // The fitted classes, for looking up.
  const BucketRows& buckets;
  const CpuDevice& host;

  const std::string& consumer() const {
    return slot.rules.empty() ? slot.name : slot.rules[0].owner;
  }
  const TextColumn& text(int index = 0) const {
    return table.Text(fitted.column(index), consumer());
  }
  std::vector<const TextColumn*> texts() const;

  // Has the threads call add(begin, end, rows) on ranges of the table's rows, and joins the sparse
  // rows that they make. Each returns how many values it found no place for, and `unknown` gets the
  // sum.
  Rows SparseRows(const std::function<int64_t(int, int, Rows&)>& add, int64_t& unknown) const;
};

struct EncoderSpec {
  std::string type;
  std::vector<std::string> settings;  // The fields of FeedConfig that it reads.
  std::vector<std::string> scalings;
  void (*count)(const FitCall&, Tally&);  // May be null.
  void (*fit)(const FitCall&, const Tally&, FittedFeed&);
  Dataset::Part (*encode)(const EncodeCall&);
  // Whether a feed from a model file has the form and the sizes that `fit` gives.
  bool (*is_sound)(const FittedFeed&) = nullptr;
};

using EncoderRegistry = Registry<EncoderSpec>;

struct RegisterEncoder {
  explicit RegisterEncoder(EncoderSpec spec) { EncoderRegistry::Add(std::move(spec)); }
};

}  // namespace paddle_mini
