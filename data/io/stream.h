#pragma once

#include <functional>
#include <unordered_set>

#include "data/io/census.h"
#include "data/io/data_files.h"
#include "paddle_mini/distributed/ranks.h"

namespace paddle_mini {

// Which of the files a rank reads. Given enough of them each has its own, next to each other and of
// about equal size in all; otherwise every rank reads them all.
struct FileShare {
  std::vector<int> files;
  Ranks* readers;  // Those among which the files are shared out: all the ranks, or this one alone.

  FileShare(const DataFiles& all, Ranks& ranks);
};

// Data that is not kept in memory, and is read again each time that it is needed.
class Stream {
 public:
  enum class Part { kAll, kTraining, kHeldOut };

  Stream(DataFiles files, const Table& head, FileShare share, bool whole_queries,
         const CpuDevice& host);

  // The samples that valid_share holds out, or the others. Each group of rows is drawn on its own,
  // and those that are `kept` are for training whatever their draw.
  Stream Only(Part part, uint64_t seed, std::unordered_set<uint64_t> kept) const;

  // Visits this rank's pieces, with the group of each row that the seed holds out.
  using Draws = std::vector<std::optional<uint64_t>>;
  void ScanDraws(uint64_t seed, const std::function<void(const Table&, const Draws&)>& visit) const;

  // As in DataFiles.
  void GroupBy(const std::string& column);
  void Weigh(const Weighing& weighing);
  Table Head() const;

  // Fails if this rank's files no longer have the rows that were first read from them.
  void RequireUnchanged() const;
  [[noreturn]] void RejectChanged() const;

  // It has every column that any row has.
  const Table& first_row() const { return first_row_; }

  Ranks& readers() const { return *share_.readers; }

  // Visits this rank's pieces in order.
  void Scan(const std::function<void(Table)>& visit);

  // What the first Scan found, which these make if there has been none.
  struct Survey {
    Census whole;               // Of all the files, whatever the part.
    Census cuts;                // Its hash is of how many rows each file has.
    std::vector<Census> parts;  // Of this part, for each of the readers.
    Notes notes;
  };
  const Survey& survey();

  // This rank's pieces, from a few files at a time that come in an order that `key` decides. They
  // are parsed on the caller's thread, as training has the others meanwhile.
  Pieces Shuffled(uint64_t key) const;

  // The next of those that has any rows in this part.
  std::optional<Table> Next(Pieces& pieces) const;

  const std::string& name() const { return files_.name(); }

 private:
  Table Select(Pieces::Piece piece) const;
  Draws DrawsOf(const Pieces::Piece& piece, uint64_t seed) const;

  DataFiles files_;
  Table first_row_;
  FileShare share_;
  bool whole_queries_;
  const CpuDevice* host_;
  Part part_ = Part::kAll;
  uint64_t seed_ = 0;
  std::unordered_set<uint64_t> kept_;
  mutable uint64_t stamp_;  // Of this rank's files, when they were last known to be unchanged.
  std::optional<uint64_t> own_hash_;  // Of their rows.
  std::optional<Survey> survey_;
};

}  // namespace paddle_mini
