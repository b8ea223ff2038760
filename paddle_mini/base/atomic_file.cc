#include "paddle_mini/base/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "paddle_mini/base/error.h"
#include "paddle_mini/base/files.h"

namespace paddle_mini {

AtomicFile::AtomicFile(std::string path, std::string what)
    : path_(std::move(path)),
      what_(std::move(what)),
      file_(std::fopen(PartialPath(path_).c_str(), "wbe")) {
  Require(file_ != nullptr);
}

AtomicFile::~AtomicFile() {
  std::fclose(file_);
  std::remove(PartialPath(path_).c_str());
}

void AtomicFile::Write(const void* bytes, size_t count) {
  Require(std::fwrite(bytes, 1, count, file_) == count);
}

void AtomicFile::Commit() {
  Require(std::fflush(file_) == 0 && fsync(fileno(file_)) == 0 &&
          Rename(PartialPath(path_), path_));
}

bool AtomicFile::Rename(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  // The new name lasts only once its folder is synced. Some file systems cannot do that.
  const int folder =
      open(std::filesystem::absolute(to).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  fsync(folder);
  close(folder);
  return true;
}

void AtomicFile::Require(bool done) const {
  if (done) return;
  Fail(path_, ": cannot write the ", what_, ": ", LastSystemError(),
       ". Any earlier one is untouched. Free some space, or choose another folder.");
}

}  // namespace paddle_mini
