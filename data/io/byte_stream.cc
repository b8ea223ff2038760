#include "data/io/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "data/io/unpacker.h"
#include "paddle_mini/base/error.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

constexpr size_t kBlockBytes = 1 << 16;
constexpr std::string_view kGzipMark = "\x1f\x8b";
constexpr std::string_view kPadding("\0 \r\n", 4);
constexpr std::string_view kCompressionSuffixes[] = {".gz", ".zst", ".zstd", ".bz2", ".xz", ".zip"};
constexpr int kGzipWindowBits = 16 + MAX_WBITS;

[[noreturn]] void CannotRead(const std::string& path) {
  Fail(path, ": cannot read the data: ", LastSystemError(), ". Check the path.");
}

}  // namespace

std::string_view WithoutCompressionSuffix(std::string_view path) {
  for (const std::string_view suffix : kCompressionSuffixes) {
    if (path.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

std::string FindPlainOrCompressed(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored)) return path;
  for (const std::string_view suffix : kCompressionSuffixes) {
    if (std::filesystem::exists(Cat(path, suffix), ignored)) return Cat(path, suffix);
  }
  return "";
}

ByteStream::ByteStream(std::string path)
    : path_(std::move(path)),
      file_(path_ == kStandardInput ? dup(STDIN_FILENO)
                                    : open(path_.c_str(), O_RDONLY | O_CLOEXEC)),
      block_(kBlockBytes) {
  if (file_ < 0) CannotRead(path_);
  if (struct stat status{}; fstat(file_, &status) == 0)
    file_bytes_ = static_cast<double>(status.st_size);
}

ByteStream::~ByteStream() {
  if (gzip_) inflateEnd(gzip_.get());
  close(file_);
}

// Adds to the few bytes that are unread. False at the end.
bool ByteStream::Fetch() {
  const size_t kept = unread_.size();
  if (kept > 0) std::memmove(block_.data(), unread_.data(), kept);
  const ssize_t count = TEMP_FAILURE_RETRY(read(file_, &block_[kept], kBlockBytes - kept));
  if (count < 0) CannotRead(path_);
  unread_ = {block_.data(), kept + count};
  return count > 0;
}

void ByteStream::Start() {
  started_ = true;
  while ((unread_ == kGzipMark.substr(0, 1) || Unpacker::IsUndecided(unread_)) && Fetch()) continue;
  if (unread_.starts_with(kGzipMark)) {
    gzip_ = std::make_unique<z_stream>();
    if (inflateInit2(gzip_.get(), kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  unpacker_ = Unpacker::Open(path_, file_, unread_);
  if (unpacker_) unread_ = {};
}

size_t ByteStream::ReadSome(char* to, size_t most) {
  if (ProgressWatch::Current())
    Phase::Report(static_cast<double>(lseek(file_, 0, SEEK_CUR)), file_bytes_);
  if (error_) std::rethrow_exception(error_);
  try {
    return Decode(to, most);
  } catch (const Error&) {
    error_ = std::current_exception();
    throw;
  }
}

void ByteStream::CheckAhead(size_t bytes) {
  if (error_) std::rethrow_exception(error_);
  if (!gzip_ && !unpacker_) return;
  std::vector<char> unused(kBlockBytes);
  for (size_t done = 0, count = 1; done < bytes && count > 0; done += count)
    count = ReadSome(unused.data(), unused.size());
}

size_t ByteStream::Decode(char* to, size_t most) {
  if (!started_) Start();
  if (unpacker_) return unpacker_->Read(to, most);
  if (gzip_) return Inflate(to, std::min(most, kBlockBytes));
  if (unread_.empty()) Fetch();
  const size_t count = unread_.copy(to, most);
  unread_.remove_prefix(count);
  return count;
}

// A file may be several members end to end, and may be padded with zeros or blanks.
size_t ByteStream::Inflate(char* to, size_t most) {
  for (z_stream& gzip = *gzip_;;) {
    const bool between_members = gzip.total_in == 0, has_more = !unread_.empty() || Fetch();
    if (between_members) {
      if (!has_more) return 0;
      unread_.remove_prefix(std::min(unread_.find_first_not_of(kPadding), unread_.size()));
      if (unread_.empty()) continue;
    }
    gzip.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(unread_.data()));
    gzip.avail_in = unread_.size();
    gzip.next_out = reinterpret_cast<Bytef*>(to);
    gzip.avail_out = most;
    const int status = inflate(&gzip, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
      Fail(path_,
           ": the gzip data is damaged or cut short, or other bytes follow it. Fetch or compress "
           "the file again.");
    unread_.remove_prefix(unread_.size() - gzip.avail_in);
    const size_t count = most - gzip.avail_out;
    if (status == Z_STREAM_END) inflateReset(&gzip);
    if (count > 0) return count;
  }
}

bool ByteStream::IsPaused() const {
  pollfd request{.fd = file_, .events = POLLIN, .revents = 0};
  return unread_.empty() && poll(&request, 1, 0) == 0;
}

}  // namespace paddle_mini
