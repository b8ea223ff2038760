#include "trainer/run/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "model/model_file.h"
#include "paddle_mini/base/atomic_file.h"
#include "paddle_mini/base/files.h"

namespace paddle_mini {

namespace fs = std::filesystem;

RunFolder::RunFolder(const Config& config, bool writes) : path_(config.proto.save_dir()) {
  if (!writes) return;
  const std::string where = config.source.At("save_dir");
  for (fs::path folder = path_; folder.has_relative_path() && !Exists(folder);
       folder = folder.parent_path())
    made_.push_back(folder);
  std::error_code error;
  fs::create_directories(path_, error);
  lock_ = error ? -1 : open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock_ < 0) {
    Fail(where, "cannot make the folder ", Quote(path_), ": ",
         error ? error.message() : LastSystemError(), ". Choose another save_dir.");
  }
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    Fail(where, "another run is using the folder ", Quote(path_),
         ". Wait for it to end, or give another --save_dir.");
  }
  // A run that was killed while it saved leaves these.
  for (const std::string& file : {model(), staged_model(), checkpoint()})
    fs::remove(AtomicFile::PartialPath(file), error);
}

RunFolder::~RunFolder() {
  for (const std::string& folder : made_) rmdir(folder.c_str());
  if (lock_ >= 0) close(lock_);
}

std::string RunFolder::model() const { return In(kModelFileName); }

std::string RunFolder::In(const std::string& name) const { return fs::path(path_) / name; }

bool Exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace paddle_mini
