#include "api/service.h"

#include <algorithm>

#include "model/model_file.h"

namespace paddle_mini {
namespace {

int CheckedThreads(int threads) {
  if (threads >= 0 && threads <= kMostThreads) return threads;
  Fail("threads is ", threads, ", but needs to be from 1 to ", kMostThreads,
       ", or 0 for every core.");
}

Model LoadForRequests(const std::string& path, CpuDevice& alone, CpuDevice& team) {
  Model model = LoadModel(path, alone);
  PlaceForPrediction(model, alone, team);
  return model;
}

void RequireSome(int k) {
  if (k < 1) Fail("k is ", k, ", but needs to be 1 or more.");
}

Table ListOf(const std::string& path, const std::string& column, ItemNames names) {
  TextColumn cells;
  for (const char* name : names) cells.Add(name ? name : "");
  Table table{.path = path, .num_rows = cells.size()};
  table.Add(column, std::move(cells));
  return table;
}

}  // namespace

// All that one call writes to.
struct Service::Session {
  explicit Session(const Service& service)
      : service(service),
        loop(service.model_, {service.node_}, service.preprocessor_, settings()) {}

  PredictionLoop::Settings settings() const {
    return {service.device_, service.shares_requests_ ? service.team_ : service.device_,
            /*serves_requests=*/true};
  }

  Embedder& EmbedderOf(Side side) {
    std::optional<Embedder>& own = embedders[side == Side::kQuery ? 0 : 1];
    return own ? *own : own.emplace(service.model_, side, settings());
  }

  // `data` is not a path.
  Table& TableOf(const Data& data, std::span<const std::string> columns) {
    if (Table* const* table = std::get_if<Table*>(&data)) return **table;
    const auto* inputs = std::get_if<std::span<const Input>>(&data);
    Request& own = inputs ? request : *std::get<Request*>(data);
    if (inputs) own.Set(*inputs);
    return own.Finish(columns, service.model_.feeds);
  }

  const Service& service;
  std::optional<Embedder> embedders[2];
  Request request{"the request"};
  PredictionLoop loop;
};

// A session for the length of a call. There are only ever as many as calls have run at once.
class Service::Loan {
 public:
  explicit Loan(const Service& service) : service_(service) {
    for (std::atomic<Session*>& slot : service.idle_) {
      if (slot.load(std::memory_order_relaxed) != nullptr) held_.reset(slot.exchange(nullptr));
      if (held_) return;
    }
    held_ = std::make_unique<Session>(service);
  }

  ~Loan() {
    Session* const session = held_.release();
    for (std::atomic<Session*>& slot : service_.idle_) {
      if (Session* none = nullptr; slot.compare_exchange_strong(none, session)) return;
    }
    delete session;
  }

  Session* operator->() { return held_.get(); }

 private:
  const Service& service_;
  std::unique_ptr<Session> held_;
};

Service::Service(const std::string& model, const std::string& output_layer, int threads,
                 Sharing sharing)
    : team_(CheckedThreads(threads)),
      model_(LoadForRequests(model, device_, team_)),
      checksum_(ChecksumOf(model).value_or(0)),
      shares_requests_(sharing == Sharing::kLargeRequests || HasHeavyRows(model_)),
      node_(PredictionNode(model_.config, model_.network.graph(), output_layer)),
      preprocessor_(PreprocessorOf(model_, TargetsFor(model_.network, node_))),
      classes_(ClassNamesOf(model_, node_)),
      columns_(preprocessor_->columns()) {
  std::map<std::string, int> places;
  for (const std::string& column : model_.config.proto.data_config().columns())
    places.emplace(column, places.size());
  std::ranges::stable_sort(columns_, {}, [&](const std::string& column) {
    return places.contains(column) ? places[column] : std::ssize(places);
  });
  if (model_.interactions) recommender_.emplace(model_, std::nullopt, device_);
  Loan session(*this);
  const Prediction& prediction = session->loop.prediction();
  width_ = prediction.width();
  labels_per_row_ = prediction.labels_per_row();
}

Service::~Service() {
  for (const std::atomic<Session*>& slot : idle_) delete slot.load();
}

void Service::Run(const Data& data, Question question, const PredictionLoop::Take& take,
                  Notes* notes) const {
  Loan session(*this);
  PredictionLoop& loop = session->loop;
  loop.Begin(/*takes_notes=*/notes != nullptr);
  if (const auto* path = std::get_if<std::string>(&data)) {
    loop.Run(*path, question, take);
  } else if (Table& table = session->TableOf(data, columns_); table.num_rows > 0) {
    loop.Run(table, question, take);
  }
  Report(loop, notes);
}

void Service::Report(const PredictionLoop& loop, Notes* notes) const {
  if (loop.num_surprises() > 0) num_surprises_ += loop.num_surprises();
  if (notes) notes->Merge(loop.notes());
}

void Service::UseEmbedder(const Data& data, Side side, Notes* notes,
                          const std::function<void(Embedder&, Table&)>& use) const {
  Loan session(*this);
  Embedder& embedder = session->EmbedderOf(side);
  embedder.loop().Begin(/*takes_notes=*/notes != nullptr);
  const auto* path = std::get_if<std::string>(&data);
  Table read = path ? embedder.Read(*path) : Table();
  use(embedder, path ? read : session->TableOf(data, embedder.columns()));
  Report(embedder.loop(), notes);
}

int Service::EmbeddingWidth() const {
  return model_.network.node(TowerOf(model_, Side::kQuery).node).shape.width;
}

void Service::Embed(const Data& data, Side side, std::vector<float>& vectors, Notes* notes) const {
  UseEmbedder(data, side, notes,
              [&](Embedder& embedder, Table& table) { embedder.Run(table, vectors); });
}

Index Service::MakeIndex(const std::optional<Data>& corpus, const std::string& file,
                         Notes* notes) const {
  if (!corpus) return ReadIndex(file, checksum_, EmbeddingWidth());
  Index index;
  Notes unread;
  UseEmbedder(*corpus, Side::kDocument, notes, [&](Embedder& embedder, Table& table) {
    index = IndexOf(table, embedder, checksum_, file, notes ? *notes : unread);
  });
  return index;
}

std::vector<Hit> Service::Search(const Index& index, const Data& queries, int k,
                                 Notes* notes) const {
  RequireSome(k);
  if (index.model != checksum_ || index.width != EmbeddingWidth())
    Fail("the index was built with a different model. Build one with this model.");
  std::vector<Hit> hits;
  UseEmbedder(queries, Side::kQuery, notes, [&](Embedder& embedder, Table& table) {
    hits = index.Search(embedder.ForSearch(table), k, team_);
  });
  return hits;
}

void Service::Scores(const Data& data, std::vector<float>& scores, Notes* notes) const {
  scores.clear();
  const auto take = [&](const Table& /*piece*/, std::span<const Answers> parts) {
    for (const Answers& part : parts)
      scores.insert(scores.end(), part.scores.begin(), part.scores.end());
  };
  Run(data, {}, std::ref(take), notes);
}

// A crf's best tagging is not each step's likeliest tag.
bool Service::Decodes(int k) const {
  return labels_per_row_ > 0 && (k == 1 || !model_.network.As<ClassScorer>(node_));
}

int Service::LabelsPerRow(int k) const {
  return Decodes(k) ? labels_per_row_ : std::min<int>(k, classes_.names.size());
}

int Service::TopLabels(const Data& data, int k, std::vector<Choice>& labels, Notes* notes) const {
  RequireSome(k);
  labels.clear();
  const auto take = [&](const Table& /*piece*/, std::span<const Answers> parts) {
    for (const Answers& part : parts) {
      for (size_t i = 0; i < part.classes.size(); ++i) {
        labels.push_back({part.classes[i] < 0 ? "" : classes_.names[part.classes[i]].c_str(),
                          part.scores.empty() ? 0 : part.scores[i]});
      }
    }
  };
  const Question::Kind kind = Decodes(k) ? Question::Kind::kLabels : Question::Kind::kTop;
  k = LabelsPerRow(k);
  Run(data, {kind, k}, std::ref(take), notes);
  return k;
}

void Service::RankItems(std::optional<ItemNames> only, int k, std::vector<Choice>& items,
                        Notes* notes, const AskForItems& ask) const {
  RequireSome(k);
  if (!recommender_)
    Fail(model_.config.source.At(), "it is not a recommender. Ask for its scores or its labels.");
  Recommender::Remarks remarks;
  std::optional<Recommender::Candidates> allowed;
  if (only)
    allowed =
        recommender_->ReadCandidates(ListOf("only", recommender_->item_column(), *only), remarks);
  items.clear();
  const auto take = [&](std::string_view /*asker*/, const std::string& item, float score) {
    items.push_back({item.c_str(), score});
  };
  ask(*recommender_, {.top_k = k, .only = allowed ? &*allowed : nullptr}, take, remarks);
  num_surprises_ += remarks.num_surprises;
  if (notes) notes->Merge(remarks.notes);
}

void Service::TopItems(Request* user, const ItemLists& lists, int k, std::vector<Choice>& items,
                       Notes* notes) const {
  RankItems(lists.only, k, items, notes, [&](auto& model, auto request, auto& take, auto& remarks) {
    const std::string& user_column = model.user_column();
    Table users = user ? std::move(user->Finish({&user_column, 1}, model_.feeds))
                       : ListOf("the request", user_column, {&kVisitor, 1});
    if (users.num_rows != 1)
      Fail("the request has ", Count(users.num_rows, "row"), ", but needs one: the user's.");
    const std::string id((*ColumnRef{users, user_column, "a recommender"}.Text())[0]);
    const auto pairs_of = [&](const std::string& path, ItemNames names) {
      Table pairs = ListOf(path, model.item_column(), names);
      pairs.AddRepeated(user_column, id);
      return pairs;
    };
    std::optional<Recommender::Choices> history;
    if (!lists.history.empty())
      request.history =
          &history.emplace(model.ReadHistory(pairs_of("history", lists.history), remarks));
    const Recommender::Choices excluded =
        model.ReadExcluded(pairs_of("exclude", lists.exclude), remarks);
    request.excluded = &excluded;
    model.Recommend(std::move(users), request, take, remarks);
  });
}

void Service::SimilarItems(const std::string& item, std::optional<ItemNames> only, int k,
                           std::vector<Choice>& items, Notes* notes) const {
  RankItems(only, k, items, notes, [&](auto& model, auto request, auto& take, auto& remarks) {
    const char* const name = item.c_str();
    model.Similar(ListOf("the request", model.item_column(), {&name, 1}), request, take, remarks);
  });
}

}  // namespace paddle_mini
