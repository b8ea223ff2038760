#include "model/embeddings.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/features/tokenizer.h"
#include "data/io/finite_float.h"
#include "data/io/input_file.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

// A weight whose rows a data layer's ids pick.
struct EmbeddingTable {
  std::string layer;
  int parameter;
  const FittedFeed* feed;
};

std::vector<EmbeddingTable> TablesOf(const Model& model) {
  const std::vector<Parameter>& parameters = model.network.parameters();
  std::vector<EmbeddingTable> tables;
  for (const Graph::Node& node : model.network.graph().nodes()) {
    for (const Graph::Input& input : node.inputs) {
      const int slot = model.network.node(input.node).slot;
      if (input.parameter.empty() || slot < 0 || input.spec->kind != InputKind::kFeatures ||
          model.feeds[slot].form() == FittedFeed::DENSE)
        continue;
      const auto parameter = std::ranges::find(parameters, input.parameter, &Parameter::name);
      tables.push_back(
          {node.name, static_cast<int>(parameter - parameters.begin()), &model.feeds[slot]});
    }
  }
  return tables;
}

// word2vec's columns are separated by spaces, and TSV's by tabs.
std::string Spelled(std::string name, VectorFormat format) {
  const std::string_view unusable = format == VectorFormat::kTsv ? "\t\r\n" : " \t\r\n";
  std::ranges::replace_if(
      name, [&](char letter) { return unusable.find(letter) != std::string_view::npos; }, '_');
  return name;
}

bool IsUtf8Text(std::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t letter = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                        std::ssize(text), &letter);
    if (bytes < 0 || letter == 0) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

class VectorFile {
 public:
  VectorFile(const std::string& path, int width) : path_(path), file_(path), width_(width) {
    constexpr size_t kHeadBytes = 1 << 12;
    file_.TakeAnyBytes();
    head_ = file_.Peek(kHeadBytes, /*eager=*/false);
  }

  // word2vec cuts a long word at a number of bytes, which may be inside a character.
  int64_t cut_words() const { return cut_words_; }

  // False at the end. word2vec's first line, of two counts, is skipped.
  bool Next(std::string& name, std::vector<float>& values) {
    while (const auto line = file_.NextLine()) {
      std::string_view rest = Trim(*line);
      if (rest.empty()) continue;
      const size_t name_end =
          std::min(rest.find(rest.find('\t') == std::string_view::npos ? ' ' : '\t'), rest.size());
      name = rest.substr(0, name_end);
      rest.remove_prefix(name_end);
      values.clear();
      for (std::string_view word; !(word = NextWord(rest)).empty();) {
        const std::optional<float> value = ParseFiniteFloat(word);
        if (!value) Reject(Cat("found ", Quote(word), ", but needs a finite number."));
        values.push_back(*value);
      }
      const bool is_counts = std::exchange(first_, false) && values.size() == 1 &&
                             Parse<int>(name) && (width_ > 1 || values[0] == 1);
      if (is_counts) continue;
      if (static_cast<int>(values.size()) != width_) {
        Reject(Cat("this vector has ", Count(values.size(), "value"), ", but the table has size ",
                   width_, ". Make the two agree."));
      }
      if (IsUtf8Text(name)) return true;
      ++cut_words_;
    }
    return false;
  }

 private:
  // A file that is not text at all is named as such instead.
  [[noreturn]] void Reject(const std::string& fault) {
    file_.RejectPackaging();
    if (head_.starts_with("\xba\x16\x4f\x2f")) {
      Fail(path_,
           ": this is a binary fastText model, but vectors need to be text. Give the .vec file "
           "that goes with it, or make one with `fasttext print-word-vectors`.");
    }
    const std::string_view head = head_;
    std::string_view counts = Trim(head.substr(0, head.find('\n')));
    const bool has_counts = Parse<int64_t>(NextWord(counts)) && Parse<int>(Trim(counts));
    // The first vector's bytes, up to a line end that is far enough on not to be one of them.
    const size_t start = std::min(head.find(' ', head.find('\n')), head.size());
    const std::string_view first_values =
        head.substr(0, head.find('\n', start + sizeof(float))).substr(start);
    if (has_counts && file_.line() == 2 && !IsUtf8Text(first_values)) {
      Fail(path_,
           ": this is word2vec's binary form, but vectors need to be text. Convert it in gensim: "
           "KeyedVectors.load_word2vec_format(path, "
           "binary=True).save_word2vec_format(\"vectors.txt\").");
    }
    if (head_.find('\0') != std::string::npos)
      Fail(path_, ": found a zero byte, so this is not UTF-8 text. Save the vectors as UTF-8.");
    Fail(file_.Here(), fault);
  }

  std::string path_;
  InputFile file_;
  int width_;
  std::string head_;
  int64_t cut_words_ = 0;
  bool first_ = true;
};

// A word that differs only in case counts, but an exact match wins.
int Import(VectorFile& file, const FittedFeed& feed, Matrix& table) {
  std::vector<std::string> spellings;
  for (const std::string& name : feed.classes())
    spellings.push_back(Spelled(name, VectorFormat::kWord2Vec));
  std::unordered_map<std::string_view, int> rows;
  for (int row = 0; row < feed.classes_size(); ++row) rows.emplace(feed.classes(row), row);
  for (size_t row = 0; row < spellings.size(); ++row) rows.emplace(spellings[row], row);
  std::vector<bool> filled(table.rows());
  Tokenizer tokenizer;
  std::string name;
  std::vector<float> values;
  while (file.Next(name, values)) {
    auto found = rows.find(name);
    const bool exact = found != rows.end();
    if (!exact && EncoderOf(feed).joins_columns && tokenizer.Cut(name) &&
        tokenizer.words().size() == 1)
      found = rows.find(tokenizer.words()[0]);
    const int number = rows.empty() ? Parse<int>(name).value_or(-1) - feed.first_index() : -1;
    const int row = found != rows.end() ? found->second : number;
    if (row < 0 || row >= table.rows() || (filled[row] && !exact)) continue;
    table.device().Upload(table.view().Row(row), values.data(), values.size() * sizeof(float));
    filled[row] = true;
  }
  return static_cast<int>(std::ranges::count(filled, true));
}

}  // namespace

Embeddings ReadEmbeddings(const Model& model, const std::string& layer) {
  std::vector<std::string> names;
  std::optional<EmbeddingTable> chosen;
  for (const EmbeddingTable& table : TablesOf(model)) {
    names.push_back(table.layer);
    if (!layer.empty() && layer != table.layer &&
        layer != model.network.parameters()[table.parameter].name)
      continue;
    if (chosen && chosen->parameter != table.parameter) {
      Fail(
          "the model has several tables. Name a layer that has one, or a parameter, with --layer; "
          "`show` lists them.");
    }
    chosen = table;
  }
  if (!chosen)
    Fail("--layer: the model has no embedding table", layer.empty() ? "" : " in " + Quote(layer),
         ". ", Suggest(layer, names));

  const Matrix& table = model.weights[chosen->parameter];
  const FittedFeed& feed = *chosen->feed;
  const int first = IsSpareRow(feed, 0) ? kSpareRows : 0;
  const int end = feed.classes().empty() ? table.rows() : feed.classes_size();
  Embeddings read{
      {}, table.cols(), Download(table.device(), table.view().Rows(first, end - first))};
  for (int row = first; row < end; ++row)
    read.names.push_back(feed.classes().empty() ? Cat(BucketAt(feed, row) + feed.first_index())
                                                : feed.classes(row));
  return read;
}

void ExportTable(const Model& model, const std::string& layer, VectorFormat format,
                 std::ostream& out) {
  const auto [names, width, values] = ReadEmbeddings(model, layer);
  Vocabulary spellings;
  for (const std::string& name : names) {
    if (spellings.count(spellings.Add(Spelled(name, format))) == 1) continue;
    Fail("two rows would both be named ", Quote(Spelled(name, format)),
         ", as this format cannot hold the spaces or tabs in ", "one of them. Try --format=tsv.");
  }
  if (format == VectorFormat::kWord2Vec) out << Cat(names.size(), " ", width, "\n");
  for (int row = 0; row < spellings.size(); ++row) {
    std::string line = spellings.name(row);
    for (int col = 0; col < width; ++col)
      line += Cat(format == VectorFormat::kTsv ? '\t' : ' ', values[int64_t{row} * width + col]);
    out << line << '\n';
  }
}

void RestoreEveryBucket(Model& model) {
  if (std::ranges::none_of(model.feeds, &FittedFeed::has_num_buckets)) return;
  FittedFeeds feeds = model.feeds;
  ModelConfig& config = *model.config.proto.mutable_model_config();
  for (FittedFeed& feed : feeds) {
    if (!feed.has_num_buckets()) continue;
    SetEveryBucket(feed.num_buckets(), feed);
    std::ranges::find(*config.mutable_layers(), feed.layer(), &LayerConfig::name)->clear_size();
  }
  for (ParameterConfig& parameter : *config.mutable_parameters()) {
    parameter.clear_size();
    parameter.clear_dims();
  }
  Device& device = model.network.device();
  Network network(Graph(model.config), ShapesOf(feeds), device);
  RequireParameterRoom(device, network.parameters(), 2);
  for (const EmbeddingTable& table : TablesOf(model)) {
    const FittedFeed& feed = *table.feed;
    Matrix& kept = model.weights[table.parameter];
    const int rows = network.parameters()[table.parameter].rows;
    if (kept.rows() == rows) continue;
    Matrix whole(device, rows, kept.cols());
    const BucketRows buckets(feed);
    for (int row = 0, named = feed.classes_size(); row < rows; ++row) {
      device.Copy(whole.view().Row(row),
                  kept.view().Row(row < named ? row : buckets.Find(row - named)),
                  kept.cols() * sizeof(float));
    }
    kept = std::move(whole);
  }
  model.feeds = std::move(feeds);
  model.network = std::move(network);
}

std::vector<std::string> ImportTables(Model& model) {
  const std::vector<EmbeddingTable> tables = TablesOf(model);
  std::vector<std::string> notes;
  for (const ParameterConfig& config : model.config.proto.model_config().parameters()) {
    if (config.initial_file().empty()) continue;
    const std::vector<Parameter>& parameters = model.network.parameters();
    const auto parameter = std::ranges::find(parameters, config.name(), &Parameter::name);
    const auto table =
        std::ranges::find(tables, parameter - parameters.begin(), &EmbeddingTable::parameter);
    if (table == tables.end())
      Fail(parameter->where,
           "initial_file is only for an embedding table of ids or words. Remove it.");
    Matrix& weight = model.weights[table->parameter];
    VectorFile file(config.initial_file(), weight.cols());
    const int count = Import(file, *table->feed, weight);
    if (count == 0)
      Fail(config.initial_file(),
           ": it names none of the words or ids in the training data. Check that it is the right "
           "file.");
    notes.push_back(Cat(config.initial_file(), ": initialised ", count, " of the ", parameter->rows,
                        " rows of ", Quote(config.name()), "."));
    if (file.cut_words() > 0) {
      notes.back() +=
          Cat(" Skipped ", Count(file.cut_words(), "word"),
              " with bytes that are not UTF-8, as when a word is cut inside a character.");
    }
  }
  return notes;
}

}  // namespace paddle_mini
