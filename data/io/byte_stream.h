#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct z_stream_s;

namespace paddle_mini {

// The path that stands for standard input.
constexpr std::string_view kStandardInput = "-";

// The bytes of a file or a pipe, unzipped if they are gzipped. zlib's own gzread would wait for a
// whole block, and so keep a pipe's rows from being answered as they come.
class ByteStream {
 public:
  explicit ByteStream(std::string path);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  // Waits only for the first byte. Returns 0 at the end.
  size_t ReadSome(char* to, size_t most);

  // Whether ReadSome may have to wait for a pipe's writer.
  bool IsPaused() const;

 private:
  bool Fetch();
  size_t Inflate(char* to, size_t most);

  std::string path_;
  int file_;
  std::vector<char> block_;
  std::string_view unread_;  // Of the block.
  bool started_ = false;
  std::unique_ptr<z_stream_s> gzip_;
};

}  // namespace paddle_mini
