#pragma once

#include "data/batching/dataset.h"
#include "data/features/buckets.h"
#include "data/features/schema.h"
#include "data/features/tally.h"
#include "data/io/parts.h"
#include "data/io/weighing.h"
#include "data/typed_columns.h"
#include "paddle_mini/base/progress.h"
#include "paddle_mini/graph/data_slot.h"
#include "paddle_mini/graph/graph.h"
#include "paddle_mini/onnx_form.h"

// An encoder turns columns into one data layer's rows, in three steps. Counting adds each piece of
// the training data to a Tally, fitting turns that into what the model stores, and encoding applies
// that to any table.

namespace paddle_mini {

// The columns of a table that one feed reads.
struct FeedColumns {
  Table& table;
  const Schema& schema;
  const google::protobuf::RepeatedPtrField<std::string>& names;
  const std::string& consumer;  // The layer that wants them, described for a message.
  const CpuDevice& host;
  std::span<const double> weights = {};  // In fitting: each row's, if it has one.

  int size() const { return names.size(); }
  ColumnRef column(int index = 0) const { return {table, names[index], consumer}; }
  const ColumnSchema& type(int index = 0) const { return schema[names[index]]; }

  double Weight(int row) const { return weights.empty() ? 1 : weights[row]; }
  int64_t Repeats(int row) const { return weights.empty() ? 1 : RepeatsOf(weights[row]); }

  // For each name, the weighted count of the rows that have it.
  std::vector<int64_t> UsesOf(const NameColumn& cells) const;

  std::vector<MaybeBorrowed<TextColumn>> Texts() const;
  std::vector<MaybeBorrowed<NameColumn>> Names() const;

  // Has the threads call work(index) for each column.
  void ForEachColumn(const auto& work) const {
    const size_t bytes = size_t{8} * table.num_rows * size();
    RowRanges(host, size(), bytes).ForEach([&](int /*range*/, int begin, int end) {
      for (int index = begin; index < end; ++index) {
        Phase::Report(index - begin, end - begin);
        work(index);
      }
    });
  }
};

constexpr int64_t kMostClassCount = int64_t{1} << 32;

// The width that a data layer's size, or a layer that it feeds, binds it to; or 0.
int DeclaredWidthOf(const Graph& graph, int node);

// In counting, `table` is a piece of the data; in fitting, it is the first one.
struct FitCall : FeedColumns {
  const Graph& graph;
  int node;
  const FeedConfig& config;  // Its columns include those of layers that share its table.
  const std::string& where;  // Starts a message about `config`.
  bool may_drop_buckets;     // Whether the buckets that nothing falls into may go without rows.
  const std::string& positive_class;  // As the config gives it; or empty.
  Notes& notes;

  InputKind kind() const { return graph.KindOf(node); }
  int DeclaredWidth() const { return DeclaredWidthOf(graph, node); }

  // Has the threads call count(begin, end, tally) on ranges of the rows, and adds up their tallies.
  void CountRanges(Tally& tally, const std::function<void(int, int, Tally&)>& count) const;

  // Calls count(column, name, rows that have it) for each distinct name of each column. They come
  // in order of first appearance, row by row, so the order is the same however the data is cut into
  // pieces.
  void CountNames(const std::function<void(int, std::string_view, int64_t)>& count) const;
};

// What encoding looks things up in. It is slow to build, so a Preprocessor keeps it.
struct FeedIndex {
  explicit FeedIndex(const FittedFeed& feed) : classes(feed.classes()), buckets(feed) {}

  Vocabulary classes;
  BucketRows buckets;
};

struct EncodeCall : FeedColumns {
  const FittedFeed& fitted;
  const DataSlot& slot;
  const Vocabulary& known;  // The fitted classes, for looking up.
  const BucketRows& buckets;
  bool may_take;  // Whether it may empty the column that it reads.
  Dataset& data;

  // Counts cells of a column that are unlike the training data. `what` follows "3 cells".
  void Surprise(int index, int64_t count, std::string_view noun, std::string_view what) const;

  // Has the threads call add(begin, end, rows) on ranges of the table's rows, and joins the sparse
  // rows that they make in `out`. It returns the sum of what they return.
  int64_t SparseRows(const std::function<int64_t(int, int, Rows&)>& add, Rows& out) const;
};

// For a loop over rows: now and then it shows how far that has come, and lets the run be stopped.
inline void ReportRow(int row, int begin, int end) {
  if (row % 1024 == 0) Phase::Report(row - begin, end - begin);
}

// Whether a data layer is in a recommender's user tower alone, under a cost that takes histories.
bool MayBeHistory(const Graph& graph, int node);

// Whether some rows may lack this label, as they may when the model has several tasks.
bool MayLackLabel(const Schema& schema, const std::string& column);

inline void MarkMissing(int row, Rows& rows) {
  rows.missing.resize(rows.count);
  rows.missing[row] = 1;
}

// Adds an input to an ONNX model, and returns it. Its name is the data layer's and the suffix, and
// its last axis is given.
using AddOnnxInput = std::function<OnnxValue(const std::string& suffix, OnnxType, OnnxGraph::Axis)>;

struct EncoderSpec {
  enum class Reads { kText, kNames, kNumbers, kMatrix, kNothing };

  std::string type;
  Reads reads = Reads::kNothing;
  std::vector<std::string> settings = {};  // The fields of FeedConfig that it reads.
  std::vector<std::string> scalings = {};
  bool takes_the_rest = false;     // By default it reads all the remaining columns of its kind.
  bool joins_columns = false;      // It reads several columns as one.
  bool shares_vocabulary = false;  // Layers that pick rows of one table are fitted together.
  bool makes_sequences = false;    // Each cell gives a row for each of its steps.
  bool reads_pair = false;         // It reads a query and a document.
  bool reads_label = false;        // It reads the label, whatever its layer is for.
  bool is_sampled = false;         // Its rows are made for each batch, so it has no `encode`.

  void (*count)(const FitCall&, Tally&) = nullptr;
  void (*fit)(const FitCall&, const Tally&, FittedFeed&) = nullptr;
  // The part comes with no rows, and with the memory of its last use.
  void (*encode)(const EncodeCall&, Dataset::Part&) = nullptr;
  // Whether a feed from a model file has the form and the sizes that `fit` gives.
  bool (*is_sound)(const FittedFeed&, const Schema&) = nullptr;
  // Rewrites a feed from format version 1 or 2 as `fit` would now store it.
  void (*upgrade)(FittedFeed&) = nullptr;
  // For an encoder of numbers: what `encode` does, in ONNX. Ids are looked up outside of the model.
  OnnxRows (*to_onnx)(const FittedFeed&, const Schema&, const AddOnnxInput&) = nullptr;
};

using EncoderRegistry = Registry<EncoderSpec>;

// Of a FeedConfig or a FittedFeed.
const EncoderSpec& EncoderOf(const auto& feed) {
  return EncoderRegistry::Find(feed.encoder(), "the model has the unknown encoder");
}

// The role of a column that is read so for a layer of that kind.
inline ColumnSchema::Role RoleOf(const EncoderSpec& encoder, InputKind kind) {
  return IsLabel(kind) || encoder.reads_label ? ColumnSchema::LABEL
         : kind == InputKind::kWeight         ? ColumnSchema::WEIGHT
                                              : ColumnSchema::FEATURE;
}

struct RegisterEncoder {
  explicit RegisterEncoder(EncoderSpec spec) { EncoderRegistry::Add(std::move(spec)); }
};

// How wide a matrix the `features` encoder reads. The piecewise-linear encoding adds to that.
inline int NumFeatures(const FittedFeed& feed) {
  return feed.numbers().empty() ? feed.width() : feed.numbers_size();
}

}  // namespace paddle_mini
