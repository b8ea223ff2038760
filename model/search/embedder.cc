#include "model/search/embedder.h"

#include <algorithm>
#include <cmath>

#include "data/io/extension.h"
#include "model/search/text_preprocessor.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

std::shared_ptr<const Preprocessor> PreprocessorOfTower(const Model& model, int node, Side side) {
  if (!ReadsText(model, node)) return PreprocessorOf(model, {node});
  return std::make_shared<TextPreprocessor>(model, std::vector{node},
                                            side == Side::kQuery ? "query" : "document");
}

}  // namespace

// A recommender's towers look their texts up by id.
bool ReadsText(const Model& model, int node) {
  return !model.interactions && TextPreprocessor::Suits(model, {node});
}

Side SideNamed(const std::string& name) {
  if (name == "query" || name == "user") return Side::kQuery;
  if (name == "document" || name == "item") return Side::kDocument;
  Fail("side is ", Quote(name), ", but needs query (or user), or document (or item).");
}

Tower TowerOf(const Model& model, Side side) {
  const Network& network = model.network;
  const Graph& graph = network.graph();
  const std::string where = model.config.source.At();
  if (std::ranges::any_of(model.feeds,
                          [](const FittedFeed& feed) { return EncoderOf(feed).reads_pair; })) {
    Fail(where,
         "it is a cross-encoder, which scores a query and a document together and has no "
         "vector for either. Use `predict` on pairs, or a sentence encoder.");
  }
  int node = PredictionNode(model.config, graph);
  const Graph::Node& last = graph.node(node);
  if (last.spec->type == "cos" || last.spec->type == "dot_prod" || network.As<Matcher>(node))
    return {last.inputs[side == Side::kQuery ? 0 : 1].node, last.spec->type == "cos"};
  const auto is_cost = [&](Graph::Use use) { return graph.node(use.node).is_cost(); };
  if (!last.is_data() && (last.is_cost() || std::ranges::any_of(last.uses, is_cost)))
    node = last.inputs[0].node;
  if (graph.node(node).is_data() || network.node(node).shape.form != Form::kDense)
    Fail(where, "it has no hidden layer to take vectors from. Use `predict`.");
  return {node, true};
}

Embedder::Embedder(const Model& model, Side side, PredictionLoop::Settings settings)
    : model_(model),
      tower_(TowerOf(model, side)),
      side_(side),
      reads_text_(ReadsText(model, tower_.node)),
      preprocessor_(PreprocessorOfTower(model, tower_.node, side)),
      team_(settings.team),
      loop_(model, {tower_.node}, preprocessor_, settings) {}

DataFiles Embedder::FilesAt(const std::string& path) const {
  if (const std::optional<Interactions>& known = model_.interactions) {
    DataFiles files(model_.config, path);
    files.AcceptListOf((side_ == Side::kQuery ? known->users : known->items).id_column());
    return files;
  }
  if (!reads_text_) return {model_.config, path};
  Config config{.source = model_.config.source};
  DataConfig& data = *config.proto.mutable_data_config() = model_.config.proto.data_config();
  data.clear_columns();
  data.clear_feeds();
  // A first row that has any of these is a header.
  for (const char* name : {columns()[0].c_str(), "query", "document", "_id", "id"}) {
    if (!Parse<int>(name)) data.add_feeds()->add_column(name);
  }
  if (!ReaderOf(config).is_table &&
      HasExtension(path, {".csv", ".tsv", ".jsonl", ".json", ".parquet"}))
    data.set_format("csv");
  if (data.format() == "lines") {
    data.clear_header();
    data.clear_separator();
    data.clear_quoting();
    data.clear_decimal_mark();
  }
  DataFiles files(config, path);
  files.AcceptLinesOfText();
  return files;
}

Table Embedder::Read(const std::string& path) const {
  const Phase phase("reading " + path);
  const DataFiles files = FilesAt(path);
  std::optional<Table> table = Pieces(files, files.All(), team_).Rest();
  if (!table || table->num_rows == 0) files.RejectEmpty();
  return std::move(*table);
}

void Embedder::Run(const std::string& path, const Take& take) {
  loop_.Run(FilesAt(path), {}, [&](const Table& piece, std::span<const Answers> parts) {
    for (const Answers& part : parts)
      take(piece, part.rows, {part.scores.data(), static_cast<int>(part.rows.size()), width()});
  });
}

void Embedder::Run(Table& table, std::vector<float>& vectors) {
  vectors.clear();
  if (table.num_rows == 0) return;
  vectors.reserve(static_cast<size_t>(table.num_rows) * width());
  loop_.Run(table, {}, [&](const Table& /*piece*/, std::span<const Answers> parts) {
    for (const Answers& part : parts)
      vectors.insert(vectors.end(), part.scores.begin(), part.scores.end());
    Phase::Report(static_cast<double>(vectors.size()) / width(), table.num_rows);
  });
}

std::vector<float> Embedder::ForSearch(Table& table) {
  RequireRoom(4.0 * table.num_rows * width(), table.path + ": storing its vectors",
              "Search a part of it at a time.");
  std::vector<float> vectors;
  Run(table, vectors);
  if (std::ssize(vectors) != int64_t{table.num_rows} * width()) {
    Fail(model_.network.graph().Blame(tower_.node),
         "it does not give one vector for each row, so it cannot search. Pool it.");
  }
  if (tower_.by_cosine) NormalizeRows(vectors, width());
  return vectors;
}

void NormalizeRows(std::span<float> vectors, size_t width) {
  for (size_t first = 0; first < vectors.size(); first += width) {
    const std::span<float> vector = vectors.subspan(first, width);
    double squares = 0;
    for (const double value : vector) squares += value * value;
    const double factor = squares > 0 ? 1 / std::sqrt(squares) : 0;
    for (float& value : vector) value = static_cast<float>(value * factor);
  }
}

std::vector<std::string> IdsOf(const Table& table) {
  const std::optional<int> column = IdColumnOf(table);
  if (column && IsMatrix(table.columns[*column]))
    table.Text(table.names[*column], "the ids");  // Throws the error that explains why.
  std::vector<std::string> ids(table.num_rows);
  std::string room;
  for (int row = 0; row < table.num_rows; ++row) {
    ids[row] = column ? Cat(SpellCell(table.columns[*column], row, room)) : Cat(row + 1);
    if (ids[row].empty())
      Fail(table.At(row), "this row has no ", table.names[*column],
           ". Give every row one, or none.");
  }
  return ids;
}

}  // namespace paddle_mini
