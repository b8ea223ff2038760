#include "data/features/roles.h"

#include <algorithm>

#include "data/features/encoder.h"
#include "data/io/side_files.h"

namespace paddle_mini {
namespace {

using ColumnRole = ColumnSchema::Role;

bool IsRowIndex(const Table& table, const std::string& name) {
  return std::ranges::count(table.unnamed, name) > 0 || name.starts_with("Unnamed: ") ||
         name.starts_with("__index_level_");
}

class RoleAssigner {
 public:
  RoleAssigner(const Config& config, const Graph& graph, const Table& table,
               const ReadingHints& hints, std::vector<ColumnDraft>& columns)
      : source_(config.source),
        data_(config.proto.data_config()),
        graph_(graph),
        table_(table),
        hints_(hints),
        columns_(columns) {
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

  // What the config names comes first, then what a layer's name matches, and last the guesses.
  std::vector<FeedChoice> Assign() {
    GiveNamedRoles();
    for (FeedChoice& choice : choices_) {
      if (!ReadsLabel(choice)) TakeOwnColumns(choice);
    }
    GiveUsualRoles();
    TakeLabels();
    for (FeedChoice& choice : choices_) {
      if (SpecOf(choice).reads_pair) TakePair(choice);
      if (!SpecOf(choice).takes_the_rest) TakeNextColumn(choice);
    }
    for (FeedChoice& choice : choices_) {
      if (SpecOf(choice).takes_the_rest) TakeTheRest(choice);
      ChooseEncoder(choice);
    }
    return std::move(choices_);
  }

 private:
  static const EncoderSpec& SpecOf(const FeedChoice& choice) {
    static const EncoderSpec kUnchosen{};
    return choice.config.has_encoder() ? EncoderOf(choice.config) : kUnchosen;
  }

  static bool IsFree(const ColumnDraft& column) {
    return column.giver.empty() && column.readers.empty();
  }

  // A model that is fine-tuned keeps its features.
  bool MayGuessAbout(const ColumnDraft& column) const {
    return IsFree(column) && (!hints_.earlier || (*hints_.earlier)[column.schema.name()].role() !=
                                                     ColumnSchema::FEATURE);
  }

  void Give(const std::string& name, ColumnRole role, const std::string& field) {
    if (name.empty()) return;
    ColumnDraft& column = columns_[table_.Find(name, field)];
    const bool only_splits = role == ColumnSchema::GROUP || role == ColumnSchema::ORDER;
    if (column.giver.empty()) {
      column.giver = field;
      column.schema.set_role(role);
    } else if (column.schema.role() != role &&
               (!only_splits || column.schema.role() == ColumnSchema::UNUSED)) {
      Fail(source_.At("data_config." + field), "the column ", Quote(name), " is named by both ",
           column.giver, " and ", field, ", but can have one role. Keep one.");
    }
  }

  void GiveNamedRoles() {
    for (const std::string& name : data_.ignore_columns())
      Give(name, ColumnSchema::UNUSED, "ignore_columns");
    for (const auto& [role, name] : hints_.roles)
      Give(name, role, role == ColumnSchema::USER ? "user_column" : "item_column");
    Give(data_.query_column(), ColumnSchema::QUERY, "query_column");
    Give(WeightColumnOf(data_, table_), ColumnSchema::WEIGHT, "weight_column");
    Give(data_.position_column(), ColumnSchema::POSITION, "position_column");
    Give(data_.time_column(), ColumnSchema::ORDER, "time_column");
    Give(data_.split_by_time(), ColumnSchema::ORDER, "split_by_time");
    Give(data_.split_by(), ColumnSchema::GROUP, "split_by");
  }

  bool RanksRows() const {
    return std::ranges::any_of(choices_, [&](const FeedChoice& choice) {
      return graph_.KindOf(choice.node) == InputKind::kRelevance && !SpecOf(choice).makes_sequences;
    });
  }

  bool HasQueries() const {
    return !table_.queries.empty() || std::ranges::any_of(columns_, [](const ColumnDraft& column) {
      return column.schema.role() == ColumnSchema::QUERY;
    });
  }

  void GiveUsualRoles() {
    if (!table_.user_named) return;  // Such a format groups its own rows.
    bool has_query = !data_.query_column().empty() ||
                     (hints_.earlier && hints_.earlier->untyped() && !graph_.takes_sequences());
    for (const std::string& name : {Cat(kQueryFileColumn), Cat(kQueryColumn), Cat("query_id")}) {
      const std::optional<int> index = table_.IndexOf(name);
      if (!index || (name == "query_id" && !graph_.takes_sequences())) continue;
      ColumnDraft& column = columns_[*index];
      if (!MayGuessAbout(column) && column.schema.role() != ColumnSchema::GROUP) continue;
      // To a model that does not rank, a few values or some missing values make it an ordinary
      // column.
      const bool is_ordinary = !column.survey.HasManyValues() || column.schema.gaps() > 0;
      if (is_ordinary && !graph_.takes_sequences() && name == kQueryColumn) continue;
      // Only a ranker groups cells that hold sequences into more of them.
      const bool has_sequence_cells =
          !RanksRows() && std::ranges::any_of(choices_, [](const FeedChoice& choice) {
            return SpecOf(choice).makes_sequences;
          });
      column.giver = "its name";
      if (!std::exchange(has_query, true) && !has_sequence_cells)
        column.schema.set_role(ColumnSchema::QUERY);
    }
    // A layer of ids that names no column may be meant for one that numbers the rows.
    const bool has_ids_to_find = std::ranges::any_of(choices_, [](const FeedChoice& choice) {
      return SpecOf(choice).reads == EncoderSpec::Reads::kNames &&
             SpecOf(choice).shares_vocabulary && choice.config.column().empty();
    });
    for (ColumnDraft& column : columns_) {
      const std::string& name = column.schema.name();
      if (name == kWeightFileColumn && IsFree(column)) column.giver = "its name";
      const bool is_index =
          IsRowIndex(table_, name) || (!has_ids_to_find && column.survey.IsIndex(name));
      if (!is_index || !MayGuessAbout(column)) continue;
      column.giver = "its name";
      column.schema.set_remark("an index");
    }
  }

  bool ReadsLabel(const FeedChoice& choice) const {
    const InputKind kind = graph_.KindOf(choice.node);
    return choice.config.column().empty() &&
           ((IsLabel(kind) && kind != InputKind::kNegatives) || SpecOf(choice).reads_label);
  }

  std::optional<int> Namesake(const FeedChoice& choice) const {
    const std::string& layer = choice.config.layer();
    return Parse<int>(layer) ? std::nullopt : table_.IndexOf(layer);
  }

  // Of several tasks, each reads the column of its layer's name if there is one.
  void TakeLabels() {
    const auto is_task = [&](const FeedChoice& choice) {
      return IsLabel(graph_.KindOf(choice.node)) && !SpecOf(choice).is_sampled;
    };
    const bool has_several = std::ranges::count_if(choices_, is_task) > 1;
    const bool is_named =
        !table_.user_named || data_.has_label_column() || table_.IndexOf(data_.label_column());
    std::string usual = data_.label_column(), room;
    for (const ColumnDraft& column : columns_) {
      // A rare key that the first line lacks comes last.
      const bool may_be_late =
          table_.has_optional_columns && column.survey.IsMostlyGaps() &&
          SpellCell(table_.columns[&column - columns_.data()], 0, room).empty();
      if (!is_named && IsFree(column) && !may_be_late) usual = column.schema.name();
    }
    for (FeedChoice& choice : choices_) {
      const std::optional<int> own = Namesake(choice);
      if (!ReadsLabel(choice) || !is_task(choice) || !own || !IsFree(columns_[*own]) ||
          (is_named && !has_several))
        continue;
      Take(choice, table_.names[*own]);
      if (!has_several) usual = table_.names[*own];
    }
    for (FeedChoice& choice : choices_) {
      if (ReadsLabel(choice)) Take(choice, usual);
    }
  }

  void Take(FeedChoice& choice, const std::string& name) {
    ColumnDraft& column = columns_[table_.Find(name, graph_.Describe(choice.node))];
    const InputKind kind = graph_.KindOf(choice.node);
    const ColumnRole before = column.schema.role();
    const ColumnRole role = RoleOf(SpecOf(choice), kind);
    if (column.giver == "ignore_columns" ||
        (role == ColumnSchema::LABEL &&
         (column.giver == "query_column" || column.giver == "weight_column" ||
          column.giver == "position_column"))) {
      Fail(choice.where, "it reads the column ", Quote(column.schema.name()), ", which ",
           column.giver, " names too. A column has one role, so change one of them.");
    }
    if (before == ColumnSchema::UNUSED ||
        (role != ColumnSchema::FEATURE && before == ColumnSchema::FEATURE))
      column.schema.set_role(role);
    choice.config.add_column(column.schema.name());
    column.readers.push_back(&choice.config);
  }

  void TakeOwnColumns(FeedChoice& choice) {
    const InputKind kind = graph_.KindOf(choice.node);
    const std::string& layer = choice.config.layer();
    std::vector<std::string> names(choice.config.column().begin(), choice.config.column().end());
    choice.config.clear_column();
    if (kind == InputKind::kNegatives) return choice.config.set_encoder("negatives");
    if (names.empty() && !SpecOf(choice).takes_the_rest && !SpecOf(choice).reads_pair) {
      const bool reads_item = layer == "item" || choice.config.history();
      const auto role = hints_.roles.find(reads_item        ? ColumnSchema::ITEM
                                          : layer == "user" ? ColumnSchema::USER
                                                            : ColumnSchema::UNUSED);
      if (role != hints_.roles.end()) {
        names = {role->second};
      } else if (kind == InputKind::kWeight) {
        names = {WeightColumnOf(data_, table_, layer)};
      } else if (Namesake(choice)) {
        names = {layer};
      }
    }
    for (const std::string& name : names) Take(choice, name);
  }

  void TakeNextColumn(FeedChoice& choice) {
    if (!choice.config.column().empty() || SpecOf(choice).is_sampled) return;
    for (const ColumnDraft& column : columns_) {
      const std::string& name = column.schema.name();
      const bool is_input =
          table_.user_named ? SpecOf(choice).reads != EncoderSpec::Reads::kText || !NamesAnId(name)
                            : name == "features" || name == "text" || name == "word";
      if (is_input && IsFree(column) && hints_.roles.empty()) return Take(choice, name);
    }
    Fail(choice.where, "it is not clear what it reads in ", table_.path,
         ". Say so, with feeds { layer: ", Quote(choice.config.layer()),
         " column: ... } in data_config; the columns are: ", Join(table_.names, ", "), ".");
  }

  // Those named query and document, or else the next that are free.
  std::vector<std::string> PairOfColumns() const {
    std::vector<std::string> free, pair = {"query", "document"};
    std::string query;
    for (const ColumnDraft& column : columns_) {
      const std::string& name = column.schema.name();
      if (SameName(name, pair[0]) || SameName(name, pair[1]) || NamesAnId(name)) continue;
      if (IsFree(column)) free.push_back(name);
      if (column.schema.role() == ColumnSchema::QUERY && name != kQueryColumn) query = name;
    }
    const auto lacks = [&](const std::string& name) { return !table_.IndexOf(name); };
    if (lacks(pair[0]) && !query.empty() && std::ssize(free) < std::ranges::count_if(pair, lacks))
      free.insert(free.begin(), query);
    auto next = free.begin();
    for (std::string& name : pair) {
      if (lacks(name) && next != free.end()) name = *next++;
    }
    return pair;
  }

  // The tokens and the segments of a pair are two layers that read the same columns. With nothing
  // else to group by, a ranker's rows are one query if their first text is the same.
  void TakePair(FeedChoice& choice) {
    const auto other = std::ranges::find_if(choices_, [](const FeedChoice& any) {
      return SpecOf(any).reads_pair && !any.config.column().empty();
    });
    if (choice.config.column().empty()) {
      for (const std::string& name :
           other == choices_.end()
               ? PairOfColumns()
               : std::vector(other->config.column().begin(), other->config.column().end()))
        Take(choice, name);
    }
    if (RanksRows() && !HasQueries())
      columns_[table_.Find(choice.config.column(0), "")].schema.set_role(ColumnSchema::QUERY);
  }

  void TakeTheRest(FeedChoice& choice) {
    if (!choice.config.column().empty()) return;
    if (!table_.user_named || !hints_.roles.empty())
      Fail(choice.where, "it needs its columns listed, as in column: [\"a\", \"b\"].");
    for (ColumnDraft& column : columns_) {
      const ColumnSchema::Type type = column.schema.type();
      const bool has_numbers = type == ColumnSchema::NUMBER || type == ColumnSchema::TIME ||
                               type == ColumnSchema::VECTOR;
      if (IsFree(column) && has_numbers == (SpecOf(choice).reads == EncoderSpec::Reads::kNumbers))
        Take(choice, column.schema.name());
    }
  }

  // Whether a layer asks for it as sequences, which only its cells can hold.
  bool NeedsSequenceCells(const FeedChoice& choice) const {
    return !HasQueries() && std::ranges::any_of(graph_.node(choice.node).uses, [&](Graph::Use use) {
      return graph_.node(use.node).inputs[use.input].spec->sequence;
    });
  }

  // Whether labels that could be numbers or classes are classes.
  bool NamesClasses(int node, const ColumnSurvey& survey) const {
    const InputKind kind = graph_.KindOf(node);
    if (kind >= InputKind::kLabelSet || graph_.node(node).options.Text("form") == "ids")
      return true;
    if (kind != InputKind::kTarget && kind != InputKind::kSoftLabel) return false;
    if (DeclaredWidthOf(graph_, node) > 1) return !survey.HasFractionsOrSeveral();
    const bool is_told = data_.has_positive_class() && !survey.HasFractionsOrSeveral();
    return kind == InputKind::kSoftLabel && (is_told || survey.NamesTwoClasses());
  }

  void ChooseEncoder(FeedChoice& choice) const {
    FeedConfig& config = choice.config;
    if (config.column_size() > 1 && !SpecOf(choice).takes_the_rest && !SpecOf(choice).joins_columns)
      Fail(choice.where, "it reads one column. Keep one.");
    if (config.has_encoder()) return;
    const InputKind kind = graph_.KindOf(choice.node);
    const ColumnDraft& column = columns_[table_.Find(config.column(0), "")];
    const ColumnRole role = column.schema.role();
    if (column.schema.type() == ColumnSchema::VECTOR) {
      config.set_encoder(kind == InputKind::kTarget && column.schema.width() > 0 ? "targets"
                                                                                 : "features");
    } else if (kind == InputKind::kClassLabel && NeedsSequenceCells(choice)) {
      config.set_encoder("tokens");
    } else if (!IsModelInput(kind)) {
      config.set_encoder(NamesClasses(choice.node, column.survey) ? "classes" : "targets");
    } else if (config.column(0) == "text" && !table_.user_named) {
      config.set_encoder(graph_.takes_sequences() ? "words" : "text");
    } else if ((!table_.user_named && table_.IndexOf("word")) || role == ColumnSchema::USER ||
               role == ColumnSchema::ITEM) {
      config.set_encoder("ids");
    } else {
      Fail(choice.where, "it is not clear how to read the column ", Quote(config.column(0)),
           ". Add feeds { layer: ", Quote(config.layer()),
           " encoder: ... } to data_config, with one of: text, words, tokens, ids, numbers, "
           "categories.");
    }
  }

  const SourceMap& source_;
  const DataConfig& data_;
  const Graph& graph_;
  const Table& table_;
  const ReadingHints& hints_;
  std::vector<ColumnDraft>& columns_;
  std::vector<FeedChoice> choices_;
};

}  // namespace

std::vector<FeedChoice> AssignRoles(const Config& config, const Graph& graph, const Table& table,
                                    const ReadingHints& hints, std::vector<ColumnDraft>& columns) {
  return RoleAssigner(config, graph, table, hints, columns).Assign();
}

std::string WeightColumnOf(const DataConfig& config, const Table& table) {
  if (!config.weight_column().empty()) return config.weight_column();
  if (!table.user_named && table.IndexOf("weight")) return "weight";
  return table.IndexOf(kWeightFileColumn) ? kWeightFileColumn : "";
}

std::string WeightColumnOf(const DataConfig& config, const Table& table, const std::string& layer) {
  const std::string weights = WeightColumnOf(config, table);
  const bool has_namesake = !Parse<int>(layer) && table.IndexOf(layer);
  if (weights.empty()) return has_namesake ? layer : "weight";
  return has_namesake && layer != "weight" ? layer : weights;
}

std::string BlameFeed(const Config& config, int index, std::string_view field) {
  return Cat(config.source.At(Cat("data_config.feeds[", index, "].", field)), "the feed of ",
             Quote(config.proto.data_config().feeds(index).layer()), ": ");
}

}  // namespace paddle_mini
