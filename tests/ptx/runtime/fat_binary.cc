#include "tests/ptx/runtime/fat_binary.h"

#include <archive.h>

#include <cstdint>
#include <memory>

#include "tests/ptx/executor/fault.h"

namespace paddle_mini::ptx {
namespace {

// The wrapper is in the toolkit's fatbinary_section.h. NVIDIA does not document the rest, which is
// as CUDA 13.0 writes it: a header, and then an entry for each architecture.
struct Wrapper {
  int magic;
  int version;
  const char* fat_binary;
};

struct Header {
  static constexpr uint32_t kMagic = 0xba55ed50;

  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t bytes;
};

struct Entry {
  static constexpr uint16_t kPtx = 1;

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t bytes;
  uint32_t compressed_bytes;  // 0 if it is not compressed.
};

// nvcc compresses with Zstandard, which libarchive reads.
std::string Decompress(const char* data, size_t bytes) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  archive_read_support_filter_zstd(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_entry* entry = nullptr;
  std::string text;
  if (archive_read_open_memory(reader.get(), data, bytes) == ARCHIVE_OK &&
      archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK) {
    char piece[1 << 14];
    for (la_ssize_t read = 0; (read = archive_read_data(reader.get(), piece, sizeof piece)) > 0;)
      text.append(piece, read);
  }
  if (text.find(".address_size 64") == std::string::npos)
    throw Fault("the program's PTX cannot be decompressed. Give nvcc the flag --no-compress");
  return text;
}

}  // namespace

std::string PtxOfFatBinary(const void* wrapper) {
  const char* at = static_cast<const Wrapper*>(wrapper)->fat_binary;
  const auto& header = *reinterpret_cast<const Header*>(at);
  if (header.magic != Header::kMagic) throw Fault("nvcc's fat binary is in an unknown format");
  at += header.header_bytes;
  for (const char* const end = at + header.bytes; at < end;) {
    const auto& entry = *reinterpret_cast<const Entry*>(at);
    at += entry.header_bytes;
    if (entry.kind == Entry::kPtx) {
      return entry.compressed_bytes == 0 ? std::string(at, entry.bytes)
                                         : Decompress(at, entry.compressed_bytes);
    }
    at += entry.bytes;
  }
  throw Fault("the program has no PTX. Put a virtual architecture in CMAKE_CUDA_ARCHITECTURES");
}

}  // namespace paddle_mini::ptx
