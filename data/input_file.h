#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct gzFile_s;

namespace paddle_mini {

struct ReadCall;

// A data file, plain or gzipped, read by lines or by bytes but not both.
class InputFile {
 public:
  static constexpr size_t kLongestLine = size_t{256} << 20;

  static bool KnowsEncoding(const std::string& encoding);

  // `encoding` is that of its lines, as iconv names it. Empty means UTF-8.
  explicit InputFile(std::string path, const std::string& encoding = "");

  // The call's file, in its encoding and past the lines that it skips.
  explicit InputFile(const ReadCall& call);

  // Returns how many bytes there were, which is fewer only at the end.
  size_t Read(void* to, size_t bytes);

  // In UTF-8 and without its ending, which may be LF, CRLF or CR. It is valid until the next call.
  std::optional<std::string_view> NextLine();

  int64_t line() const { return line_; }

  // "path:line: ", for the line last read.
  std::string Here() const;

 private:
  bool Refill();
  void Decode();
  [[noreturn]] void RejectBytes(int64_t line, std::string_view found) const;

  std::string path_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  size_t bytes_read_ = 0;
  std::string undecoded_;
  std::string buffer_;
  size_t next_ = 0;
  int64_t line_ = 0;
  bool after_return_ = false;
};

// Takes the first word off `text`. Spaces and tabs part words.
std::string_view NextWord(std::string_view& text);

}  // namespace paddle_mini
