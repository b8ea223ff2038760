#include "trainer/run/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "math/cpu/cpu_device.h"
#include "model/model_file.h"
#include "paddle_mini/base/atomic_file.h"
#include "paddle_mini/base/files.h"

namespace paddle_mini {

namespace fs = std::filesystem;

RunFolder::RunFolder(const Config& config, bool writes)
    : path_(config.proto.save_dir()), where_(config.source.At("save_dir")) {
  if (!writes) return;
  for (fs::path folder = path_; folder.has_relative_path() && !Exists(folder);
       folder = folder.parent_path())
    made_.push_back(folder);
  std::error_code error;
  fs::create_directories(path_, error);
  lock_ = error ? -1 : open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock_ < 0) {
    Fail(where_, "cannot make the folder ", Quote(path_), ": ",
         error ? error.message() : LastSystemError(), ". Choose another save_dir.");
  }
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    Fail(where_, "another run is using the folder ", Quote(path_),
         ". Wait for it to end, or give another --save_dir.");
  }
  // Left behind by a run that was killed while saving.
  for (const std::string& file : {model(), staged_model(), checkpoint()})
    fs::remove(AtomicFile::PartialPath(file), error);
}

RunFolder::~RunFolder() {
  for (const std::string& folder : made_) rmdir(folder.c_str());
  if (lock_ >= 0) close(lock_);
}

std::string RunFolder::model() const { return In(kModelFileName); }

std::string RunFolder::checkpoint() const { return In(kCheckpointFileName); }
std::string RunFolder::metrics() const { return In(kMetricsFileName); }

// Only making a file shows for certain that one can be made.
void RunFolder::RequireWritable() const {
  if (lock_ < 0) return;
  const std::string trial = AtomicFile::PartialPath(checkpoint());
  const int file = open(trial.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0)
    Fail(where_, "cannot write in the folder ", Quote(path_), ": ", LastSystemError(),
         ". Choose another save_dir.");
  close(file);
  unlink(trial.c_str());
  if (Exists(metrics()) && access(metrics().c_str(), W_OK) != 0)
    Fail(metrics(), ": cannot write the metrics: ", LastSystemError(),
         ". Remove the file, or choose another save_dir.");
}

void RunFolder::SetModelAside() const {
  if (Exists(model()) && !AtomicFile::Rename(model(), replaced_model()))
    Fail(model(), ": cannot move the earlier run's model aside: ", LastSystemError(),
         ". Remove it, and continue with --resume.");
}

bool RunFolder::HasModelOf(const RunState& run) const {
  const auto is_whole = [&](const std::string& path) {
    if (!Exists(path) || (run.has_model_checksum() && ChecksumOf(path) != run.model_checksum()))
      return false;
    try {
      CpuDevice host(1);
      LoadModel(path, host);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  return is_whole(model()) || (run.has_model_checksum() && is_whole(staged_model()));
}

std::string RunFolder::In(const std::string& name) const { return fs::path(path_) / name; }

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace paddle_mini
