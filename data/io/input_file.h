#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/io/byte_stream.h"

namespace paddle_mini {

// A data file, plain or compressed, read by lines or by bytes but not both.
class InputFile {
 public:
  static constexpr size_t kLongestLine = size_t{256} << 20;

  static bool KnowsEncoding(const std::string& encoding);

  // `encoding` is that of its lines, as iconv names it. Empty means UTF-8.
  explicit InputFile(std::string path, const std::string& encoding = "");

  // Has NextLine give the file's own bytes, even if they are not text.
  void TakeAnyBytes() { takes_any_bytes_ = true; }

  // Returns how many bytes there were, which is fewer only at the end.
  size_t Read(void* to, size_t bytes);

  // In UTF-8 and without its ending, which may be LF, CRLF or CR. It is valid until the next call.
  std::optional<std::string_view> NextLine();

  // Up to so many `bytes` of the text that comes next, which stays unread. It stops before an error
  // and, if `eager`, where a pipe pauses. The line last read is no longer valid.
  std::string_view Peek(size_t bytes, bool eager);

  // Fails if the file is a tar or is damaged. Call it before blaming the contents, and stop
  // reading.
  void RejectPackaging();

  // Has NextLine give the line last read again.
  void Unread();

  int64_t line() const { return line_; }

  // Counts the bytes that are read from here on.
  void StartPiece() { piece_bytes_ = 0; }
  size_t piece_bytes() const { return piece_bytes_; }

  // Whether NextLine may have to wait for a pipe's writer.
  bool IsPaused() const;

  // "path:line: ", for the line last read.
  std::string Here() const;

 private:
  void RequireRoomForPiece() const;
  size_t ReadSome(char* to, size_t most);
  size_t Fetch();
  bool Refill();
  void Decode();
  [[noreturn]] void RejectBytes(int64_t line, std::string_view found);

  std::string path_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_;
  ByteStream bytes_;
  bool takes_any_bytes_ = false;
  std::string head_;  // The first bytes, which may show it to be a tar.
  size_t piece_bytes_ = 0;
  std::string block_;
  std::string undecoded_;
  std::string buffer_;
  size_t next_ = 0;
  size_t last_ = 0;  // Where the line last read starts.
  int64_t line_ = 0;
  bool after_return_ = false;
};

// Takes the first word off `text`. Spaces and tabs separate words.
std::string_view NextWord(std::string_view& text);

}  // namespace paddle_mini
