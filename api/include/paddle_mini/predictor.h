#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "c_api.h"

// Predictions from a model file; docs/c-api.md has the details. A call runs on the caller's
// thread, and never exits or prints: a mistake throws std::runtime_error, and harms no later call.

namespace paddle_mini {

using Input = PmInput;
using Choice = PmChoice;

using ItemNames = std::span<const char* const>;

// As PmItemLists in c_api.h.
struct ItemLists {
  ItemNames history = {};
  ItemNames exclude = {};
  std::optional<ItemNames> only = {};
};

class Service;
struct Index;  // A corpus, embedded for searching.

// Adds a shared library's types to the registries. Call it before other threads use this library.
void LoadPlugin(const std::string& path);

// Makes a model in `save_dir` from a Hugging Face folder. It replaces no model that is there.
void ImportModel(const std::string& pretrained, const std::string& save_dir);

// Any number of threads may share one, and copies share the model. Results replace the contents of
// a vector, so a caller that keeps the vector allocates nothing for requests that are all numbers.
class Predictor {
 public:
  // `model` is a model file or a save_dir. With no `output_layer`, it reads the model's prediction.
  explicit Predictor(const std::string& model, const std::string& output_layer = "");

  // The columns that Scores and TopLabels read, in the order of the training data.
  const std::vector<std::string>& columns() const;

  // How many scores each row has.
  int width() const;

  // How many values, in all calls so far, were unlike the training data: new categories, ids and
  // words, missing values where it had none, and numbers far outside its range.
  int64_t surprises() const;

  void Scores(std::span<const Input> inputs, std::vector<float>& scores) const;

  // Each row's `k` best labels, best first, or all if there are fewer.
  void TopLabels(std::span<const Input> inputs, int k, std::vector<Choice>& labels) const;

  // A recommender's `k` best items for one user, except those in `exclude`.
  void TopItems(std::span<const Input> user, std::span<const char* const> exclude, int k,
                std::vector<Choice>& items) const;

  // These two are as pm_recommend and pm_similar_items in c_api.h.
  void Recommend(std::span<const Input> user, const ItemLists& lists, int k,
                 std::vector<Choice>& items) const;
  void SimilarItems(const std::string& item, std::optional<ItemNames> only, int k,
                    std::vector<Choice>& items) const;

  // These four are as pm_embedding_width, pm_embed, pm_open_index and pm_search in c_api.h.
  int embedding_width() const;
  void Embed(std::span<const Input> inputs, PmSide side, std::vector<float>& vectors) const;
  std::shared_ptr<const Index> OpenIndex(std::span<const Input> documents,
                                         const std::string& file = "") const;
  void Search(const Index& index, std::span<const Input> queries, int k,
              std::vector<Choice>& documents) const;

 private:
  std::shared_ptr<const Service> service_;
};

}  // namespace paddle_mini
