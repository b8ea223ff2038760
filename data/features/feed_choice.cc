#include "data/features/feed_choice.h"

#include <algorithm>
#include <set>

#include "data/features/encoder.h"
#include "data/features/encoders/numbers.h"

namespace paddle_mini {
namespace {

// Whether labels that could be numbers or classes are classes.
bool NamesClasses(const FitCall& call) {
  const InputKind kind = call.kind();
  if (kind >= InputKind::kLabelSet || call.graph.node(call.node).options.Text("form") == "ids")
    return true;
  if (kind != InputKind::kTarget && kind != InputKind::kSoftLabel) return false;
  const TextColumn& column = call.text();
  if (call.DeclaredWidth() > 1) return column[0].find_first_of(",.") == std::string_view::npos;
  if (kind == InputKind::kTarget) return false;
  // Two labels such as -1 and +1, or two words, cannot be probabilities.
  std::set<std::string_view> labels;
  for (int row = 0; row < column.size() && labels.size() <= 4; ++row) labels.insert(column[row]);
  return labels.size() <= 4 && std::ranges::any_of(labels, [](std::string_view label) {
           const double number = Parse<double>(label).value_or(-1);
           return number == -1 || number == 2;
         });
}

class FeedChooser {
 public:
  FeedChooser(const Config& config, const Graph& graph, const Table& table, const CpuDevice& host)
      : data_(config.proto.data_config()), graph_(graph), table_(table), host_(host) {
    for (const int node : graph.data_nodes()) {
      const auto listed =
          std::ranges::find(data_.feeds(), graph.node(node).name, &FeedConfig::layer);
      const bool found = listed != data_.feeds().end();
      choices_.push_back({node, found ? *listed : FeedConfig(),
                          found
                              ? BlameFeed(config, static_cast<int>(listed - data_.feeds().begin()))
                              : graph.Blame(node)});
      choices_.back().config.set_layer(graph.node(node).name);
    }
  }

  // Layers that know their columns choose first, and the others share out what is left.
  std::vector<FeedChoice> Choose() {
    for (const std::string& column : {data_.split_by(), data_.split_by_time()}) {
      if (!column.empty()) taken_.insert(table_.names[table_.Find(column, "the split")]);
    }
    for (FeedChoice& choice : choices_) {
      if (!ReadsLabel(choice)) TakeOwnColumns(choice);
    }
    const std::set<std::string> taken_by_inputs = taken_;
    for (FeedChoice& choice : choices_) {
      if (ReadsLabel(choice)) Take(choice, LabelColumn(taken_by_inputs));
    }
    for (FeedChoice& choice : choices_) {
      if (!TakesManyColumns(choice)) TakeNextColumn(choice);
    }
    for (FeedChoice& choice : choices_) {
      if (TakesManyColumns(choice)) TakeTheRest(choice);
      ChooseEncoder(choice);
    }
    return std::move(choices_);
  }

 private:
  static bool TakesManyColumns(const FeedChoice& choice) {
    return choice.config.encoder() == "numbers" || choice.config.encoder() == "categories";
  }

  static bool ReadsText(const FeedChoice& choice) {
    const std::string& encoder = choice.config.encoder();
    return encoder == "text" || encoder == "words" || encoder == "tokens";
  }

  // Whether a layer asks for it as sequences, which only its cells can hold.
  bool NeedsSequenceCells(const FeedChoice& choice) const {
    return table_.queries.empty() &&
           std::ranges::any_of(graph_.node(choice.node).uses, [&](Graph::Use use) {
             return graph_.node(use.node).inputs[use.input].spec->sequence;
           });
  }

  bool ReadsLabel(const FeedChoice& choice) const {
    const InputKind kind = graph_.KindOf(choice.node);
    const bool is_label = IsLabel(kind) && kind != InputKind::kNegatives;
    return choice.config.column().empty() &&
           (is_label || choice.config.encoder() == "class_weights");
  }

  std::string LabelColumn(const std::set<std::string>& taken_by_inputs) const {
    if (!table_.user_named || data_.has_label_column() || table_.IndexOf(data_.label_column()))
      return data_.label_column();
    const auto last =
        std::find_if(table_.names.rbegin(), table_.names.rend(),
                     [&](const std::string& name) { return !taken_by_inputs.contains(name); });
    return last == table_.names.rend() ? data_.label_column() : *last;
  }

  void Take(FeedChoice& choice, const std::string& column) {
    choice.config.add_column(table_.names[table_.Find(column, graph_.Describe(choice.node))]);
    taken_.insert(*choice.config.column().rbegin());
  }

  void TakeOwnColumns(FeedChoice& choice) {
    const InputKind kind = graph_.KindOf(choice.node);
    const std::string& layer = choice.config.layer();
    std::vector<std::string> columns(choice.config.column().begin(), choice.config.column().end());
    choice.config.clear_column();
    if (kind == InputKind::kNegatives) return choice.config.set_encoder("negatives");
    if (columns.empty() && !TakesManyColumns(choice)) {
      if (graph_.matcher() && (layer == "user" || layer == "item")) {
        columns = {layer == "user" ? data_.user_column() : data_.item_column()};
      } else if (table_.IndexOf(layer) && !Parse<int>(layer)) {
        columns = {layer};
      } else if (kind == InputKind::kWeight) {
        columns = {"weight"};
      }
    }
    for (const std::string& column : columns) Take(choice, column);
  }

  void TakeNextColumn(FeedChoice& choice) {
    if (!choice.config.column().empty() || choice.config.encoder() == "negatives") return;
    for (const std::string& name : table_.names) {
      const bool is_input = table_.user_named
                                ? !ReadsText(choice) || !NamesAnId(name)
                                : name == "features" || name == "text" || name == "word";
      if (is_input && !taken_.contains(name) && !graph_.matcher()) return Take(choice, name);
    }
    Fail(choice.where, "it is not clear what it reads in ", table_.path,
         ". Say so, with feeds { layer: ", Quote(choice.config.layer()),
         " column: ... } in data_config; the columns are: ", Join(table_.names, ", "), ".");
  }

  void TakeTheRest(FeedChoice& choice) {
    if (!choice.config.column().empty()) return;
    if (!table_.user_named || graph_.matcher())
      Fail(choice.where, "it needs its columns listed, as in column: [\"a\", \"b\"].");
    for (const std::string& name : table_.names) {
      if (taken_.contains(name) || HoldsNumbers(name, table_.Text(name, ""), host_) !=
                                       (choice.config.encoder() == "numbers"))
        continue;
      Take(choice, name);
    }
  }

  void ChooseEncoder(FeedChoice& choice) const {
    FeedConfig& config = choice.config;
    if (config.column_size() > 1 && !TakesManyColumns(choice) && config.encoder() != "text")
      Fail(choice.where, "it reads one column. Keep one.");
    if (config.has_encoder()) return;
    const FitCall call{graph_, choice.node, config, choice.where, table_};
    if (!std::holds_alternative<TextColumn>(table_.columns[*table_.IndexOf(config.column(0))])) {
      config.set_encoder("features");
    } else if (call.kind() == InputKind::kClassLabel && NeedsSequenceCells(choice)) {
      config.set_encoder("tokens");
    } else if (!IsModelInput(call.kind())) {
      config.set_encoder(NamesClasses(call) ? "classes" : "targets");
    } else if (config.column(0) == "text" && !table_.user_named) {
      config.set_encoder(graph_.takes_sequences() ? "words" : "text");
    } else if (!table_.user_named && table_.IndexOf("word")) {
      config.set_encoder("ids");
    } else if (graph_.matcher() && (SameName(config.column(0), data_.user_column()) ||
                                    SameName(config.column(0), data_.item_column()))) {
      config.set_encoder("ids");
    } else {
      Fail(choice.where, "it is not clear how to read the column ", Quote(config.column(0)),
           ". Add feeds { layer: ", Quote(config.layer()),
           " encoder: ... } to data_config, with one of: text, words, tokens, ids, numbers, "
           "categories.");
    }
  }

  const DataConfig& data_;
  const Graph& graph_;
  const Table& table_;
  const CpuDevice& host_;
  std::vector<FeedChoice> choices_;
  std::set<std::string> taken_;
};

}  // namespace

std::vector<FeedChoice> ChooseFeeds(const Config& config, const Graph& graph, const Table& table,
                                    const CpuDevice& host) {
  return FeedChooser(config, graph, table, host).Choose();
}

std::string BlameFeed(const Config& config, int index, std::string_view field) {
  return Cat(config.source.At(Cat("data_config.feeds[", index, "].", field)), "the feed of ",
             Quote(config.proto.data_config().feeds(index).layer()), ": ");
}

}  // namespace paddle_mini
