#include "data/features/reading.h"

#include <algorithm>

#include "data/features/encoder.h"
#include "data/features/roles.h"
#include "data/io/split.h"

namespace paddle_mini {
namespace {

using Reads = EncoderSpec::Reads;

bool IsReadAs(const ColumnDraft& column, Reads reads) {
  return std::ranges::any_of(
      column.readers, [&](const FeedConfig* feed) { return EncoderOf(*feed).reads == reads; });
}

void KeepEarlierType(const ColumnSchema& earlier, const DataConfig& config, ColumnDraft& column) {
  const ColumnSchema::Role role = earlier.role();
  if (role != ColumnSchema::FEATURE && role != ColumnSchema::USER && role != ColumnSchema::ITEM)
    return;
  if (earlier.type() == ColumnSchema::VECTOR) return;  // Its width may grow.
  const ColumnSchema found = std::exchange(column.schema, earlier);
  column.schema.set_gaps(found.gaps());
  // These say how this data was saved.
  if (found.type() == earlier.type() && found.has_gap_word())
    column.schema.set_gap_word(found.gap_word());
  if (earlier.type() == ColumnSchema::TIME &&
      (config.has_day_first() || column.survey.ShowsDateOrder()))
    column.schema.set_day_first(found.day_first());
  column.schema.clear_role();
  column.doubt.clear();
}

// The encoder that reads a column overrides its inferred type.
void SettleType(const DataConfig& config, const std::string& path, ColumnDraft& column) {
  ColumnSchema& schema = column.schema;
  const ColumnSchema::Type found = schema.type();
  const bool orders =
      SameName(schema.name(), TimeColumnOf(config)) || schema.role() == ColumnSchema::ORDER;
  if (orders || IsReadAs(column, Reads::kNumbers)) {
    const bool may_be_time = orders || schema.role() == ColumnSchema::FEATURE;
    if (found == ColumnSchema::VECTOR) return;
    const bool is_time = may_be_time && column.survey.HasTimes() && found != ColumnSchema::NUMBER;
    if (is_time && !column.doubt.empty())
      Fail(path, ": the column ", Quote(schema.name()), " ", column.doubt);
    schema.set_type(is_time ? ColumnSchema::TIME : ColumnSchema::NUMBER);
    if (schema.type() != found) schema.clear_remark();
    return;
  }
  if (schema.role() == ColumnSchema::UNUSED) return;
  if (found != ColumnSchema::VECTOR && found != ColumnSchema::LIST)
    schema.set_type(IsReadAs(column, Reads::kText) ? ColumnSchema::TEXT : ColumnSchema::CATEGORY);
  schema.clear_unit();
  schema.clear_gap_word();
  // Ids are printed, so 007 has to stay 007.
  const auto hides_names = [](const FeedConfig* feed) { return EncoderOf(*feed).takes_the_rest; };
  if (column.survey.HasPaddedNumbers() && (schema.role() != ColumnSchema::FEATURE ||
                                           !std::ranges::all_of(column.readers, hides_names))) {
    schema.clear_by_value();
    schema.clear_remark();
  }
}

// `guessed` says whether the column is assigned to a layer by its type alone.
void NoteDoubts(const ColumnDraft& column, bool guessed, const std::string& path, Notes& notes) {
  const ColumnSchema& schema = column.schema;
  const std::string start = Cat(path, ": the column ", Quote(schema.name()), " ");
  if (guessed && !column.doubt.empty()) notes.Add(start + column.doubt);
  if (schema.role() == ColumnSchema::UNUSED && schema.remark() == "an index")
    notes.Add(start + "is an index of the rows, so it is unused. To use it, list it in a feed.");
  if (schema.role() == ColumnSchema::LABEL &&
      std::ranges::count(column.readers, false,
                         [](const FeedConfig* feed) { return EncoderOf(*feed).reads_label; }) > 1)
    notes.Add(start +
              "is the label of several layers. For a task to read its own column, give its layer "
              "that column's name.");
  if (schema.role() == ColumnSchema::QUERY && schema.gaps() > 0 && column.survey.HasOnlyNumbers())
    notes.Add(start + "has missing values, and all the rows that have one are read as one query.");
  if (schema.has_gap_word() && !column.readers.empty())
    notes.Add(Cat(start, "has ", Quote(schema.gap_word()),
                  " among its values, which is read as missing."));
}

// Numbers are parsed once, and a name is looked up once however many rows have it.
void Convert(const ColumnDraft& column, std::optional<NumberColumn>& parsed, const Table& table,
             Column& cells) {
  const ColumnSchema& schema = column.schema;
  if (column.readers.empty() || IsReadAs(column, Reads::kText) || IsMatrix(cells)) return;
  const std::string reader = "layer " + Quote(column.readers[0]->layer());
  const ColumnRef ref{table, schema.name(), reader};
  if (!IsReadAs(column, Reads::kNames)) {
    if (parsed && schema.type() == ColumnSchema::NUMBER) cells = std::move(*parsed);
    if (schema.type() == ColumnSchema::TIME) cells = ref.Numbers(schema, 0, "");
  } else if (!IsReadAs(column, Reads::kNumbers) && schema.role() != ColumnSchema::LABEL &&
             !std::holds_alternative<NameColumn>(cells)) {
    cells = NameColumn(*ref.Names(schema.type() == ColumnSchema::LIST));
  }
}

}  // namespace

Reading InferReading(const Config& config, const Graph& graph, Source& source,
                     const ReadingHints& hints, const CpuDevice& host) {
  const DataConfig& data = config.proto.data_config();
  Table& table = source.table;
  const Phase phase("finding the types of the columns");
  const auto count = static_cast<int>(table.names.size());
  const auto for_each_column = [&](const Table& rows, const auto& work) {
    constexpr size_t kLeastSharedBytes = 1 << 15;
    ForEachPart(rows.Bytes() < kLeastSharedBytes ? CallerOnly() : host, count,
                [&](int i, int /*worker*/) {
                  if (!source.stream) Phase::Report(i, count);
                  work(i);
                });
  };

  std::vector<std::optional<NumberColumn>> parsed(count);
  std::vector<ColumnSurvey> surveys(count);
  source.Sum(surveys, [&](const Table& piece) {
    for_each_column(piece, [&](int i) {
      ColumnSurvey own = surveys[i];  // Adjacent surveys would share cache lines.
      own.Add(piece.columns[piece.Find(table.names[i], "")], piece.num_rows,
              source.stream ? nullptr : &parsed[i]);
      surveys[i] = std::move(own);
    });
  });

  StoredSchema stored;
  if (hints.earlier && hints.earlier->untyped()) stored.set_untyped(true);
  std::vector<ColumnDraft> columns(count);
  for (int i = 0; i < count; ++i) {
    columns[i].survey = std::move(surveys[i]);
    columns[i].schema = columns[i].survey.Infer(table.names[i], data, columns[i].doubt);
    if (hints.earlier) KeepEarlierType((*hints.earlier)[table.names[i]], data, columns[i]);
    if (stored.untyped()) columns[i].schema.clear_by_value();
  }

  Reading reading{.feeds = AssignRoles(config, graph, table, hints, columns),
                  .positive_class = data.positive_class()};
  for (ColumnDraft& column : columns) {
    const bool guessed =
        column.readers.size() == 1 && EncoderOf(*column.readers[0]).takes_the_rest &&
        std::ranges::none_of(data.feeds(), [&](const FeedConfig& feed) {
          return feed.layer() == column.readers[0]->layer() && !feed.column().empty();
        });
    SettleType(data, table.path, column);
    NoteDoubts(column, guessed, table.path, reading.notes);
    // The other formats have columns that few models read.
    if (table.user_named || column.schema.role() != ColumnSchema::UNUSED)
      *stored.add_columns() = column.schema;
  }
  reading.schema = Schema(std::move(stored));

  GroupQueries(reading.schema, source);
  if (source.stream) return reading;
  for_each_column(table, [&](int i) {
    if (!reading.schema.untyped()) Convert(columns[i], parsed[i], table, table.columns[i]);
    parsed[i].reset();
  });
  return reading;
}

}  // namespace paddle_mini
