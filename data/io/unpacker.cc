#include "data/io/unpacker.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <utility>

#include "paddle_mini/base/error.h"
#include "paddle_mini/base/files.h"

namespace paddle_mini {

struct Unpacker::Codec {
  std::string_view name;
  std::string_view mark;    // Its first bytes, with ? for any.
  int (*filter)(archive*);  // Null for zip.

  bool Agrees(std::string_view head) const {
    const auto same = [](char wanted, char found) { return wanted == '?' || wanted == found; };
    return std::ranges::equal(mark.substr(0, head.size()), head.substr(0, mark.size()), same);
  }
};

namespace {

constexpr size_t kPackedBlockBytes = 1 << 16;
constexpr std::string_view kEmptyZip = "PK\5\6";

constexpr Unpacker::Codec kCodecs[] = {
    {"zstd", "\x28\xb5\x2f\xfd", archive_read_support_filter_zstd},
    {"zstd", "P*M\x18", archive_read_support_filter_zstd},  // As pzstd writes it.
    {"bzip2", "BZh?1AY&SY", archive_read_support_filter_bzip2},
    {"bzip2", "BZh?\x17rE8P\x90", archive_read_support_filter_bzip2},  // Empty.
    {"xz", "\3757zXZ", archive_read_support_filter_xz},
    {"zip", "PK\3\4", nullptr},
    {"zip", kEmptyZip, nullptr},
};

// libarchive gives a name only if the thread's locale can represent it.
int NextHeaderInUtf8(archive* from, archive_entry** entry) {
  static const locale_t kUtf8Names = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(kUtf8Names);
  const int status = archive_read_next_header(from, entry);
  uselocale(before);
  return status;
}

[[noreturn]] void RejectEmptyZip(const std::string& path) {
  Fail(path, ": this zip holds no file. Check that it is the right one.");
}

bool IsPartOfWorkbook(std::string_view name) {
  return name == "[Content_Types].xml" || name == "_rels/.rels" || name.starts_with("docProps/") ||
         (name.starts_with("xl/") && (name.ends_with(".xml") || name.ends_with(".rels")));
}

}  // namespace

bool Unpacker::IsUndecided(std::string_view head) {
  return std::ranges::any_of(kCodecs, [&](const Codec& codec) {
    return head.size() < codec.mark.size() && codec.Agrees(head);
  });
}

std::unique_ptr<Unpacker> Unpacker::Open(const std::string& path, int file, std::string_view head) {
  for (const Codec& codec : kCodecs) {
    if (head.size() >= codec.mark.size() && codec.Agrees(head))
      return std::make_unique<Unpacker>(path, file, head, codec);
  }
  return nullptr;
}

Unpacker::Unpacker(std::string path, int file, std::string_view head, const Codec& codec)
    : path_(std::move(path)),
      file_(file),
      codec_(codec),
      is_zip_(codec.filter == nullptr),
      seeks_(is_zip_ && lseek(file, 0, SEEK_CUR) == std::ssize(head)),
      block_(std::max(head.size(), kPackedBlockBytes)),
      head_bytes_(static_cast<int64_t>(head.copy(block_.data(), head.size()))),
      archive_(nullptr, archive_read_free) {
  if (head.starts_with(kEmptyZip)) RejectEmptyZip(path_);
  Start();
  if (!seeks_) return;
  // Otherwise a README that comes first would be blamed for not being data.
  RequireNoOtherFile();
  lseek(file_, 0, SEEK_SET);
  Start();
}

// Goes to the first byte of the data.
void Unpacker::Start() {
  archive_.reset(archive_read_new());
  archive* const reader = archive_.get();
  if (reader == nullptr) throw std::bad_alloc();
  if (seeks_) {
    archive_read_support_format_zip_seekable(reader);
    archive_read_set_seek_callback(reader, [](archive*, void* self, la_int64_t to, int whence) {
      const la_int64_t place = lseek(static_cast<Unpacker*>(self)->file_, to, whence);
      return place < 0 ? la_int64_t{ARCHIVE_FATAL} : place;
    });
  } else if (is_zip_) {
    archive_read_support_format_zip_streamable(reader);
  } else {
    // With a warning, it would run another program to decode.
    if (codec_.filter(reader) != ARCHIVE_OK)
      Fail(path_, ": this build's libarchive cannot read ", codec_.name,
           ". Unpack the file first.");
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
  }
  const auto fetch = [](archive*, void* data, const void** block) -> la_ssize_t {
    auto* self = static_cast<Unpacker*>(data);
    *block = self->block_.data();
    return self->Fetch();
  };
  if (archive_read_open(reader, this, nullptr, fetch, nullptr) != ARCHIVE_OK) RejectDamage();
  // It passes data through as it is if the codec does not know it.
  if (!is_zip_ && archive_filter_count(reader) < 2) RejectDamage();
  if (!NextFile()) is_zip_ ? RejectEmptyZip(path_) : Finish();
}

int64_t Unpacker::Fetch() {
  const int64_t count = head_bytes_ > 0
                            ? std::exchange(head_bytes_, 0)
                            : TEMP_FAILURE_RETRY(read(file_, block_.data(), block_.size()));
  if (count < 0) archive_set_error(archive_.get(), errno, "%s", LastSystemError().c_str());
  fetched_ += count;
  return count;
}

// Skips folders, and what macOS adds to a zip. False at the end.
bool Unpacker::NextFile() {
  for (archive_entry* entry = nullptr;;) {
    const int status = NextHeaderInUtf8(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return false;
    if (status != ARCHIVE_OK || archive_entry_pathname(entry) == nullptr) RejectDamage();
    member_ = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) == AE_IFDIR || member_.starts_with("__MACOSX/") ||
        ("/" + member_).ends_with("/.DS_Store"))
      continue;
    if (IsPartOfWorkbook(member_))
      Fail(path_, ": this is an Office file, such as an Excel .xlsx. Save the sheet as CSV.");
    if (archive_entry_is_encrypted(entry) != 0)
      Fail(path_, ": this zip is encrypted. Unzip it with its password, and give the file inside.");
    return true;
  }
}

void Unpacker::RequireNoOtherFile() {
  const std::string first = member_;
  if (!NextFile()) return;
  Fail(path_, ": this zip holds several files, such as ", Quote(first), " and ", Quote(member_),
       ", but needs to hold just one. Unzip it, and give the file that has the data.");
}

size_t Unpacker::Read(char* to, size_t most) {
  if (ended_) return 0;
  const la_ssize_t count = archive_read_data(archive_.get(), to, most);
  if (count < 0) RejectDamage();
  if (count == 0) Finish();
  return count;
}

void Unpacker::Finish() {
  ended_ = true;
  if (is_zip_) return RequireNoOtherFile();
  // libarchive takes a bzip2 stream whose start is damaged for the end of the data.
  if (archive_filter_bytes(archive_.get(), -1) != fetched_ || Fetch() != 0) RejectDamage();
}

void Unpacker::RejectDamage() const {
  const char* const error = archive_error_string(archive_.get());
  const std::string_view reason = Trim(error == nullptr ? "" : error);
  if (reason.find("memory") != std::string_view::npos || reason.starts_with("Unsupported")) {
    Fail(path_, ": cannot decode the ", codec_.name, " data: ", Quote(reason),
         ". Unless it is damaged, unpack it first, or compress it with the default settings.");
  }
  Fail(path_, ": the ", codec_.name, " data is damaged or cut short, or other bytes follow it",
       reason.empty() ? "" : Cat(": ", Quote(reason)), ". Fetch or compress the file again.");
}

}  // namespace paddle_mini
