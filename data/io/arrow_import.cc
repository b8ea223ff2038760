#include "data/io/arrow_import.h"

#include <malloc.h>

#include <algorithm>
#include <limits>
#include <system_error>
#include <utility>

#include "data/features/vocabulary.h"
#include "data/io/arrow_scalars.h"
#include "data/io/cell_text.h"
#include "data/io/pandas_index.h"

namespace paddle_mini {
namespace {

// Moves a schema or an array, as the specification has it done.
template <class T>
std::shared_ptr<T> TakeOver(T& source) {
  const auto release = [](T* own) {
    if (own->release != nullptr) own->release(own);
    delete own;
  };
  return std::shared_ptr<T>(new T(std::exchange(source, {})), release);
}

bool IsArrowStruct(const ArrowSchema& type) { return std::string_view(type.format) == "+s"; }

bool IsArrowList(std::string_view format) {
  return format == "+l" || format == "+L" || format.starts_with("+w:");
}

ArrowChunk FieldOf(const ArrowChunk& parent, int64_t field) {
  const ArrowArray* array = parent.array->children[field];
  ArrowChunk chunk{array, array->offset + parent.first, parent.count, parent.owner};
  for (int64_t row = 0; parent.MayHaveNulls() && row < parent.count; ++row)
    chunk.null_parents.push_back(parent.IsNull(row));
  return chunk;
}

std::shared_ptr<TextColumn> NamesIn(const Vocabulary& vocabulary) {
  auto names = std::make_shared<TextColumn>();
  for (int id = 0; id < vocabulary.size(); ++id) names->Add(vocabulary.name(id));
  return names;
}

std::string DescribeArrowType(const ArrowSchema& type) {
  if (type.dictionary != nullptr) return DescribeArrowType(*type.dictionary);
  const std::string_view format = type.format;
  if (IsArrowList(format)) {
    const ArrowSchema& item = *type.children[0];
    return "lists of " + (IsArrowList(item.format) ? "lists" : DescribeArrowType(item));
  }
  return format == "+m"             ? "maps"
         : format == "+s"           ? "structs"
         : format.starts_with("+u") ? "unions"
         : format.starts_with("tt") ? "times of day"
         : format.starts_with("ti") ? "calendar intervals"
                                    : "values of the Arrow format " + Quote(format);
}

std::optional<Column> ImportArrowCells(const ArrowSchema& type, ArrowChunks chunks,
                                       const std::string& where);

std::optional<Column> ImportArrowLists(const ArrowSchema& type, ArrowChunks chunks,
                                       const std::string& where) {
  const std::string_view format = type.format;
  const int64_t fixed_size = format.size() > 3 ? Parse<int>(format.substr(3)).value_or(0) : 0;
  const auto start = [&](const ArrowChunk& chunk, int64_t row) -> int64_t {
    return format == "+l"   ? chunk.At<int32_t>(row)
           : format == "+L" ? chunk.At<int64_t>(row)
                            : (chunk.first + row) * fixed_size;
  };
  const ArrowSchema& item_type = *type.children[0];
  if (item_type.format[0] == '+') return std::nullopt;
  std::vector<ArrowChunk> item_chunks;
  for (const ArrowChunk& chunk : chunks) {
    const ArrowArray* items = chunk.array->children[0];
    const int64_t first = start(chunk, 0), count = start(chunk, chunk.count) - first;
    if (count > 0) item_chunks.push_back({items, items->offset + first, count, chunk.owner});
  }
  RequireFewEnoughValues(CountRows(item_chunks), where);
  std::optional<Column> items = ImportArrowCells(item_type, item_chunks, where);
  if (!items) return std::nullopt;

  const int64_t width = chunks.empty() ? fixed_size : start(chunks[0], 1) - start(chunks[0], 0);
  const std::string_view item_format = item_type.format;
  bool are_vectors = width > 0 && (item_format == "e" || item_format == "f" || item_format == "g");
  ForEachCell(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    are_vectors &= !chunk.IsNull(row) && start(chunk, row + 1) - start(chunk, row) == width;
  });
  if (are_vectors && std::ranges::any_of(item_chunks, &ArrowChunk::MayHaveNulls)) {
    ForEachCell(item_chunks,
                [&](const ArrowChunk& chunk, int64_t row) { are_vectors &= !chunk.IsNull(row); });
  }
  if (are_vectors) {
    auto& vectors = std::get<NumberColumn>(*items);
    vectors.count = static_cast<int>(CountRows(chunks));
    vectors.stride = vectors.width = static_cast<int>(width);
    vectors.present = nullptr;
    return items;
  }

  NameColumn lists{.starts = {0}, .is_categorical = item_type.dictionary != nullptr};
  Vocabulary names;
  std::string room;
  int next = 0;
  ForEachCell(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    // A null list may still span some items.
    const int end = next + static_cast<int>(start(chunk, row + 1) - start(chunk, row));
    for (int item = std::exchange(next, end); item < end && !chunk.IsNull(row); ++item)
      lists.codes.push_back(names.Add(SpellCell(*items, item, room)));
    lists.starts.push_back(static_cast<int>(lists.codes.size()));
  });
  lists.names = NamesIn(names);
  return lists;
}

// A struct, such as an interval that pandas.cut makes, is written as the list of its fields.
std::optional<TextColumn> SpellCategories(const ArrowSchema& type, ArrowChunks chunks,
                                          const std::string& where) {
  if (!IsArrowStruct(type)) {
    const std::optional<Column> cells = ImportArrowCells(type, chunks, where);
    return cells ? std::optional(SpellColumn(*cells)) : std::nullopt;
  }
  std::vector<std::vector<std::string>> rows(CountRows(chunks));
  for (int64_t field = 0; field < type.n_children; ++field) {
    std::vector<ArrowChunk> parts;
    for (const ArrowChunk& chunk : chunks) parts.push_back(FieldOf(chunk, field));
    const std::optional<TextColumn> cells = SpellCategories(*type.children[field], parts, where);
    if (!cells) return std::nullopt;
    for (int row = 0; row < cells->size(); ++row) rows[row].emplace_back((*cells)[row]);
  }
  TextColumn text;
  ForEachCell(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    text.Add(chunk.IsNull(row) ? "" : SpellList(rows[text.size()]));
  });
  return text;
}

// Batches mostly share one dictionary, which may be far longer than any of them.
bool AreOneArray(const ArrowArray& a, const ArrowArray& b) {
  return a.offset == b.offset && a.length == b.length && a.n_children == 0 && !a.dictionary &&
         std::ranges::equal(std::span(a.buffers, a.n_buffers), std::span(b.buffers, b.n_buffers));
}

uint64_t CategoryAt(char format, const ArrowChunk& chunk, int64_t row) {
  return format == 'c' || format == 'C'   ? chunk.At<uint8_t>(row)
         : format == 's' || format == 'S' ? chunk.At<uint16_t>(row)
         : format == 'i' || format == 'I' ? chunk.At<uint32_t>(row)
                                          : chunk.At<uint64_t>(row);
}

std::optional<Column> ImportArrowDictionary(const ArrowSchema& type, ArrowChunks chunks,
                                            const std::string& where) {
  if (!SpellCategories(*type.dictionary, {}, where)) return std::nullopt;
  NameColumn column{.is_categorical = true};
  column.codes.reserve(CountRows(chunks));
  Vocabulary names;
  // The last dictionary. Its entries get codes as they are used, since a piece may use few.
  TextColumn text;
  std::vector<int> codes;
  const ArrowArray* last = nullptr;
  for (const ArrowChunk& chunk : chunks) {
    const ArrowArray& entries = *chunk.array->dictionary;
    if (last == nullptr || !AreOneArray(entries, *last)) {
      RequireFewEnoughValues(entries.length, where);
      const ArrowChunk all{&entries, entries.offset, entries.length, chunk.owner};
      text = SpellCategories(*type.dictionary, {&all, all.count > 0 ? 1U : 0U}, where).value();
      codes.assign(text.size(), -1);
    }
    last = &entries;
    for (int64_t row = 0; row < chunk.count; ++row) {
      if (chunk.IsNull(row)) {
        column.codes.push_back(names.Add(""));
        continue;
      }
      const uint64_t entry = CategoryAt(type.format[0], chunk, row);
      if (entry >= codes.size()) {
        Fail(where, ": a cell has the category ", entry, ", but there are only ", codes.size(),
             ". The data is damaged, so make it again.");
      }
      if (codes[entry] < 0) codes[entry] = names.Add(text[static_cast<int>(entry)]);
      column.codes.push_back(codes[entry]);
    }
  }
  column.names = NamesIn(names);
  return column;
}

// Nothing for a type that cannot be read.
std::optional<Column> ImportArrowCells(const ArrowSchema& type, ArrowChunks chunks,
                                       const std::string& where) {
  if (type.dictionary != nullptr) return ImportArrowDictionary(type, chunks, where);
  if (IsArrowList(type.format)) return ImportArrowLists(type, chunks, where);
  return ImportArrowScalars(type.format, chunks);
}

// Strings that repeat a lot are kept once each, and all that follows then looks at each once.
Column WithRepeatsShared(Column cells) {
  constexpr int kTrialRows = 1 << 13;
  const auto* text = std::get_if<TextColumn>(&cells);
  if (text == nullptr || text->size() < kTrialRows) return cells;
  NameColumn column;
  Vocabulary names;
  column.codes.reserve(text->size());
  for (int row = 0; row < text->size(); ++row) {
    column.codes.push_back(names.Add((*text)[row]));
    if (row >= kTrialRows && 2 * names.size() > row) return cells;
  }
  column.names = NamesIn(names);
  return column;
}

void AddArrowColumns(const ArrowSchema& type, ArrowChunks chunks, const std::string& name,
                     Table& table) {
  if (IsArrowStruct(type)) {
    for (int64_t field = 0; field < type.n_children; ++field) {
      std::vector<ArrowChunk> parts;
      for (const ArrowChunk& chunk : chunks) parts.push_back(FieldOf(chunk, field));
      const ArrowSchema& child = *type.children[field];
      AddArrowColumns(child, parts, Cat(name, ".", child.name ? child.name : ""), table);
    }
  } else if (auto cells =
                 ImportArrowCells(type, chunks, Cat(table.path, ": column ", Quote(name)))) {
    table.Add(name, WithRepeatsShared(std::move(*cells)));
  } else {
    table.notes.Add(Cat("left out the column ", Quote(name), ", since ", DescribeArrowType(type),
                        " cannot be read. To use it, convert it to numbers or text."),
                    table.path + ": ");
  }
}

// Holds each column's arrays apart from the others'. Those that are copied are then freed one by
// one, and not kept for the sake of those that are borrowed.
class ArrowBatches {
 public:
  ArrowBatches(const ArrowSchema& schema, const std::string& path)
      : schema_(schema),
        table_{.path = path, .user_named = true},
        chunks_(IsArrowStruct(schema) ? schema.n_children : 1) {}

  void Add(ArrowArray& source) {
    const std::shared_ptr<ArrowArray> batch = TakeOver(source);
    if (batch->length == 0) return;
    if (batch->length >= std::numeric_limits<int>::max() - table_.num_rows)
      Fail(table_.path, ": up to 2^31 rows can be in memory at once. Use a part of the data.");
    table_.num_rows += static_cast<int>(batch->length);
    const ArrowChunk whole{batch.get(), batch->offset, batch->length, batch};
    if (!IsArrowStruct(schema_)) return chunks_[0].push_back(whole);
    if (batch->n_children != schema_.n_children) {
      Fail(table_.path, ": a batch has ", Count(batch->n_children, "column"),
           ", but its schema has ", schema_.n_children, ". Give every batch the same columns.");
    }
    for (int64_t field = 0; field < schema_.n_children; ++field) {
      ArrowChunk& chunk = chunks_[field].emplace_back(FieldOf(whole, field));
      const std::shared_ptr<ArrowArray> own = TakeOver(*batch->children[field]);
      chunk.array = own.get();
      chunk.owner = own;
    }
  }

  Table TakeTable() {
    constexpr int64_t kCellsBetweenTrims = 1 << 22;
    int64_t cells_joined = 0;
    for (size_t field = 0; field < chunks_.size(); ++field) {
      // malloc would keep the small arrays that were joined, and so double the memory in use.
      cells_joined += chunks_[field].size() > 1 ? table_.num_rows : 0;
      if (cells_joined > kCellsBetweenTrims) {
        malloc_trim(0);
        cells_joined = 0;
      }
      const bool is_named = IsArrowStruct(schema_);
      const ArrowSchema& type = is_named ? *schema_.children[field] : schema_;
      AddArrowColumns(type, std::exchange(chunks_[field], {}),
                      is_named && type.name ? type.name : "", table_);
    }
    Vocabulary seen;
    for (const std::string& name : table_.names) {
      if (seen.count(seen.Add(name)) > 1)
        Fail(table_.path, ": two columns are named ", Quote(name), ". Rename one, or remove it.");
    }
    return std::move(table_);
  }

 private:
  const ArrowSchema& schema_;
  Table table_;
  std::vector<std::vector<ArrowChunk>> chunks_;  // Of each column.
};

}  // namespace

Table ImportArrowBatch(const ArrowSchema& schema, ArrowArray batch, const std::string& path) {
  ArrowBatches batches(schema, path);
  batches.Add(batch);
  return batches.TakeTable();
}

Table ImportArrowStream(ArrowArrayStream& stream, const std::string& path,
                        const std::function<bool()>& is_enough) {
  const auto require = [&](int code) {
    if (code == 0) return;
    const char* cause = stream.get_last_error(&stream);
    Fail(path, ": cannot read the data: ", cause ? cause : std::generic_category().message(code));
  };
  if (stream.release == nullptr)
    Fail(path, ": its Arrow stream has been read already. Make a new one.");
  ArrowSchema given{};
  require(stream.get_schema(&stream, &given));
  const std::shared_ptr<ArrowSchema> schema = TakeOver(given);
  ArrowBatches batches(*schema, path);
  do {
    ArrowArray batch{};
    require(stream.get_next(&stream, &batch));
    if (batch.release == nullptr) break;
    batches.Add(batch);
  } while (!is_enough || !is_enough());
  Table table = batches.TakeTable();
  table.unnamed = PandasIndexColumns(schema->metadata);
  return table;
}

}  // namespace paddle_mini
