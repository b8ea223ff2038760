#include "serve/watched_model.h"

#include <malloc.h>
#include <sys/stat.h>

#include "model/model_file.h"

namespace paddle_mini {

WatchedModel::WatchedModel(const ServedModel::Settings& settings, ServerMetrics& metrics, Log log)
    : settings_(settings),
      metrics_(metrics),
      log_(std::move(log)),
      loaded_(ReadStamp()),
      model_(std::make_shared<ServedModel>(settings, metrics)),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

std::shared_ptr<ServedModel> WatchedModel::Get() const {
  const std::lock_guard lock(mutex_);
  return model_;
}

WatchedModel::Stamp WatchedModel::ReadStamp() const {
  struct stat file {};
  stat(ModelFileIn(settings_.path).c_str(), &file);
  return {static_cast<int64_t>(file.st_dev), static_cast<int64_t>(file.st_ino), file.st_size,
          file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
}

// It polls, because inotify misses network file systems and a swapped link to a folder.
void WatchedModel::Watch(const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any sleeper;
  for (Stamp last = loaded_; !sleeper.wait_for(lock, stop, std::chrono::milliseconds(200),
                                               [&] { return stop.stop_requested(); });) {
    const Stamp now = ReadStamp();
    // A file that is still changing is being copied.
    if (now != std::exchange(last, now) || now == loaded_) continue;
    loaded_ = now;
    Reload();
  }
}

void WatchedModel::Reload() try {
  std::shared_ptr<ServedModel> other = std::make_shared<ServedModel>(settings_, metrics_);
  const std::string news =
      Cat("now serving the ", other->kind(), " with checksum ", other->checksum());
  {
    const std::lock_guard lock(mutex_);
    model_.swap(other);
  }
  other.reset();
  malloc_trim(0);
  metrics_.CountReload(/*succeeded=*/true);
  log_(news);
} catch (const std::exception& error) {
  metrics_.CountReload(/*succeeded=*/false);
  log_(Cat("warning: still serving the previous model, because the new one cannot be loaded: ",
           error.what()));
}

}  // namespace paddle_mini
