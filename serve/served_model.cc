#include "serve/served_model.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include <numeric>

#include "model/search/text_preprocessor.h"
#include "paddle_mini/base/json_writer.h"

namespace paddle_mini {
namespace {

Table TableOfTexts(const std::string& column, std::span<const std::string> texts) {
  TextColumn cells;
  for (const std::string& text : texts) cells.Add(text);
  Table table{.path = kRequestName, .num_rows = cells.size()};
  table.Add(column, std::move(cells));
  return table;
}

// The node of each side's vectors, if the model makes one vector of one text.
std::vector<int> TextTowersOf(const Model& model) try {
  std::vector<int> nodes = {TowerOf(model, Side::kQuery).node,
                            TowerOf(model, Side::kDocument).node};
  const auto embeds_text = [&](int node) { return ReadsText(model, node); };
  return std::ranges::all_of(nodes, embeds_text) && !PreprocessorOf(model, nodes)->reads_groups()
             ? nodes
             : std::vector<int>();
} catch (const Error&) {
  return {};
}

// An array that has an array for each `width` of the values.
template <class T>
std::string JsonRows(const std::vector<T>& values, size_t width) {
  std::string text = "[";
  for (size_t first = 0; first < values.size(); first += width)
    (text += first > 0 ? ", " : "") += JsonList(std::span(values).subspan(first, width));
  return text += ']';
}

// Protobuf's JSON for bytes is a string in base64.
std::string JsonInBase64(std::span<const float> values) {
  google::protobuf::BytesValue bytes;
  bytes.set_value(values.data(), values.size_bytes());
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(bytes, &json).ok()) throw std::bad_alloc();
  return json;
}

std::string WithWarnings(JsonObject& reply, const Notes& notes) {
  if (const std::vector<std::string> lines = notes.Lines(); !lines.empty())
    reply.Add("warnings", JsonList(lines));
  return reply.Text();
}

std::vector<const char*> PointersTo(const std::vector<std::string>& names) {
  std::vector<const char*> pointers(names.size());
  std::ranges::transform(names, pointers.begin(), &std::string::c_str);
  return pointers;
}

RowResults ResultsOf(const std::vector<Choice>& choices) {
  RowResults results;
  for (const Choice& choice : choices) {
    results.labels.push_back(choice.name);
    results.scores.push_back(choice.score);
  }
  return results;
}

}  // namespace

ServedModel::ServedModel(const Settings& settings, ServerMetrics& metrics)
    : settings_(settings),
      metrics_(metrics),
      service_(settings.path, settings.output_layer, settings.threads,
               Service::Sharing::kHeavyRows),
      row_format_(model(), service_.columns()),
      routes_{"/predict"} {
  if (model().interactions) {
    user_format_.emplace(model(), model().interactions->users.table().names);
    routes_.emplace_back("/recommend");
  }
  for (const int node : TextTowersOf(model()))
    tokenizers_.push_back(std::make_unique<TextPreprocessor>(model(), std::vector{node}, "text"));
  if (!tokenizers_.empty()) routes_.emplace_back("/v1/embeddings");
  for (const FittedFeed& feed : model().feeds) {
    if (EncoderOf(feed).makes_sequences && !feed.settings().has_word_piece())
      sequence_columns_.insert({feed.column(0), "text"});
    if (EncoderOf(feed).reads_pair && service_.columns().size() == 2 && service_.width() == 1)
      pair_feed_ = &feed;
    if (shared_ || !feed.settings().has_word_piece()) continue;
    constexpr int kRowsOfThread = 16;
    shared_.emplace(kRowsOfThread * settings.threads,
                    [&metrics](int requests) { metrics.CountSharedBatch(requests); });
    has_one_answer_a_row_ =
        LayOutRows(model().network)[TargetsFor(model().network, service_.node())[0]].per_sequence();
  }
  kind_ = FindKind();
  if (pair_feed_ || kind_ == "encoder") routes_.emplace_back("/rerank");
}

std::string ServedModel::FindKind() const {
  if (model().interactions) return "recommender";
  if (pair_feed_) return "reranker";
  const Graph& graph = model().network.graph();
  if (!tokenizers_.empty() &&
      (graph.objective_nodes().empty() || TextTowersOf(model())[0] != TextTowersOf(model())[1]))
    return "encoder";
  if (std::ranges::count(model().network.data(), InputKind::kRelevance, &DataSlot::kind) > 0)
    return "ranker";
  return service_.classes().empty() ? "regressor" : "classifier";
}

std::string ServedModel::checksum() const {
  char digits[16];
  return {digits, std::to_chars(digits, std::end(digits), service_.checksum(), 16).ptr};
}

std::string ServedModel::Info() const {
  JsonObject info, limits;
  info.Add("kind", Json(kind_)).Add("routes", JsonList(routes_)).Add("checksum", Json(checksum()));
  info.Add("columns", JsonList(service_.columns()));
  info.Add("schema", JsonList(service_.columns(), [&](const std::string& name) {
             return ColumnJson(model().schema, name);
           }));
  for (const RowFormat::Key& key : row_format_.keys()) {
    if (!key.matrix || row_format_.num_columns() > 1) continue;
    info.Add("num_features", Cat(NumFeatures(*key.matrix)))
        .Add("first_index", Cat(key.matrix->first_index()));
  }
  info.Add("classes", JsonList(service_.classes()));
  if (service_.positive_class()) info.Add("positive_class", Json(*service_.positive_class()));
  info.Add("scores_per_row", Cat(service_.width()));
  if (!tokenizers_.empty()) info.Add("dimensions", Cat(service_.EmbeddingWidth()));
  limits.Add("max_body_mb", Cat(settings_.limits.most_body_mb))
      .Add("max_rows", Cat(settings_.limits.most_rows));
  limits.Add("max_top_k", Cat(ServeLimits::kMostTopK))
      .Add("max_waiting", Cat(settings_.limits.most_waiting));
  return info.Add("limits", limits.Text()).Text();
}

void ServedModel::RequireShortSequences(const Table& rows) const {
  size_t total = 0;
  for (size_t i = 0; i < rows.names.size(); ++i) {
    if (!sequence_columns_.contains(rows.names[i])) continue;
    const MaybeBorrowed<TextColumn> cells = ColumnRef{rows, rows.names[i], "the model"}.Text();
    for (int row = 0; row < rows.num_rows; ++row) {
      const size_t bytes = (*cells)[row].size();
      total += bytes;
      if (bytes <= ServeLimits::kMostSequenceBytes && total <= ServeLimits::kMostBytesOfSequences)
        continue;
      throw TooLarge(Cat(rows.At(row), "the column ", Quote(rows.names[i]),
                         " is over the limit of ", ServeLimits::kMostSequenceBytes,
                         " bytes in a row and ", ServeLimits::kMostBytesOfSequences,
                         " in a request. Send shorter texts, or fewer."));
    }
  }
}

RowResults ServedModel::Score(Table& rows, int top_k, Turns::Turn& turn, Notes* notes) {
  RequireShortSequences(rows);
  const bool shares = shared_ && has_one_answer_a_row_;
  // A shared batch would mix the notes of its requests. Encoding is cheap beside such a network.
  if (shares && notes && rows.num_rows > 0)
    notes->Merge(service_.preprocessor().Encode(rows).notes);
  const auto compute = [&, own_notes = shares ? nullptr : notes](Table& table) {
    RowResults results;
    if (top_k == 0) {
      service_.Scores(&table, results.scores, own_notes);
      return results;
    }
    std::vector<Choice> labels;
    service_.TopLabels(&table, top_k, labels, own_notes);
    return ResultsOf(labels);
  };
  metrics_.CountRows(rows.num_rows);
  if (!shares) return compute(rows);
  turn.reset();
  return shared_->Run(Cat("top ", top_k), rows, compute);
}

std::string ServedModel::Predict(std::string& body, Turns::Turn turn) {
  PredictRequest request = turn->ReadPredict(body, row_format_);
  const int width = request.top_k > 0 ? service_.LabelsPerRow(request.top_k) : service_.width();
  RequireFewValues(request.rows.num_rows, width, "the reply");
  Notes notes;
  const RowResults results = Score(request.rows, request.top_k, turn, &notes);
  JsonObject reply;
  reply.Add("scores", JsonRows(results.scores, width));
  if (request.top_k > 0) reply.Add("labels", JsonRows(results.labels, width));
  return WithWarnings(reply, notes);
}

std::string ServedModel::Recommend(std::string& body, Turns::Turn turn) {
  RecommendRequest request = turn->ReadRecommend(body, *user_format_);
  const std::string& id_column = user_format_->keys()[0].name;
  if (request.user && request.user->IndexOf(id_column) &&
      (*ColumnRef{*request.user, id_column, "the model"}.Text())[0].size() >
          ServeLimits::kMostUserBytes) {
    throw TooLarge(Cat(kRequestName, ": the id in \"user\" is over the limit of ",
                       ServeLimits::kMostUserBytes, " bytes. Check that it is an id."));
  }
  Request user(kRequestName);
  for (size_t i = 0; request.user && i < request.user->names.size(); ++i)
    user.Add(request.user->names[i].c_str(), 1, std::move(request.user->columns[i]));
  const std::vector<const char*> history = PointersTo(request.history),
                                 exclude = PointersTo(request.exclude);
  const std::vector<const char*> only =
      request.only ? PointersTo(*request.only) : std::vector<const char*>();
  std::vector<Choice> items;
  Notes notes;
  service_.TopItems(
      request.user ? &user : nullptr,
      {history, exclude, request.only ? std::optional<ItemNames>(only) : std::nullopt},
      request.top_k, items, &notes);
  metrics_.CountRows(1);
  const RowResults results = ResultsOf(items);
  JsonObject reply;
  return WithWarnings(
      reply.Add("items", JsonList(results.labels)).Add("scores", JsonList(results.scores)), notes);
}

std::vector<float> ServedModel::VectorsOf(Table texts, Side side, Turns::Turn& turn) {
  RequireFewValues(texts.num_rows, service_.EmbeddingWidth(), "the vectors");
  RequireShortSequences(texts);
  const auto compute = [&](Table& table) {
    RowResults results;
    const int64_t wanted = int64_t{table.num_rows} * service_.EmbeddingWidth();
    service_.Embed(&table, side, results.scores);
    if (std::ssize(results.scores) != wanted)
      Fail("the model gives a vector for each token, and not for each text. Use /predict.");
    return results;
  };
  metrics_.CountRows(texts.num_rows);
  if (!shared_) return compute(texts).scores;
  turn.reset();
  return shared_->Run(side == Side::kQuery ? "queries" : "documents", texts, compute).scores;
}

std::string ServedModel::Embed(std::string& body, Turns::Turn turn) {
  const EmbeddingsRequest request = turn->ReadEmbeddings(body);
  const size_t width = service_.EmbeddingWidth();
  if (request.dimensions > 0 && std::cmp_not_equal(request.dimensions, width))
    Fail(kRequestName, ": \"dimensions\" is ", request.dimensions,
         ", but the model's vectors have ", width, ". Leave it out.");
  Table texts = TableOfTexts("text", request.texts);
  int64_t tokens = 0;
  const Dataset encoded = tokenizers_[request.side == Side::kQuery ? 0 : 1]->Encode(texts);
  for (const auto& part : encoded.parts) tokens += part ? std::ssize(part->rows.ids) : 0;
  const std::vector<float> vectors = VectorsOf(std::move(texts), request.side, turn);
  size_t row = 0;
  const std::string data = JsonList(request.texts, [&](const std::string& /*text*/) {
    const std::span<const float> vector = std::span(vectors).subspan(row * width, width);
    JsonObject item;
    item.Add("object", Json("embedding")).Add("index", Cat(row++));
    return item.Add("embedding", request.in_base64 ? JsonInBase64(vector) : JsonList(vector))
        .Text();
  });
  JsonObject reply, usage;
  usage.Add("prompt_tokens", Cat(tokens)).Add("total_tokens", Cat(tokens));
  reply.Add("object", Json("list")).Add("data", data).Add("model", Json(request.model));
  return WithWarnings(reply.Add("usage", usage.Text()), encoded.notes);
}

std::vector<float> ServedModel::ScorePairs(const RerankRequest& request, Turns::Turn& turn) {
  if (request.query.size() * request.texts.size() > size_t{4} * settings_.limits.most_body_mb << 20)
    throw TooLarge("the query is too long to pair with so many texts. Shorten it.");
  Table pairs = TableOfTexts(pair_feed_->column(1), request.texts);
  pairs.AddRepeated(pair_feed_->column(0), request.query);
  return Score(pairs, /*top_k=*/0, turn, nullptr).scores;
}

// As `search` scores them.
std::vector<float> ServedModel::ScoreByVectors(const RerankRequest& request, Turns::Turn& turn) {
  std::vector<float> query =
      VectorsOf(TableOfTexts("text", {&request.query, 1}), Side::kQuery, turn);
  std::vector<float> texts = VectorsOf(TableOfTexts("text", request.texts), Side::kDocument, turn);
  if (TowerOf(model(), Side::kQuery).by_cosine) {
    NormalizeRows(query, query.size());
    NormalizeRows(texts, query.size());
  }
  std::vector<float> scores;
  for (size_t first = 0; first < texts.size(); first += query.size())
    scores.push_back(std::transform_reduce(query.begin(), query.end(), &texts[first], 0.f));
  return scores;
}

std::string ServedModel::Rerank(std::string& body, Turns::Turn turn) {
  const RerankRequest request = turn->ReadRerank(body);
  const std::vector<float> scores =
      pair_feed_ ? ScorePairs(request, turn) : ScoreByVectors(request, turn);
  std::vector<int> order(request.texts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int index) { return scores.at(index); });
  order.resize(std::min<size_t>(order.size(), request.top_k));
  return JsonList(order, [&](int index) {
    JsonObject item;
    item.Add("index", Cat(index)).Add("score", Json(scores[index]));
    if (request.returns_text) item.Add("text", Json(request.texts[index]));
    return item.Text();
  });
}

}  // namespace paddle_mini
