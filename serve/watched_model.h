#pragma once

#include "serve/served_model.h"

namespace paddle_mini {

// The latest sound model that has been at a path. A request keeps the one that it began with.
class WatchedModel {
 public:
  using Log = std::function<void(const std::string&)>;

  // It borrows the first two, and fails if the first model cannot be loaded.
  WatchedModel(const ServedModel::Settings& settings, ServerMetrics& metrics, Log log);

  std::shared_ptr<ServedModel> Get() const;

 private:
  // It changes whenever the file is replaced or written to.
  using Stamp = std::array<int64_t, 5>;

  Stamp ReadStamp() const;
  void Watch(const std::stop_token& stop);
  void Reload();

  const ServedModel::Settings& settings_;
  ServerMetrics& metrics_;
  const Log log_;
  Stamp loaded_;  // Or tried, if that failed.
  mutable std::mutex mutex_;
  std::shared_ptr<ServedModel> model_;
  std::jthread watcher_;
};

}  // namespace paddle_mini
