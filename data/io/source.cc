#include "data/io/source.h"

#include "data/typed_columns.h"
#include "math/cpu/limits.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

// Parsed, copied and encoded, text takes several times its size.
constexpr size_t kMemoryPerTextByte = 16;

// Nothing if any rank finds that it is more than `most_text`.
std::optional<Table> ReadWhole(const DataFiles& files, const FileShare& share, size_t most_text,
                               const CpuDevice& host, Ranks& ranks) {
  size_t on_disk = 0;
  for (const int file : files.All()) on_disk += files.BytesOf(file);
  if (ranks.Any(on_disk > most_text)) return std::nullopt;
  Pieces pieces(files, share.files, host);
  std::optional<Table> own = pieces.Rest(most_text);
  const double text = share.readers->Sum(static_cast<double>(pieces.text_bytes()));
  if (ranks.Any(!own || text > static_cast<double>(most_text))) return std::nullopt;
  return MergeValues(*share.readers, std::move(*own));
}

}  // namespace

size_t MemoryOfRank(const Ranks& ranks) { return cpu::MemoryLimit() / ranks.local.count; }

void Source::GroupBy(const std::string& column) {
  if (column.empty()) return;
  GroupRows(column, table);
  if (stream) stream->GroupBy(column);
}

void Source::DropWeightless(const Weighing& weighing) {
  if (weighing.column.empty()) return;
  const std::string path = table.path;
  const int dropped = paddle_mini::DropWeightless(weighing, table);
  if (stream) {
    stream->Weigh(weighing);
    if (empty()) table = stream->Head();
  } else {
    NoteWeightless(path, dropped, table.notes);
  }
  if (empty()) RejectAllWeightless(path);
}

Source OpenSource(const Config& config, bool whole_queries, const std::string& name, Hold hold,
                  const CpuDevice& host, Ranks& ranks) {
  const Phase phase("reading " + name);
  DataFiles files(config, name);
  std::vector<size_t> sizes;
  for (const int file : files.All()) sizes.push_back(files.BytesOf(file));
  if (GatherValues(ranks, sizes)[0] != sizes)
    Fail(name,
         ": this rank finds different files there than the first rank does. Give all ranks the "
         "same files.");
  const bool can_stream = !ranks.Any(!files.CanStream());
  if (hold == Hold::kNever && !can_stream) {
    ReadTable(config, name);  // A missing file is the likeliest cause.
    Fail(name, ": shuffle_buffer streams only files that can be read again, in pieces. Remove it.");
  }
  FileShare share(files, ranks);
  const auto read_head = [&] {
    return MergeValues(*share.readers, share.readers->leads() ? files.Head() : Table());
  };
  Table head;
  if (files.size() > 1 && can_stream) files.ExpectColumnsOf(head = read_head());

  if (hold != Hold::kNever) {
    const bool must = hold == Hold::kAlways || !can_stream;
    if (auto whole =
            ReadWhole(files, share, must ? SIZE_MAX : MemoryOfRank(ranks) / kMemoryPerTextByte,
                      host, ranks)) {
      if (whole->num_rows == 0) files.RejectEmpty();
      return {std::move(*whole)};
    }
  }
  if (head.num_rows == 0) head = read_head();
  if (head.num_rows == 0) files.RejectEmpty();
  Stream stream(std::move(files), head, std::move(share), whole_queries, host);
  head.AddColumnsOf(stream.first_row());
  return {std::move(head), std::move(stream)};
}

}  // namespace paddle_mini
