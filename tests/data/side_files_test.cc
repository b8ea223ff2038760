#include "data/io/side_files.h"

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

// Gives five rows, so many at a time.
class FiveRows final : public TableReader {
 public:
  explicit FiveRows(int at_once) : at_once_(at_once) {}

  Table Read(size_t /*bytes*/) override {
    Table piece{.num_rows = std::min(left_, at_once_)};
    left_ -= piece.num_rows;
    return piece;
  }
  size_t piece_bytes() const override { return 0; }

 private:
  int at_once_;
  int left_ = 5;
};

// The columns that these files add, as "name=cells ", or the error.
std::string ColumnsFromSides(const std::string& queries, const std::string& weights, int at_once) {
  const ScratchFolder folder;
  const DataConfig config;
  if (!queries.empty()) std::ofstream(folder.path() + "/a.csv.query") << queries;
  if (!weights.empty()) std::ofstream(folder.path() + "/a.csv.weight") << weights;
  Table all;
  try {
    const auto reader = WithSideFiles({.path = folder.path() + "/a.csv.zst", .config = config},
                                      [&] { return std::make_unique<FiveRows>(at_once); });
    while (all.num_rows < 5) all.Merge(reader->Read(1));
    EXPECT_EQ(reader->Read(1).num_rows, 0);
  } catch (const Error& error) {
    return error.what();
  }
  EXPECT_TRUE(all.queries.empty());
  std::string text;
  for (const std::string& name : all.names) {
    text += name + "=";
    for (int row = 0; row < all.num_rows; ++row) text += all.Text(name, "")[row];
    text += " ";
  }
  return text;
}

TEST(SideFiles, AddTheSameColumnsWhereverPiecesEnd) {
  for (int at_once = 1; at_once <= 5; ++at_once) {
    EXPECT_EQ(ColumnsFromSides("", "", at_once), "");
    EXPECT_EQ(ColumnsFromSides("3\n0\n2\n", "", at_once), ".query=11122 ");
    EXPECT_EQ(ColumnsFromSides("", "5\n4\n3\n2\n0\n", at_once), ".weight=54320 ");
    EXPECT_EQ(ColumnsFromSides("3\n2\n", "5\n4\n3\n2\n0\n", at_once),
              ".query=11122 .weight=54320 ");
    EXPECT_EQ(ColumnsFromSides("1\n3\n1\n", "7\n8\n9\n", at_once), ".query=12223 .weight=78889 ");
  }
}

TEST(SideFiles, TotalsHaveToMatch) {
  for (const auto& [queries, weights, phrase] : {std::tuple("3\n3\n", "", "add up to 6"),
                                                 {"", "1\n2\n", "it has 2 weights"},
                                                 {"3\n2\n", "1\n", "it has 1 weight"},
                                                 {"3\n2\n", "1\n2\n3\n", "it has 3 weights"}}) {
    for (const int at_once : {2, 5}) {
      const std::string error = ColumnsFromSides(queries, weights, at_once);
      EXPECT_NE(error.find(phrase), std::string::npos) << error;
      EXPECT_NE(error.find("has 5 rows"), std::string::npos) << error;
    }
  }
}

TEST(SideFiles, AreKnownByName) {
  EXPECT_TRUE(IsSideFile("a.csv.query"));
  EXPECT_TRUE(IsSideFile("a.weight.xz"));
  EXPECT_FALSE(IsSideFile("query.csv.gz"));
}

}  // namespace
}  // namespace paddle_mini
