#pragma once

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct z_stream_s;

namespace paddle_mini {

// The path that stands for standard input.
constexpr std::string_view kStandardInput = "-";

// The path without a final .gz, .zst, .zstd, .bz2, .xz or .zip.
std::string_view WithoutCompressionSuffix(std::string_view path);

// The path, or else the path with one of those, that exists; or empty.
std::string FindPlainOrCompressed(const std::string& path);

class Unpacker;

// The bytes of a file or a pipe, decoded if they start as gzip, zstd, bzip2, xz or zip does. gzip
// is decoded here: libarchive does not check its CRC, and like zlib's own gzread it would wait for
// a whole block, and so keep a pipe's rows from being answered as they come.
class ByteStream {
 public:
  explicit ByteStream(std::string path);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  // Plain and gzip data wait only for the first byte. Returns 0 at the end. After an error, it
  // fails again.
  size_t ReadSome(char* to, size_t most);

  // Whether ReadSome may have to wait for a pipe's writer.
  bool IsPaused() const;

  // Corruption gives wrong bytes before a checksum shows it. So before a parse error is reported,
  // this reads ahead up to `bytes` of compressed data, and fails if it is damaged.
  void CheckAhead(size_t bytes);

 private:
  void Start();
  size_t Decode(char* to, size_t most);
  bool Fetch();
  size_t Inflate(char* to, size_t most);

  std::string path_;
  int file_;
  std::vector<char> block_;
  std::string_view unread_;  // Of the block.
  bool started_ = false;
  double file_bytes_ = 0;  // 0 for a pipe.
  std::unique_ptr<z_stream_s> gzip_;
  std::unique_ptr<Unpacker> unpacker_;
  std::exception_ptr error_;
};

}  // namespace paddle_mini
