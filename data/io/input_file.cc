#include "data/io/input_file.h"

#include <algorithm>
#include <cstring>

#include "paddle_mini/base/error.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini {
namespace {

constexpr size_t kBlock = 1 << 16, kLongestCharacter = 8, kTarMarkAt = 257, kTarHeadBytes = 265;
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
      bytes_(path_) {
  if (!decoder_) Fail(path_, ": cannot decode ", Quote(encoding_), ". Check the name.");
}

bool InputFile::KnowsEncoding(const std::string& encoding) {
  // A suffix such as //IGNORE would drop bytes unseen.
  return encoding.find('/') == std::string::npos && OpenDecoder(encoding);
}

void InputFile::RequireRoomForPiece() const {
  if (piece_bytes_ < kBlock) return;
  RequireRoom(static_cast<double>(piece_bytes_), path_ + ": just its first part",
              "It has to fit in memory, so use a part of it.");
}

size_t InputFile::ReadSome(char* to, size_t most) {
  const size_t count = bytes_.ReadSome(to, most);
  head_.append(to, std::min(count, kTarHeadBytes - head_.size()));
  return count;
}

void InputFile::RejectPackaging() {
  constexpr size_t kBytesToCheck = 1 << 24;
  for (char more[kTarHeadBytes]; head_.size() < kTarHeadBytes && !bytes_.IsPaused();) {
    if (ReadSome(more, sizeof more) == 0) break;
  }
  if (head_.find('\0') < kTarMarkAt && head_.find("ustar", kTarMarkAt) == kTarMarkAt)
    Fail(path_,
         ": this is a tar archive. Unpack it with `tar xf`, and give the file with the data.");
  for (size_t done = 0; done < kBytesToCheck && !bytes_.IsPaused(); done += kBlock)
    bytes_.CheckAhead(kBlock);
}

size_t InputFile::Read(void* to, size_t bytes) {
  size_t done = 0;
  for (size_t count = 1; done < bytes && count > 0; done += count)
    count = ReadSome(static_cast<char*>(to) + done, bytes - done);
  piece_bytes_ += done;
  RequireRoomForPiece();
  return done;
}

// Moves what it can from undecoded_ to buffer_. That stops at a character that is cut off or wrong.
void InputFile::Decode() {
  if (takes_any_bytes_ || (encoding_ == kUtf8 && IsAscii(undecoded_))) {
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

// Adds one read's worth to undecoded_, and returns how many bytes there were.
size_t InputFile::Fetch() {
  block_.resize(kBlock);
  const size_t count = ReadSome(block_.data(), kBlock);
  undecoded_.append(block_, 0, count);
  return count;
}

std::string_view InputFile::Peek(size_t bytes, bool eager) {
  try {
    while (buffer_.size() - next_ < bytes && undecoded_.size() < kLongestCharacter &&
           !(eager && bytes_.IsPaused()) && Fetch() > 0)
      Decode();
  } catch (const Error&) {
    // It comes again once the lines before it have been read.
  }
  return std::string_view(buffer_).substr(next_, bytes);
}

bool InputFile::Refill() {
  buffer_.erase(0, next_);
  next_ = 0;
  const size_t kept = buffer_.size();
  if (kept > kLongestLine) {
    Fail(path_, ":", line_ + 1, ": a line may hold up to ", kLongestLine >> 20,
         " MiB. Is this the right file?");
  }
  RequireRoomForPiece();
  while (buffer_.size() == kept) {
    const size_t waiting = undecoded_.size();
    const size_t offered = waiting + Fetch();
    if (offered == 0) {
      // Some decoders hold a letter back, in case an accent follows it.
      char held[16], *end = held;
      size_t room = sizeof held;
      iconv(decoder_.get(), nullptr, nullptr, &end, &room);
      buffer_.append(held, end);
      break;
    }
    Decode();
    // A pipe may have given only the start of a character.
    const bool may_go_on = offered > waiting && offered < kLongestCharacter;
    if (undecoded_.size() == offered && !may_go_on)
      RejectBytes(line_ + 1, "bytes that are not a valid character");
  }
  return buffer_.size() > kept;
}

void InputFile::RejectBytes(int64_t line, std::string_view found) {
  RejectPackaging();
  Fail(path_, ":", line, ": found ", found, ", so this is not ", encoding_,
       " text. Name its encoding, as in --set=encoding=windows-1252 or --set=encoding=UTF-16; or, "
       "if it is not text at all, check data_config.format.");
}

std::optional<std::string_view> InputFile::NextLine() {
  if (after_return_ && (next_ < buffer_.size() || Refill()) && buffer_[next_] == '\n') ++next_;
  size_t length = 0;
  do {
    length += std::strcspn(&buffer_[next_ + length], "\n\r");  // It stops at a zero byte too.
    if (takes_any_bytes_)
      length = std::min(buffer_.find_first_of("\n\r", next_ + length), buffer_.size()) - next_;
  } while (next_ + length == buffer_.size() && Refill());
  if (next_ == buffer_.size()) return std::nullopt;

  ++line_;
  last_ = next_;
  piece_bytes_ += length + 1;
  const std::string_view line(buffer_.data() + next_, length);
  next_ += length;
  if (next_ < buffer_.size()) {
    if (buffer_[next_] == '\0') RejectBytes(line_, "a zero byte");
    after_return_ = buffer_[next_++] == '\r';
  }
  return WithoutByteOrderMark(line);
}

void InputFile::Unread() {
  --line_;
  next_ = last_;
  after_return_ = false;
}

bool InputFile::IsPaused() const {
  const size_t start = next_ + (after_return_ && buffer_[next_] == '\n' ? 1 : 0);
  return start + std::strcspn(&buffer_[start], "\n\r") == buffer_.size() && bytes_.IsPaused();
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
