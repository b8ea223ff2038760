#pragma once

#include "data/dataset.h"
#include "data/table.h"
#include "data/tally.h"
#include "paddle_mini/data_slot.h"
#include "paddle_mini/graph.h"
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

  InputKind kind() const { return graph.KindOf(node); }
  const TextColumn& text(int index = 0) const {
    return table.Text(config.column(index), Consumer());
  }
  // Calls visit(index of the column, that column, row). It goes row by row, so that names are met
  // in the same order however the data is cut into pieces.
  void ForEachCell(const auto& visit) const {
    std::vector<const TextColumn*> columns(config.column_size());
    for (int col = 0; col < config.column_size(); ++col) columns[col] = &text(col);
    for (int row = 0; row < table.num_rows; ++row) {
      for (int col = 0; col < config.column_size(); ++col) visit(col, *columns[col], row);
    }
  }
  // The width that the layer's size, or a layer that it feeds, binds it to; or 0.
  int DeclaredWidth() const;
  // Its most demanding consumer, described for a message.
  std::string Consumer() const;
};

struct EncodeCall {
  const FittedFeed& fitted;
  const DataSlot& slot;
  Table& table;  // For notes, and for taking a column that `may_take` allows.
  bool may_take;
  const Vocabulary& known;  // The fitted classes, for looking up.

  const std::string& consumer() const {
    return slot.rules.empty() ? slot.name : slot.rules[0].owner;
  }
  const TextColumn& text(int index = 0) const {
    return table.Text(fitted.column(index), consumer());
  }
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
