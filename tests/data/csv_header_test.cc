#include <gtest/gtest.h>

#include <fstream>

#include "data/io/data_files.h"
#include "tests/support/runs.h"

namespace paddle_mini {
namespace {

TEST(CsvHeader, EveryPieceListsTheColumnsThatHaveNoName) {
  using Names = std::vector<std::string>;
  const ScratchFolder folder;
  const std::string path = folder.path() + "/a.csv";
  const Config config = ParseConfig(R"(data_config { format: "csv" })");
  for (const auto& [header, names, unnamed] : {std::tuple("k,x,y", Names{"k", "x", "y"}, Names{}),
                                               {",x,y", {"1", "x", "y"}, {"1"}},
                                               {"x,,y", {"x", "2", "y"}, {"2"}},
                                               {",0,1", {"Unnamed: 0", "0", "1"}, {"Unnamed: 0"}},
                                               {",1,y", {"Unnamed: 0", "1", "y"}, {"Unnamed: 0"}},
                                               {"x,y", {"1", "x", "y"}, {"1"}}}) {
    std::string text = Cat(header, "\n");
    for (int row = 1; row <= 300; ++row) text += Cat(row, ",5,6\n");
    std::ofstream(path) << text;
    const DataFiles files(config, path);
    Pieces pieces(files, files.All());
    int rows = 0;
    while (const auto piece = pieces.Next(/*bytes=*/40)) {
      EXPECT_EQ(piece->table.names, names) << header;
      EXPECT_EQ(piece->table.unnamed, unnamed) << header;
      rows += piece->table.num_rows;
    }
    EXPECT_EQ(rows, 300) << header;
  }
}

}  // namespace
}  // namespace paddle_mini
