#include "model/onnx/onnx_export.h"

#include <deque>
#include <filesystem>

#include "data/features/encoder.h"
#include "data/recommender/history_use.h"
#include "model/classes.h"
#include "model/model_file.h"
#include "model/onnx/onnx_file.h"
#include "model/pretrained/tokenizer_files.h"
#include "paddle_mini/base/atomic_file.h"
#include "paddle_mini/base/json_writer.h"

namespace paddle_mini {
namespace {

std::string OnnxFeedJson(const Model& model, const OnnxModel::Feed& feed) {
  const FittedFeed& fitted = *feed.fitted;
  const FeedConfig& settings = fitted.settings();
  JsonObject json;
  json.Add("inputs", JsonList(feed.inputs));
  if (!feed.mask.empty()) json.Add("mask", Json(feed.mask));
  json.Add("encoder", Json(fitted.encoder()));
  json.Add("columns", JsonList(fitted.column(), [&](const std::string& name) {
             return ColumnJson(model.schema, name);
           }));
  if (EncoderOf(fitted).reads == EncoderSpec::Reads::kMatrix)
    json.Add("first_index", Cat(fitted.first_index())).Add("width", Cat(NumFeatures(fitted)));
  if (IsHistory(fitted))
    json.Add("history_length",
             Cat(HistoryUse(model.config.proto.data_config(), model.feeds, model.network).length));
  if (EncoderOf(fitted).to_onnx) return json.Text();
  if (settings.has_word_piece())
    return json.Add("max_length", Cat(settings.max_length()))
        .Add("prefix", Json(settings.prefix()))
        .Text();
  if (settings.has_unknown_word()) json.Add("unknown_word", Json(settings.unknown_word()));
  const bool has_ngrams = settings.word_ngrams() > 1 || settings.max_char_ngram() > 0;
  if (has_ngrams) {
    json.Add("word_ngrams", Cat(settings.word_ngrams()));
    json.Add("char_ngrams",
             JsonList(std::vector{settings.min_char_ngram(), settings.max_char_ngram()}));
  }
  if (has_ngrams || settings.buckets() > 0) json.Add("buckets", Cat(NumBuckets(fitted)));
  if (fitted.has_num_buckets()) json.Add("used_buckets", JsonList(fitted.used_buckets()));
  return json.Add("vocabulary", JsonList(fitted.classes())).Text();
}

std::string OnnxOutputJson(const Model& model, int node, std::optional<Side> side) {
  JsonObject json;
  if (side) {
    const auto* matcher =
        model.network.As<Matcher>(PredictionNode(model.config, model.network.graph()));
    json.Add("similarity", Json(TowerOf(model, *side).by_cosine ? "cosine" : "dot"));
    if (matcher) json.Add("score_scale", Json(matcher->scale()));
    return json.Text();
  }
  const ClassNames classes = ClassNamesOf(model, node);
  if (classes.count > 0)
    json.Add("classes", JsonList(std::span(classes.names).first(classes.count)));
  if (classes.positive) json.Add("positive_class", Json(*classes.positive));
  return json.Text();
}

std::vector<std::string> DescribeTensor(const std::string& role, const std::string& name,
                                        OnnxType type, const std::vector<OnnxGraph::Axis>& axes) {
  std::vector<std::string> sizes;
  sizes.reserve(axes.size());
  for (const OnnxGraph::Axis& axis : axes)
    sizes.push_back(std::visit([](const auto& size) { return Cat(size); }, axis));
  return {role, name,
          type == OnnxType::kFloat    ? "float32"
          : type == OnnxType::kDouble ? "float64"
                                      : "int64",
          Cat("[", Join(sizes, ", "), "]")};
}

std::string DescribeSignature(const OnnxModel& onnx) {
  std::vector<std::vector<std::string>> rows;
  for (const OnnxGraph::Tensor& tensor : onnx.graph.tensors()) {
    if (tensor.is_input)
      rows.push_back(DescribeTensor("input", tensor.name, tensor.type, tensor.axes));
  }
  rows.push_back(DescribeTensor("output", "output", onnx.output.type, onnx.output_axes));
  return Align(rows);
}

}  // namespace

std::string ExportOnnx(const Model& model, const std::string& layer, std::optional<Side> side,
                       const std::string& path) {
  if (std::filesystem::is_directory(path) || IsModelFile(path))
    Fail(path,
         ": it is a folder or a paddle_mini model, so it is not replaced. Name a file such as "
         "model.onnx.");
  const int node = side ? TowerOf(model, *side).node
                        : PredictionNode(model.config, model.network.graph(), layer);
  const OnnxModel onnx(model, node);
  const std::string stem = path.substr(0, path.size() - (path.ends_with(".onnx") ? 5 : 0));
  std::map<std::string, std::string> texts;
  texts[path] = SerializeOnnx(onnx);
  JsonObject json;
  json.Add("feeds", JsonList(onnx.feeds, [&](const OnnxModel::Feed& feed) {
             return OnnxFeedJson(model, feed);
           }));
  texts[stem + ".vocab.json"] = json.Add("output", OnnxOutputJson(model, node, side)).Text() + "\n";
  for (const OnnxModel::Feed& feed : onnx.feeds) {
    if (!feed.fitted->settings().has_word_piece()) continue;
    WordPieceConfig tokenizer = feed.fitted->settings().word_piece();
    *tokenizer.mutable_token() = feed.fitted->classes();
    texts[stem + ".tokenizer.json"] =
        TokenizerJson(tokenizer, feed.fitted->settings().max_length());
  }
  // All are written before any is replaced, so a full disk leaves an earlier export whole.
  std::deque<AtomicFile> files;
  std::vector<std::string> paths;
  for (const auto& [name, text] : texts) {
    files.emplace_back(name, "ONNX export").Write(text.data(), text.size());
    paths.push_back(name);
  }
  for (AtomicFile& file : files) file.Commit();
  return Cat(DescribeSignature(onnx), "wrote ", Join(paths, ", "), "\n");
}

}  // namespace paddle_mini
