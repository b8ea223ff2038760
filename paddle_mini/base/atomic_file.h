#pragma once

#include <cstdio>
#include <string>

namespace paddle_mini {

// A file that appears whole or not at all, even if the power fails. Until Commit returns, whatever
// was at the path stays there.
class AtomicFile {
 public:
  // `what` names it in messages.
  AtomicFile(std::string path, std::string what);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  static std::string PartialPath(const std::string& path) { return path + ".partial"; }

  // Gives a file that is on the disk another name in its folder. False if it cannot.
  static bool Rename(const std::string& from, const std::string& to);

  void Write(const void* bytes, size_t count);
  void Commit();

 private:
  void Require(bool done) const;

  std::string path_;
  std::string what_;
  FILE* file_;
};

}  // namespace paddle_mini
