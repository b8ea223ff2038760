#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct archive;

namespace paddle_mini {

// Has libarchive decode zstd, bzip2, xz or a zip of one file, and rejects damage that it would
// ignore.
class Unpacker {
 public:
  // Whether more bytes are needed to tell if these start such data.
  static bool IsUndecided(std::string_view head);

  // `head` has been read from the descriptor `file`. Null if it starts no such data.
  static std::unique_ptr<Unpacker> Open(const std::string& path, int file, std::string_view head);

  struct Codec;
  Unpacker(std::string path, int file, std::string_view head, const Codec& codec);

  // Returns 0 at the end.
  size_t Read(char* to, size_t most);

 private:
  void Start();
  bool NextFile();
  void RequireNoOtherFile();
  void Finish();
  int64_t Fetch();
  [[noreturn]] void RejectDamage() const;

  std::string path_;
  int file_;
  const Codec& codec_;
  bool is_zip_;
  bool seeks_;  // A zip lists its files at its end, which is out of reach in a pipe.
  std::vector<char> block_;
  int64_t head_bytes_;  // In the block, and not yet given to libarchive.
  int64_t fetched_ = 0;
  std::string member_;  // The name of the zip's file.
  bool ended_ = false;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace paddle_mini
