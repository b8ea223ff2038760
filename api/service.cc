#include "api/service.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "api/array_feed.h"
#include "model/devices.h"
#include "model/model_file.h"
#include "model/prediction.h"

namespace paddle_mini {
namespace {

// So few rows never go to oneDNN, which allocates, and whose bits depend on the batch.
constexpr int kBatchRows = 30;

std::vector<std::string> ColumnsRead(const Model& model, const std::vector<bool>& needed) {
  std::vector<std::string> columns;
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    for (const std::string& column : model.feeds[i].column()) {
      if (needed[model.network.data()[i].node] && std::ranges::count(columns, column) == 0)
        columns.push_back(column);
    }
  }
  const auto& in_file = model.config.proto.data_config().columns();
  std::ranges::stable_sort(columns, {}, [&](const std::string& column) {
    return std::ranges::find(in_file, column) - in_file.begin();
  });
  return columns;
}

// Whether rows are steps of a sequence. A cell that is cut into words is a sequence by itself.
bool ReadsGroups(const Model& model, const std::vector<int>& targets) {
  const std::vector<bool> needed = model.network.graph().Upstream(targets);
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    const std::string& encoder = model.feeds[i].encoder();
    if (needed[model.network.data()[i].node] && (encoder == "words" || encoder == "tokens"))
      return false;
  }
  return model.network.graph().ReadsSequences(targets);
}

int CheckedThreads(int threads) {
  if (threads >= 0 && threads <= kMostThreads) return threads;
  Fail("threads is ", threads, ", but needs to be from 1 to ", kMostThreads,
       ", or 0 for every core.");
}

// Some of a request's batches, and who is to run them.
struct BatchRange {
  int index;
  int worker;
  int begin;
  int end;
};

void RequireSome(int k) {
  if (k < 1) Fail("k is ", k, ", but needs to be 1 or more.");
}

// A query's rows may lie apart in a table. Each of `rows` has an equal share of the results.
template <class Result>
std::vector<Result> InRowOrder(const std::vector<Result>& results, const std::vector<int>& rows) {
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t place) { return rows[place]; });
  const size_t share = results.size() / rows.size();
  std::vector<Result> sorted;
  for (const size_t place : order)
    std::copy_n(&results[place * share], share, std::back_inserter(sorted));
  return sorted;
}

float ScoreOf(float score) { return score; }
float ScoreOf(const Choice& choice) { return choice.score; }

}  // namespace

// All that one call writes to.
struct Service::Session {
  explicit Session(const Service& service)
      : prediction(service.model_, service.node_),
        arrays(service.model_.network, service.model_.feeds, service.targets_) {}

  Request request{"the request"};
  Prediction prediction;
  ArrayFeed arrays;
};

// A session for the length of a call. There are only ever as many as calls have run at once.
class Service::Loan {
 public:
  explicit Loan(const Service& service) : service_(service) {
    {
      const std::lock_guard lock(service.mutex_);
      if (!service.idle_.empty()) held_.splice(held_.end(), service.idle_, service.idle_.begin());
    }
    if (held_.empty()) held_.emplace_back(service);
  }
  ~Loan() {
    const std::lock_guard lock(service_.mutex_);
    service_.idle_.splice(service_.idle_.begin(), held_);
  }

  Session& operator*() { return held_.front(); }
  Session* operator->() { return &held_.front(); }

 private:
  const Service& service_;
  std::list<Session> held_;
};

Service::Service(const std::string& model, const std::string& output_layer, int threads)
    : team_(CheckedThreads(threads)),
      model_(LoadModel(model, device_)),
      node_(PredictionNode(model_.config, model_.network.graph(), output_layer)),
      targets_(TargetsFor(model_.network, node_)),
      indices_(IndicesOf(model_.feeds)) {
  const Graph& graph = model_.network.graph();
  const std::vector<bool> needed = graph.Upstream(targets_);
  columns_ = ColumnsRead(model_, needed);
  reads_groups_ = ReadsGroups(model_, targets_);
  if (model_.interactions) recommender_.emplace(model_, std::nullopt, device_, indices_);
  Loan session(*this);
  width_ = session->prediction.width();
  labels_per_row_ = session->prediction.labels_per_row();
  // Labels are chosen from the columns of the node's first input.
  const int classes = labels_per_row_ > 0 ? model_.network.node(node_).ports[0].width : width_;
  for (int id = 0; id < std::max({classes, width_, 2}); ++id)
    class_names_.push_back(session->prediction.ClassName(id));
}

Service::~Service() = default;

Dataset Service::EncodeTable(Table table) const {
  if (reads_groups_ && table.queries.empty()) table.queries.resize(table.num_rows);
  return Encode(model_, std::move(table), targets_, Purpose::kTesting, team_, indices_);
}

int Service::RangesFor(int batches) const {
  constexpr int kLeastBatches = 4, kRangesPerThread = 8;
  const int most = batches / kLeastBatches;
  return most <= 1 || team_.threads() == 1 ? 1 : std::min(most, team_.threads() * kRangesPerThread);
}

template <class Result, class RunRange>
void Service::ShareBatches(int batches, Session& own, std::vector<Result>& results,
                           const RunRange& run) const {
  const int count = RangesFor(batches);
  if (count == 1) return run(own, BatchRange{0, 0, 0, batches}, results);
  const auto edge = [&](int range) { return static_cast<int>(int64_t{batches} * range / count); };
  std::vector<std::vector<Result>> parts(count);
  ForEachPart(team_, count, [&](int range, int worker) {
    std::optional<Loan> other;
    std::vector<Result> part;
    run(worker == 0 ? own : *other.emplace(*this),
        BatchRange{range, worker, edge(range), edge(range + 1)}, part);
    parts[range] = std::move(part);
  });
  for (const std::vector<Result>& part : parts)
    results.insert(results.end(), part.begin(), part.end());
}

template <class Result, class Predict>
void Service::Run(const PathOrInputs& source, std::vector<Result>& results,
                  const Predict& predict) const {
  Loan session(*this);
  Request& request = session->request;
  const auto* path = std::get_if<std::string>(&source);
  results.clear();
  if (!path) request.Set(std::get<0>(source), columns_, model_.feeds);
  if (!path && request.rows() == 0) return;

  if (!path && session->arrays.Takes(request)) {
    const int step = reads_groups_ ? request.rows() : kBatchRows;
    const auto run = [&](Session& own, BatchRange range, std::vector<Result>& out) {
      for (int batch = range.begin; batch < range.end; ++batch) {
        const int first = batch * step, count = std::min(step, request.rows() - first);
        predict(own.prediction, own.arrays.Get(request, first, count, reads_groups_), out);
      }
    };
    ShareBatches((request.rows() - 1) / step + 1, *session, results, run);
  } else {
    const Dataset data =
        EncodeTable(path ? ReadTable(model_.config, *path, /*like_training_data=*/true, team_)
                         : request.ToTable(model_.config));
    const int size = reads_groups_ ? 1 : kBatchRows;
    Batcher first(data, reads_groups_, size, device_);
    std::vector<int> rows;
    // These are for the workers and ranges after the first.
    std::vector<std::vector<int>> later_rows(RangesFor(first.num_batches()) - 1);
    std::vector<std::optional<Batcher>> others(later_rows.empty() ? 0 : team_.threads() - 1);
    const auto run = [&](Session& own, BatchRange range, std::vector<Result>& out) {
      if (range.worker > 0 && !others[range.worker - 1])
        others[range.worker - 1].emplace(data, reads_groups_, size, device_);
      Batcher& batches = range.worker == 0 ? first : *others[range.worker - 1];
      std::vector<int>& own_rows = range.index == 0 ? rows : later_rows[range.index - 1];
      for (int index = range.begin; index < range.end; ++index) {
        const Batch& batch = batches.Get(index);
        predict(own.prediction, batch.feed, out);
        std::ranges::copy(own.prediction.FileRows(batch), std::back_inserter(own_rows));
      }
    };
    ShareBatches(first.num_batches(), *session, results, run);
    for (const std::vector<int>& more : later_rows)
      rows.insert(rows.end(), more.begin(), more.end());
    if (!std::ranges::is_sorted(rows)) results = InRowOrder(results, rows);
  }
  const auto is_finite = [](const Result& result) { return std::isfinite(ScoreOf(result)); };
  if (!std::ranges::all_of(results, is_finite)) {
    Fail(path ? *path : "the request",
         ": a prediction is not finite. Check for values far beyond those of the training data.");
  }
}

void Service::Scores(const PathOrInputs& source, std::vector<float>& scores) const {
  Run(source, scores, [](Prediction& prediction, const Feed& feed, std::vector<float>& out) {
    const std::span<const float> values = prediction.Values(feed);
    out.insert(out.end(), values.begin(), values.end());
  });
}

int Service::TopLabels(const PathOrInputs& source, int k, std::vector<Choice>& labels) const {
  RequireSome(k);
  // A crf's best tagging is not each step's likeliest tag.
  if (labels_per_row_ > 0 && (k == 1 || !model_.network.As<ClassScorer>(node_))) {
    Run(source, labels, [&](Prediction& prediction, const Feed& feed, std::vector<Choice>& out) {
      for (const int id : prediction.Labels(feed))
        out.push_back({id < 0 ? "" : class_names_[id].c_str(), 0});
    });
    return labels_per_row_;
  }
  k = std::min<int>(k, class_names_.size());
  Run(source, labels, [&](Prediction& prediction, const Feed& feed, std::vector<Choice>& out) {
    const Prediction::Best& best = prediction.Top(feed, k);
    for (size_t i = 0; i < best.scores.size(); ++i) {
      // A score that is not finite may leave its place without a class.
      out.push_back({class_names_[std::max(best.classes[i], 0)].c_str(), best.scores[i]});
    }
  });
  return k;
}

void Service::TopItems(std::span<const Input> user, std::span<const char* const> exclude, int k,
                       std::vector<Choice>& items) const {
  RequireSome(k);
  if (!recommender_)
    Fail(model_.config.source.At(), "it is no recommender. Ask for its scores or its labels.");
  const std::string& user_column = model_.interactions->users.table().names[0];
  Request request("the request");
  request.Set(user, {&user_column, 1}, model_.feeds);
  if (request.rows() != 1)
    Fail("the request has ", Count(request.rows(), "row"), ", but needs one: the user's.");
  Table users = request.ToTable(model_.config);

  TextColumn excluded_users, excluded_items;
  for (const char* item : exclude) {
    excluded_users.Add(users.Text(user_column, "a recommender")[0]);
    excluded_items.Add(item ? item : "");
  }
  Table excluded{.num_rows = excluded_items.size()};
  excluded.Add(user_column, std::move(excluded_users));
  excluded.Add(model_.interactions->items.table().names[0], std::move(excluded_items));

  items.clear();
  recommender_->Recommend(std::move(users), std::move(excluded), k,
                          [&](const std::string& /*user*/, const std::string& item, float score) {
                            items.push_back({item.c_str(), score});
                          });
}

}  // namespace paddle_mini
