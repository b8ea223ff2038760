#include <gmock/gmock.h>
#include <sys/stat.h>

#include "data/reader.h"
#include "math/cpu/cpu_device.h"
#include "tests/support/tables.h"

namespace paddle_mini {
namespace {

class JsonLines : public testing::Test {
 protected:
  std::unique_ptr<TableReader> Open(std::string_view text, const CpuDevice* host = nullptr) {
    return spec_.open(
        {.path = WriteInto(folder_, "a.jsonl", text), .config = config_, .host = host});
  }
  std::string Refusal(std::string_view text, const CpuDevice* host = nullptr) {
    return RefusalBy([&] { Open(text, host)->Read(SIZE_MAX); });
  }

  const ReaderSpec& spec_ = ReaderRegistry::Find("jsonl", "");
  ScratchFolder folder_;
  DataConfig config_;
};

TEST_F(JsonLines, ValuesKeepTheirSpelling) {
  const Table table = Open(
                          "\xef\xbb\xbf"
                          R"({"n": 1.50, "u": {"id": 12345678901234567890, "at": {"x": "\u00e9"}}}

 {"l": [1, "a", null, true], "n": -Infinity, "u": {"id": null}}
{"l": [[1] , {"a": [2]}] , "n": NaN}
{})")
                          ->Read(SIZE_MAX);
  EXPECT_EQ(Join(table.names, " "), "n u.id u.at.x l");
  EXPECT_EQ(SpelledCells(table, "n"), "1.50|-Infinity|NaN|");
  EXPECT_EQ(SpelledCells(table, "u.id"), "12345678901234567890|||");
  EXPECT_EQ(SpelledCells(table, "u.at.x"), "é|||");
  EXPECT_EQ(SpelledCells(table, "l"), R"(|["1", "a", "", "true"]|[[1] , {"a": [2]}]|)");
  EXPECT_EQ(table.lines, (std::vector<int64_t>{1, 3, 4, 5}));
  EXPECT_TRUE(table.user_named && table.has_optional_columns);
}

TEST_F(JsonLines, APieceHasTheKeysSeenSoFar) {
  const auto reader = Open("{\"a\": 1}\n{\"b\": 2}\n");
  EXPECT_EQ(Join(reader->Read(1).names, " "), "a");
  const Table second = reader->Read(1);
  EXPECT_EQ(Join(second.names, " "), "a b");
  EXPECT_EQ(SpelledCells(second, "a") + "," + SpelledCells(second, "b"), ",2");
  EXPECT_EQ(reader->Read(1).num_rows, 0);
}

TEST_F(JsonLines, MistakesAreExplained) {
  const std::pair<std::string, std::string> kCases[] = {
      {R"([{"a": 1}])", "jq -c '.[]'"},
      {"{\n  \"a\": 1\n}", "pretty-printed"},
      {"3", "needs to be a JSON object"},
      {R"({"a": 1, "a": 2})", R"("a" appears twice)"},
      {R"({"a": {"b": 1}, "a": {"c": 1}})", R"("a" appears twice)"},
      {R"({"a": {"b": 1}, "a.b": 2})", R"("a.b" appears twice)"},
      {R"({"a": 1} {"a": 2})", "more text follows"},
      {R"({"a": 01})", R"("01" is not a number)"},
      {R"({"a": [[None]]})", R"("None" is not a number)"},
      {R"({"a": 1,})", "out of place"},
      {R"({"a": [1}})", "out of place"},
      {R"({"a": "x})", "no closing quote"},
      {R"({"a": "\ud800"})", "backslash"},
      {R"({"a": [{"\x": 1}]})", "backslash"},
      {Cat("{\"a\": ", std::string(32, '['), std::string(32, ']'), "}"), "up to 32 deep"},
      {Cat("{\"", std::string(1025, 'a'), "\": 1}"), "up to 1024 bytes"},
  };
  for (const auto& [line, phrase] : kCases) {
    EXPECT_THAT(Refusal("{}\n" + line),
                testing::AllOf(testing::HasSubstr("a.jsonl:2: "), testing::HasSubstr(phrase)));
  }
}

TEST_F(JsonLines, ThreadsChangeNothing) {
  std::string text;
  for (int row = 0; row < 30'000; ++row)
    text += Cat("{\"k", row / 1000, "\": ", row, ", \"u\": {\"k", row % 7, "\": \"x\"}}\n");
  const CpuDevice host(3);
  const Table alone = Open(text)->Read(SIZE_MAX), shared = Open(text, &host)->Read(SIZE_MAX);
  ASSERT_EQ(alone.names, shared.names);
  EXPECT_EQ(alone.lines, shared.lines);
  for (const std::string& name : alone.names)
    EXPECT_TRUE(SpelledCells(alone, name) == SpelledCells(shared, name)) << name;
  EXPECT_THAT(Refusal(text + "{\n" + text, &host), testing::HasSubstr(":30001: "));
}

TEST_F(JsonLines, KeysThatAreDataAreRefused) {
  std::string sparse, wide = "{";
  for (int key = 0; key < 20'000; ++key) {
    sparse += Cat("{\"word", key, "\": 1}\n");
    wide += Cat("\"", key, "\": 1, ");
  }
  const CpuDevice host(3);
  EXPECT_THAT(Refusal(sparse), testing::HasSubstr(":4097: the 4097 rows so far have 4097"));
  EXPECT_EQ(Refusal(sparse, &host), Refusal(sparse));
  EXPECT_THAT(Refusal(wide + "\"more\": 1}"), testing::HasSubstr("up to 20000 different keys"));
}

TEST_F(JsonLines, FilesAreKnownByNameOrFirstLine) {
  for (const char* name : {"a.jsonl", "a.NDJSON", "a.json.gz"}) EXPECT_TRUE(spec_.recognizes(name));
  EXPECT_TRUE(spec_.recognizes(WriteInto(folder_, "a.txt", "\n{ \"a\": 1}\n")));
  for (const char* text : {"", "{", "a,b\n", "{a},{b}\n", "\xff\xfe"})
    EXPECT_FALSE(spec_.recognizes(WriteInto(folder_, "a.txt", text))) << text;
  // Opening it would wait for a writer.
  const std::string pipe = folder_.path() + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_FALSE(spec_.recognizes(pipe));
}

}  // namespace
}  // namespace paddle_mini
