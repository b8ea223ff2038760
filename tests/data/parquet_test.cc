#include <gmock/gmock.h>
#include <sys/stat.h>

#include "data/io/times.h"
#include "data/reader.h"
#include "data/readers/parquet/module_loader.h"
#include "paddle_mini/base/files.h"
#include "tests/support/tables.h"

namespace paddle_mini {
namespace {

// tests/fixtures/parquet_files.py writes the files.
class Parquet : public testing::Test {
 protected:
  void SetUp() override {
    if (!HasParquetModule()) GTEST_SKIP() << "This build was made without Apache Arrow.";
  }

  std::unique_ptr<TableReader> Open(const std::string& path) const {
    return spec_.open_binary({.path = path, .config = config_});
  }
  std::string Refusal(const std::string& path) const {
    return RefusalBy([&] { Open(path)->Read(SIZE_MAX); });
  }
  std::string RefusalOfBytes(std::string_view bytes) const {
    return Refusal(WriteInto(folder_, "a.parquet", bytes));
  }

  const ReaderSpec& spec_ = ReaderRegistry::Find("parquet", "");
  const std::string types_ = SourcePath("tests/fixtures/types.parquet");
  ScratchFolder folder_;
  DataConfig config_;
};

TEST_F(Parquet, EachTypeKeepsItsValues) {
  const Table table = Open(types_)->Read(SIZE_MAX);
  const std::pair<std::string, std::string> kExpected[] = {
      {"small", "-3||7"},
      {"half", "-1.5||0.25"},
      {"flag", "1||0"},
      {"id", "1||9007199254740993"},
      {"hash", "1||18446744073709551615"},
      {"money", "-1.5||0.07"},
      {"long", "0||-10000000000000000000000000"},
      {"wait", "1.5||86400"},
      {"at", "2024-01-31 18:30:00.123456||1969-12-31 00:00:00"},
      {"day", "2024-02-29 00:00:00||1900-01-01 00:00:00"},
      {"word", "checked||007"},
      {"bytes", "ab||0xff00"},
      {"town", "Bonn||Köln"},
      {"grade", "10||20"},
      {"vector", R"(["0.1", "2"]|["3", "4"]|["5", "6"])"},
      {"tags", R"(["a", ""]|[]|["b", "a"])"},
      {"user.age", "3||"},
      {"user.home.zip", "02134||"},
      {"nothing", "||"},
  };
  EXPECT_EQ(table.names.size(), std::size(kExpected));
  for (const auto& [name, cells] : kExpected) EXPECT_EQ(SpelledCells(table, name), cells);

  const auto column = [&](const char* name) { return table.columns[table.Find(name, "")]; };
  EXPECT_TRUE(std::holds_alternative<TextColumn>(column("word")));
  EXPECT_TRUE(std::get<NameColumn>(column("town")).is_categorical);
  EXPECT_TRUE(std::get<NameColumn>(column("grade")).is_categorical);
  EXPECT_EQ(std::get<NumberColumn>(column("vector")).width, 2);
  EXPECT_EQ(std::get<NumberColumn>(column("money"))(2), 0.07);
  EXPECT_EQ(std::get<NumberColumn>(column("at"))(0),
            ParseTime("2024-01-31 18:30:00.123456", false));
  EXPECT_THAT(table.notes.Lines(),
              testing::ElementsAre(testing::HasSubstr(R"("scores", since maps)")));
}

TEST_F(Parquet, PiecesAddUpToTheWhole) {
  const auto reader = Open(types_);
  Table all;
  for (Table piece; (piece = reader->Read(1)).num_rows > 0; all.Merge(std::exchange(piece, {})))
    EXPECT_EQ(piece.num_rows, 1);
  EXPECT_EQ(all.lines, (std::vector<int64_t>{-1, -2, -3}));
  const Table whole = Open(types_)->Read(SIZE_MAX);
  for (const std::string& name : whole.names)
    EXPECT_EQ(SpelledCells(all, name), SpelledCells(whole, name));
}

TEST_F(Parquet, MistakesAreExplained) {
  using testing::HasSubstr;
  std::string bytes = ReadSmallFile(types_, "fixture");
  EXPECT_THAT(Refusal(folder_.path()), HasSubstr("/*.parquet'"));
  EXPECT_THAT(Refusal(folder_.path() + "/absent"), HasSubstr("No such file"));
  const std::string pipe = folder_.path() + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_FALSE(spec_.recognizes(pipe));
  for (const std::string& path : {pipe, std::string("-")})
    EXPECT_THAT(Refusal(path), HasSubstr("from a pipe"));
  EXPECT_THAT(RefusalOfBytes("\x1f\x8b\x08"), HasSubstr("Unpack it"));
  EXPECT_THAT(RefusalOfBytes(""), HasSubstr("not a Parquet file"));
  EXPECT_THAT(RefusalOfBytes(bytes.substr(0, 999)), HasSubstr("cut short"));
  EXPECT_THAT(RefusalOfBytes("PAR1PAR1"), HasSubstr("in its index"));
  bytes[bytes.find("checked")] = 'C';
  EXPECT_THAT(RefusalOfBytes(bytes), testing::AllOf(HasSubstr("row group 1"), HasSubstr("CRC")));
}

TEST_F(Parquet, DamageAnywhereIsRefusedOrRead) {
  const std::string bytes = ReadSmallFile(SourcePath("tests/fixtures/homes.parquet"), "fixture");
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    RefusalOfBytes(damaged);
  }
}

TEST_F(Parquet, FilesAreKnownByNameOrMark) {
  for (const char* name : {"a.parquet", "a.PQ", "a.parquet.gz"})
    EXPECT_TRUE(spec_.recognizes(name));
  EXPECT_TRUE(spec_.recognizes(WriteInto(folder_, "part-0", ReadSmallFile(types_, "fixture"))));
  EXPECT_FALSE(spec_.recognizes(WriteInto(folder_, "genes.csv", "PAR1,PAR2\n1,2\n")));
}

TEST_F(Parquet, ArrowStartsNoThread) {
  const auto count = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
  };
  const auto before = count();
  Open(types_)->Read(SIZE_MAX);
  EXPECT_LE(count(), before);
}

}  // namespace
}  // namespace paddle_mini
