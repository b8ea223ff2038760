#include "data/input_file.h"

#include <zlib.h>

#include <algorithm>
#include <limits>

#include "data/reader.h"
#include "paddle_mini/files.h"
#include "paddle_mini/memory.h"

namespace paddle_mini {
namespace {

constexpr size_t kBlock = 1 << 16;
constexpr std::string_view kUtf8 = "UTF-8";

bool IsAscii(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= byte;
  return bits < 0x80;
}

// Null for an unknown encoding.
std::unique_ptr<void, int (*)(iconv_t)> OpenDecoder(const std::string& encoding) {
  iconv_t decoder = iconv_open(kUtf8.data(), encoding.c_str());
  return {reinterpret_cast<intptr_t>(decoder) == -1 ? nullptr : decoder, iconv_close};
}

}  // namespace

InputFile::InputFile(std::string path, const std::string& encoding)
    : path_(std::move(path)),
      encoding_(encoding.empty() ? kUtf8 : encoding),
      decoder_(OpenDecoder(encoding_)),
      file_(gzopen(path_.c_str(), "rb"), gzclose) {
  if (!file_) Fail(path_, ": cannot read the data: ", LastSystemError(), ". Check the path.");
  if (!decoder_) Fail(path_, ": cannot decode ", Quote(encoding_), ". Check the name.");
  gzbuffer(file_.get(), kBlock);
}

bool InputFile::KnowsEncoding(const std::string& encoding) {
  // A suffix such as //IGNORE would drop bytes unseen.
  return encoding.find('/') == std::string::npos && OpenDecoder(encoding);
}

InputFile::InputFile(const ReadCall& call) : InputFile(call.path, call.config.encoding()) {
  while (line_ < call.config.skip_rows() && NextLine()) continue;
}

size_t InputFile::Read(void* to, size_t bytes) {
  const size_t count = gzfread(to, 1, bytes, file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO)
    Fail(path_, ": cannot read the data: ", LastSystemError(), ". Check the path.");
  if (status != Z_OK)
    Fail(path_, ": the gzip data is damaged or cut short. Fetch or compress the file again.");
  if (count >= kBlock) {
    RequireRoom(static_cast<double>(bytes_read_ += count), path_ + ": just its first part",
                "A file is held whole, so use a part of it.");
  }
  return count;
}

// Moves what it can from undecoded_ to buffer_. That stops at a character that is cut off or wrong.
void InputFile::Decode() {
  if (encoding_ == kUtf8 && IsAscii(undecoded_)) {
    buffer_ += undecoded_;
    return undecoded_.clear();
  }
  constexpr size_t kMostGrowth = 4;
  char* from = undecoded_.data();
  size_t left = undecoded_.size(), room = kMostGrowth * (left + 4);
  buffer_.resize(buffer_.size() + room);
  char* to = &buffer_[buffer_.size() - room];
  iconv(decoder_.get(), &from, &left, &to, &room);
  buffer_.resize(buffer_.size() - room);
  undecoded_.erase(0, undecoded_.size() - left);
}

bool InputFile::Refill() {
  buffer_.erase(0, next_);
  next_ = 0;
  const size_t kept = buffer_.size();
  if (kept > kLongestLine) {
    Fail(path_, ":", line_ + 1, ": a line may hold up to ", kLongestLine >> 20,
         " MiB. Is this the right file?");
  }
  while (buffer_.size() == kept) {
    const size_t waiting = undecoded_.size();
    undecoded_.resize(waiting + kBlock);
    undecoded_.resize(waiting + Read(&undecoded_[waiting], kBlock));
    const size_t offered = undecoded_.size();
    if (offered == 0) {
      // Some decoders hold a letter back, in case an accent follows it.
      char held[16], *end = held;
      size_t room = sizeof held;
      iconv(decoder_.get(), nullptr, nullptr, &end, &room);
      buffer_.append(held, end);
      break;
    }
    Decode();
    if (undecoded_.size() == offered) RejectBytes(line_ + 1, "bytes that spell no character");
  }
  return buffer_.size() > kept;
}

void InputFile::RejectBytes(int64_t line, std::string_view found) const {
  Fail(path_, ":", line, ": found ", found, ", so this is not ", encoding_,
       " text. Name its encoding, as in --set=encoding=windows-1252 or --set=encoding=UTF-16; or, "
       "if it is not text at all, check data_config.format.");
}

std::optional<std::string_view> InputFile::NextLine() {
  if (after_return_ && (next_ < buffer_.size() || Refill()) && buffer_[next_] == '\n') ++next_;
  const auto ends_line = [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; };
  size_t length = 0;
  do {
    const char* start = buffer_.data() + next_;
    length = std::find_if(start + length, start + (buffer_.size() - next_), ends_line) - start;
  } while (next_ + length == buffer_.size() && Refill());
  if (next_ == buffer_.size()) return std::nullopt;

  if (++line_ == std::numeric_limits<int>::max())
    Fail(Here(), "a file may hold up to 2^31 lines. Use a part of it.");
  const std::string_view line(buffer_.data() + next_, length);
  next_ += length;
  if (next_ < buffer_.size()) {
    if (buffer_[next_] == '\0') RejectBytes(line_, "a zero byte");
    after_return_ = buffer_[next_++] == '\r';
  }
  return WithoutByteOrderMark(line);
}

std::string InputFile::Here() const { return Cat(path_, ":", line_, ": "); }

std::string_view NextWord(std::string_view& text) {
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  const auto* begin = std::ranges::find_if_not(text, is_space);
  const auto* end = std::find_if(begin, text.end(), is_space);
  text = {end, text.end()};
  return {begin, end};
}

}  // namespace paddle_mini
