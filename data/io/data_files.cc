#include "data/io/data_files.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "data/io/side_files.h"
#include "data/readers/lines.h"
#include "data/typed_columns.h"
#include "math/random.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> Matches(const std::string& pattern) {
  std::error_code ignored;
  if (fs::exists(pattern, ignored) || pattern.find_first_of("*?[") == std::string::npos)
    return {pattern};
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::erase_if(paths, IsSideFile);
  if (paths.empty()) Fail(pattern, ": no file matches this. Check the folder and the pattern.");
  std::ranges::sort(paths);  // By bytes, where glob would go by the locale.
  return paths;
}

// The last format that recognises the file reads it, so JSON or Parquet in a file named .csv is
// read too.
const ReaderSpec& ReaderFor(const std::string& path, const ReaderSpec& configured) {
  const ReaderSpec* found = &configured;
  for (const std::string& type : ReaderRegistry::Types()) {
    const ReaderSpec& other = ReaderRegistry::Find(type, "");
    if (configured.is_table && other.recognizes && other.recognizes(path)) found = &other;
  }
  return *found;
}

}  // namespace

std::vector<std::string> ExpandFileList(const std::string& name) {
  if (!IsFileList(name)) return Matches(name);
  if (name.find('{') < name.find(',') && name.find(',') < name.find('}') &&
      name.find('}') != name.npos)
    Fail(name, ": braces are not expanded here. Use [ ] or *, or list the files with commas.");
  std::vector<std::string> paths;
  std::set<std::string> seen;
  for (const std::string_view part : Split(name, ',')) {
    if (Trim(part).empty()) continue;
    for (std::string& path : Matches(std::string(Trim(part)))) {
      if (!seen.insert(path).second) Fail(name, ": it names ", path, " twice. Keep one.");
      paths.push_back(std::move(path));
    }
  }
  return paths.empty() ? std::vector{name} : paths;
}

DataFiles::DataFiles(const Config& config, std::string name, bool like_training_data)
    : config_(config.proto.data_config()),
      name_(std::move(name)),
      like_training_data_(like_training_data),
      paths_(ReaderOf(config).takes_file_pairs ? std::vector{name_} : ExpandFileList(name_)) {
  const ReaderSpec& configured = ReaderOf(config);
  for (const std::string& path : paths_) readers_.push_back(&ReaderFor(path, configured));
  for (const LayerConfig& layer : config.proto.model_config().layers()) {
    if (layer.type() == "data") layer_names_.push_back(layer.name());
  }
}

std::vector<int> DataFiles::All() const {
  std::vector<int> files(size());
  std::iota(files.begin(), files.end(), 0);
  return files;
}

size_t DataFiles::BytesOf(int file) const {
  std::error_code error;
  const size_t bytes = fs::file_size(paths_[file], error);
  return error ? 0 : bytes;
}

uint64_t DataFiles::StampOf(const std::vector<int>& files) const {
  uint64_t stamp = 0;
  for (const int file : files) {
    for (const std::string& path : {paths_[file], FileBeside(paths_[file], kQueryFileColumn),
                                    FileBeside(paths_[file], kWeightFileColumn)}) {
      struct stat status = {};
      stat(path.c_str(), &status);
      for (const int64_t part :
           std::initializer_list<int64_t>{static_cast<int64_t>(status.st_ino), status.st_size,
                                          status.st_ctim.tv_sec, status.st_ctim.tv_nsec})
        stamp = SubKey(stamp, part);
    }
  }
  return stamp;
}

bool DataFiles::CanStream() const {
  return std::ranges::none_of(readers_, &ReaderSpec::read) &&
         std::ranges::all_of(paths_, [](const std::string& path) {
           std::error_code ignored;
           return path != kStandardInput && fs::is_regular_file(path, ignored);
         });
}

bool DataFiles::MayScatterQueries() const {
  return readers_[0]->is_table || readers_[0]->scatters_queries;
}

Table DataFiles::Head() const {
  std::optional<Pieces::Piece> head = Pieces(*this, All()).Next();
  return head ? std::move(head->table) : Table{.path = name_};
}

void DataFiles::AcceptListOf(std::string column) {
  lone_column_ = std::move(column);
  for (int file = 0; file < size(); ++file) {
    const ReaderSpec& reader = *readers_[file];
    if (reader.is_table && reader.recognizes && BytesOf(file) > 0 && !reader.recognizes(path(file)))
      readers_[file] = &ReaderRegistry::Find("csv", "");
  }
}

void DataFiles::ExpectColumnsOf(const Table& head) {
  if (head.user_named) first_columns_ = OwnColumnsOf(head);
}

void DataFiles::RejectEmpty() const {
  Fail(name_, ": it has no rows. Check that it is the right file",
       config_.skip_rows() > 0 ? ", and skip_rows." : ".");
}

ReadCall DataFiles::CallFor(int file) const {
  ReadCall call{
      .path = paths_[file],
      .config = config_,
      .wanted_columns = {config_.label_column(), config_.user_column(), config_.item_column(),
                         config_.query_column(), config_.weight_column(), config_.time_column(),
                         config_.position_column(), "text"},
      .layer_names = layer_names_,
      .is_one_of_several = paths_[file] != name_,
      .lone_column = lone_column_};
  std::erase(call.wanted_columns, "");
  for (const FeedConfig& feed : config_.feeds())
    call.wanted_columns.insert(call.wanted_columns.end(), feed.column().begin(),
                               feed.column().end());
  if (like_training_data_) {
    call.known_columns.assign(config_.columns().begin(), config_.columns().end());
    if (config_.has_header()) call.header = config_.header();
  }
  if (file > 0 && !first_columns_.empty()) call.known_columns = first_columns_;
  return call;
}

Pieces::Pieces(const DataFiles& files, const std::vector<int>& order, const CpuDevice& host,
               size_t at_once, bool eager)
    : files_(files),
      host_(host),
      waiting_(order.begin(), order.end()),
      at_once_(at_once),
      eager_(eager) {}

ReadCall Pieces::CallFor(int file) const {
  ReadCall call = files_.CallFor(file);
  call.eager = eager_;
  call.host = &host_;
  return call;
}

Pieces::OpenFile Pieces::Open(int file) {
  // A model keeps these from its training file, and they would spoil another without an error.
  const DataConfig& config = files_.config();
  const ReaderSpec& reader = *files_.readers_[file];
  if (config.skip_rows() > 0 && !reader.open_binary) {
    notes_.Add(Cat(files_.name(), ": skipped its first ", Count(config.skip_rows(), "line"),
                   ", as skip_rows says."));
  }
  if (!config.encoding().empty() && !SameName(config.encoding(), "UTF-8") && !reader.open_binary)
    notes_.Add(Cat(files_.name(), ": read as ", config.encoding(), ", as encoding says."));
  if (reader.read) return {file, nullptr};
  if (files_.accepts_lines_ && reader.is_table && reader.recognizes &&
      !reader.recognizes(files_.path(file)))
    return {file, OpenLinesOrTable(CallFor(file))};
  const auto open = [&reader, call = CallFor(file)]() -> std::unique_ptr<TableReader> {
    if (reader.open_binary) return reader.open_binary(call);
    return reader.open(call);
  };
  return {file,
          reader.reads_side_files ? open() : WithSideFiles(CallFor(file), open, reader.is_table)};
}

// It has no rows only at the end.
Table Pieces::Read(OpenFile& file, size_t bytes) {
  for (;;) {
    Phase::Poll();
    Table table = file.reader ? file.reader->Read(bytes)
                              : files_.readers_[file.file]->read(CallFor(file.file));
    if (!file.reader) AddWeightsBeside(CallFor(file.file), table);
    notes_.Merge(std::exchange(table.notes, {}));
    if (file.reader && table.num_rows > 0) text_bytes_ += file.reader->piece_bytes();
    if (files_.query_column_.empty()) return table;
    if (table.num_rows == 0) return std::exchange(file.last_query, {});
    table.queries.clear();
    file.last_query.queries.clear();
    file.last_query.Merge(std::move(table));
    table = std::exchange(file.last_query, {});
    GroupRows(files_.query_column_, table);
    int end = table.num_rows;
    while (end > 0 && table.queries[end - 1] == table.queries.back()) --end;
    file.last_query = table.SplitOff(end);
    if (end > 0) return table;
  }
}

Table Pieces::ReadWeighed(OpenFile& file, size_t bytes) {
  for (;;) {
    Table table = Read(file, bytes);
    const int dropped = DropWeightless(files_.weighing_, table);
    NoteWeightless(files_.name(), dropped, notes_);
    if (dropped == 0 || table.num_rows > 0 || !file.reader) return table;
  }
}

std::optional<Pieces::Piece> Pieces::Next(size_t bytes) {
  while (!open_.empty() || !waiting_.empty()) {
    for (; open_.size() < at_once_ && !waiting_.empty(); waiting_.pop_front())
      open_.push_back(Open(waiting_.front()));
    OpenFile next = std::move(open_.front());
    open_.pop_front();
    Piece piece{ReadWeighed(next, bytes), next.file, next.samples};
    Table& table = piece.table;
    if (table.num_rows == 0) continue;
    if (files_.path(next.file) != files_.name()) {
      table.file_paths = {std::exchange(table.path, files_.name())};
      table.files.resize(table.num_rows);
    }
    if (next.reader) {
      next.samples += table.NumSamples();
      open_.push_back(std::move(next));
    }
    return piece;
  }
  return std::nullopt;
}

std::optional<Table> Pieces::Rest(size_t most_text) {
  constexpr size_t kMostGrowth = 3;
  Table all{.path = files_.name()};
  size_t held = 0;
  while (std::optional<Piece> piece = Next(most_text - text_bytes_)) {
    held += piece->table.Bytes();
    if (text_bytes_ >= most_text || held / kMostGrowth > most_text) return std::nullopt;
    all.Merge(std::move(piece->table));
  }
  all.notes = notes_;
  return all;
}

std::vector<std::string> OwnColumnsOf(const Table& table) {
  std::vector<std::string> own = table.names;
  std::erase_if(own, [](const std::string& name) {
    return name == kQueryFileColumn || name == kWeightFileColumn;
  });
  return own;
}

Table ReadTableOrNothing(const Config& config, const std::string& name, bool like_training_data,
                         const CpuDevice& host) {
  const Phase phase("reading " + name);
  DataFiles files(config, name, like_training_data);
  if (files.size() > 1 && files.CanStream()) files.ExpectColumnsOf(files.Head());
  return Pieces(files, files.All(), host).Rest().value();
}

Table ReadTable(const Config& config, const std::string& name, bool like_training_data,
                const CpuDevice& host) {
  Table table = ReadTableOrNothing(config, name, like_training_data, host);
  if (table.num_rows == 0) DataFiles(config, name).RejectEmpty();
  return table;
}

}  // namespace paddle_mini
