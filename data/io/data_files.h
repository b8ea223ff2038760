#pragma once

#include <deque>

#include "data/io/parts.h"
#include "data/io/weighing.h"
#include "data/reader.h"

namespace paddle_mini {

// The paths in a list that is separated by commas, in which each may be a glob.
std::vector<std::string> ExpandFileList(const std::string& name);

// The files that a field such as train_data names: one, or a comma-separated list, in which each
// may be a glob.
class DataFiles {
 public:
  // Files that are not `like_training_data` have columns of their own, and name them in a header.
  DataFiles(const Config& config, std::string name, bool like_training_data = true);

  const std::string& name() const { return name_; }
  const DataConfig& config() const { return config_; }
  int size() const { return static_cast<int>(paths_.size()); }
  const std::string& path(int file) const { return paths_[file]; }
  std::vector<int> All() const;

  // As it is on the disk; 0 for a pipe.
  size_t BytesOf(int file) const;

  // It changes whenever one of these files does, or a file beside one, and sometimes when none has.
  uint64_t StampOf(const std::vector<int>& files) const;

  // Whether they can be read in pieces, and more than once.
  bool CanStream() const;

  // Whether a query's rows may lie apart in one of them.
  bool MayScatterQueries() const;

  // Has the rows of each piece grouped by this column. A piece then ends between queries.
  void GroupBy(std::string column) { query_column_ = std::move(column); }

  // Has each piece leave out its rows of weight 0.
  void Weigh(Weighing weighing) { weighing_ = std::move(weighing); }

  // Has each file that is not known to be a table read as OpenLinesOrTable does.
  void AcceptLinesOfText() { accepts_lines_ = true; }

  // Lets a file be a bare list, which is then read as this column.
  void AcceptListOf(std::string column);

  // The first piece that has rows.
  Table Head() const;

  // Lets the files after the first leave out its header.
  void ExpectColumnsOf(const Table& head);

  [[noreturn]] void RejectEmpty() const;

 private:
  friend class Pieces;

  ReadCall CallFor(int file) const;

  DataConfig config_;
  std::string name_;
  bool like_training_data_;
  bool accepts_lines_ = false;
  std::vector<std::string> paths_;
  std::vector<const ReaderSpec*> readers_;  // One for each.
  std::vector<std::string> layer_names_;
  std::vector<std::string> first_columns_;
  std::string query_column_;
  std::string lone_column_;
  Weighing weighing_;
};

// Goes through some of the files, a piece at a time.
class Pieces {
 public:
  static constexpr size_t kBytes = 1 << 20;

  struct Piece {
    Table table;  // It has rows. Its path is the name of all the files.
    int file;
    int64_t samples_before;  // In that file.
  };

  // It takes pieces from so many files `at_once` in turn. `host` and `eager` are as in ReadCall.
  Pieces(const DataFiles& files, const std::vector<int>& order,
         const CpuDevice& host = CallerOnly(), size_t at_once = 1, bool eager = false);

  // Nothing at the end.
  std::optional<Piece> Next(size_t bytes = kBytes);

  // All that is left as one table; or nothing, as soon as that is more than `most_text` bytes of
  // text or would take much more memory than that.
  std::optional<Table> Rest(size_t most_text = SIZE_MAX);

  size_t text_bytes() const { return text_bytes_; }
  const Notes& notes() const { return notes_; }

 private:
  struct OpenFile {
    int file;
    std::unique_ptr<TableReader> reader;  // Null for a format that is read whole.
    int64_t samples = 0;
    Table last_query = {};  // The rows so far of a query that may continue in the next piece.
  };

  OpenFile Open(int file);
  Table Read(OpenFile& file, size_t bytes);
  Table ReadWeighed(OpenFile& file, size_t bytes);
  ReadCall CallFor(int file) const;

  const DataFiles& files_;
  const CpuDevice& host_;
  std::deque<int> waiting_;
  std::deque<OpenFile> open_;
  size_t at_once_;
  bool eager_;
  size_t text_bytes_ = 0;
  Notes notes_;
};

// Those that are in its file, and not in a file beside that.
std::vector<std::string> OwnColumnsOf(const Table& table);

// All the rows of the files that `name` names.
Table ReadTable(const Config& config, const std::string& name, bool like_training_data = true,
                const CpuDevice& host = CallerOnly());

// The same, for files that may have no rows.
Table ReadTableOrNothing(const Config& config, const std::string& name,
                         bool like_training_data = true, const CpuDevice& host = CallerOnly());

}  // namespace paddle_mini
