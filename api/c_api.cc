#include <algorithm>

#include "api/include/paddle_mini/predictor.h"
#include "paddle_mini/base/error.h"

struct PmPredictor {
  paddle_mini::Predictor predictor;
};

struct PmIndex {
  std::shared_ptr<const paddle_mini::Index> index;
};

namespace paddle_mini {
namespace {

// Of a fixed size, so that reporting a lack of memory needs none.
thread_local char last_error[2048];

// No exception may cross into C.
template <class Call>
int Guard(const Call& call) noexcept {
  try {
    return call();
  } catch (const std::exception& error) {
    last_error[std::string_view(error.what()).copy(last_error, sizeof last_error - 1)] = '\0';
    return -1;
  }
}

template <class T>
T* Needed(T* pointer, std::string_view name) {
  if (pointer == nullptr) Fail("the argument `", name, "` is NULL.");
  return pointer;
}

template <class T>
std::span<T> SpanOf(T* first, int count, std::string_view name) {
  if (count < 0) Fail("the count of `", name, "` is ", count, ", but needs to be 0 or more.");
  return {count == 0 ? first : Needed(first, name), static_cast<size_t>(count)};
}

std::optional<ItemNames> OnlyOf(const char* const* only, int count) {
  if (only == nullptr && count == 0) return std::nullopt;
  return SpanOf(only, count, "only");
}

// Calls ask(predictor, inputs, results) to fill a vector, and copies that to the caller's array.
template <class Result, class Ask>
int Answer(const PmPredictor* handle, const PmInput* inputs, int num_inputs, Result* out, int room,
           const Ask& ask) {
  return Guard([&] {
    thread_local std::vector<Result> results;
    const std::span<Result> space = SpanOf(out, room, "results");
    ask(Needed(handle, "predictor")->predictor, SpanOf(inputs, num_inputs, "inputs"), results);
    if (results.size() > space.size()) {
      Fail("the request has ", Count(results.size(), "result"), ", but there is room for ", room,
           ". Pass a larger array.");
    }
    std::ranges::copy(results, space.begin());
    return static_cast<int>(results.size());
  });
}

}  // namespace

extern "C" {

const char* pm_last_error() { return last_error; }

int pm_load_plugin(const char* path) {
  return Guard([&] {
    LoadPlugin(Needed(path, "path"));
    return 0;
  });
}

PmPredictor* pm_open(const char* model, const char* output_layer) {
  PmPredictor* opened = nullptr;
  Guard([&] {
    opened = new PmPredictor{Predictor(Needed(model, "model"), output_layer ? output_layer : "")};
    return 0;
  });
  return opened;
}

void pm_close(PmPredictor* predictor) { delete predictor; }

int pm_width(const PmPredictor* predictor) {
  return Guard([&] { return Needed(predictor, "predictor")->predictor.width(); });
}

int64_t pm_surprises(const PmPredictor* predictor) {
  return pm_width(predictor) < 0 ? -1 : predictor->predictor.surprises();
}

int pm_scores(const PmPredictor* predictor, const PmInput* inputs, int num_inputs, float* scores,
              int room) {
  return Answer(predictor, inputs, num_inputs, scores, room,
                [](const Predictor& model, auto given, auto& out) { model.Scores(given, out); });
}

int pm_top_labels(const PmPredictor* predictor, const PmInput* inputs, int num_inputs, int k,
                  PmChoice* labels, int room) {
  return Answer(
      predictor, inputs, num_inputs, labels, room,
      [&](const Predictor& model, auto given, auto& out) { model.TopLabels(given, k, out); });
}

int pm_top_items(const PmPredictor* predictor, const PmInput* inputs, int num_inputs,
                 const char* const* exclude, int num_excluded, int k, PmChoice* items, int room) {
  return Answer(predictor, inputs, num_inputs, items, room,
                [&](const Predictor& model, auto given, auto& out) {
                  model.TopItems(given, SpanOf(exclude, num_excluded, "exclude"), k, out);
                });
}

int pm_recommend(const PmPredictor* predictor, const PmInput* inputs, int num_inputs,
                 const PmItemLists* lists, int k, PmChoice* items, int room) {
  return Answer(predictor, inputs, num_inputs, items, room,
                [&](const Predictor& model, auto given, auto& out) {
                  const PmItemLists own = lists ? *lists : PmItemLists{};
                  model.Recommend(given,
                                  {SpanOf(own.history, own.num_history, "history"),
                                   SpanOf(own.exclude, own.num_excluded, "exclude"),
                                   OnlyOf(own.only, own.num_only)},
                                  k, out);
                });
}

int pm_similar_items(const PmPredictor* predictor, const char* item, const char* const* only,
                     int num_only, int k, PmChoice* items, int room) {
  return Answer(predictor, nullptr, 0, items, room,
                [&](const Predictor& model, auto /*given*/, auto& out) {
                  model.SimilarItems(Needed(item, "item"), OnlyOf(only, num_only), k, out);
                });
}

int pm_import(const char* pretrained, const char* save_dir) {
  return Guard([&] {
    ImportModel(Needed(pretrained, "pretrained"), Needed(save_dir, "save_dir"));
    return 0;
  });
}

int pm_embedding_width(const PmPredictor* predictor) {
  return Guard([&] { return Needed(predictor, "predictor")->predictor.embedding_width(); });
}

int pm_embed(const PmPredictor* predictor, PmSide side, const PmInput* inputs, int num_inputs,
             float* vectors, int room) {
  return Answer(
      predictor, inputs, num_inputs, vectors, room,
      [&](const Predictor& model, auto given, auto& out) { model.Embed(given, side, out); });
}

PmIndex* pm_open_index(const PmPredictor* predictor, const PmInput* inputs, int num_inputs,
                       const char* file) {
  PmIndex* opened = nullptr;
  Guard([&] {
    const Predictor& model = Needed(predictor, "predictor")->predictor;
    opened = new PmIndex{model.OpenIndex(SpanOf(inputs, num_inputs, "inputs"), file ? file : "")};
    return 0;
  });
  return opened;
}

void pm_close_index(PmIndex* index) { delete index; }

int pm_search(const PmPredictor* predictor, const PmIndex* index, const PmInput* inputs,
              int num_inputs, int k, PmChoice* documents, int room) {
  return Answer(predictor, inputs, num_inputs, documents, room,
                [&](const Predictor& model, auto given, auto& out) {
                  model.Search(*Needed(index, "index")->index, given, k, out);
                });
}

}  // extern "C"
}  // namespace paddle_mini
