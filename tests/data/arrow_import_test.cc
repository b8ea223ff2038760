// Layouts that a Parquet file never gives. parquet_test.cc has the values of each type.

#include "data/io/arrow_import.h"

#include <gmock/gmock.h>

#include <cerrno>
#include <deque>

#include "tests/support/tables.h"

namespace paddle_mini {
namespace {

class ArrowImport : public testing::Test {
 protected:
  ArrowSchema* Type(const char* format, const char* name, std::vector<ArrowSchema*> children = {}) {
    auto& kept = type_lists_.emplace_back(std::move(children));
    return &types_.emplace_back(ArrowSchema{.format = format,
                                            .name = name,
                                            .n_children = std::ssize(kept),
                                            .children = kept.data(),
                                            .release = [](auto* own) { own->release = nullptr; }});
  }

  ArrowArray* Array(int64_t offset, int64_t length, std::vector<const void*> buffers,
                    std::vector<ArrowArray*> children = {}) {
    auto& kept = array_lists_.emplace_back(std::move(children));
    auto& memory = buffers_.emplace_back(std::move(buffers));
    ++num_held_;
    return &arrays_.emplace_back(ArrowArray{length, -1, offset, std::ssize(memory),
                                            std::ssize(kept), memory.data(), kept.data(), nullptr,
                                            Release, this});
  }

  Table Stream(ArrowSchema* type, std::vector<ArrowArray*> batches) {
    type_ = type;
    batches_.assign(batches.begin(), batches.end());
    ArrowArrayStream stream{
        .get_schema = [](auto* own, auto* out) { return *out = *Of(own).type_, 0; },
        .get_next = Next,
        .get_last_error = [](auto*) { return "the disk is gone"; },
        .release = [](auto*) { ADD_FAILURE(); },
        .private_data = this};
    return ImportArrowStream(stream, "frame");
  }

  int num_held_ = 0;

 private:
  static ArrowImport& Of(auto* own) { return *static_cast<ArrowImport*>(own->private_data); }

  static void Release(ArrowArray* array) {
    for (ArrowArray* child : std::span(array->children, array->n_children)) {
      if (child->release) child->release(child);
    }
    if (array->dictionary) array->dictionary->release(array->dictionary);
    --Of(array).num_held_;
    array->release = nullptr;
  }

  // A null batch stands for a failure.
  static int Next(ArrowArrayStream* stream, ArrowArray* out) {
    std::deque<ArrowArray*>& batches = Of(stream).batches_;
    if (batches.empty()) return 0;
    if (batches.front() == nullptr) return EIO;
    *out = *batches.front();
    batches.pop_front();
    return 0;
  }

  std::deque<ArrowSchema> types_;
  std::deque<ArrowArray> arrays_;
  std::deque<std::vector<ArrowSchema*>> type_lists_;
  std::deque<std::vector<ArrowArray*>> array_lists_;
  std::deque<std::vector<const void*>> buffers_;
  ArrowSchema* type_ = nullptr;
  std::deque<ArrowArray*> batches_;
};

constexpr double kArrowValues[] = {0, 1, 2, 3, 4, 5, 6, 7};
constexpr int32_t kArrowOffsets[] = {0, 1, 3, 5, 6};
constexpr uint8_t kThirdIsNull = 0b11111011;

TEST_F(ArrowImport, NumbersAreBorrowedAndOtherArraysReleased) {
  Table table = ImportArrowBatch(*Type("+s", "", {Type("g", "x"), Type("u", "t")}),
                                 *Array(1, 2, {nullptr},
                                        {Array(1, 4, {&kThirdIsNull, kArrowValues}),
                                         Array(0, 4, {nullptr, kArrowOffsets, "abbccd"})}),
                                 "frame");
  EXPECT_EQ(SpelledCells(table, "x") + " " + SpelledCells(table, "t"), "|3 bb|cc");
  EXPECT_EQ(std::get<NumberColumn>(table.columns[0]).data, &kArrowValues[2]);
  EXPECT_EQ(num_held_, 1);
  table = {};
  EXPECT_EQ(num_held_, 0);
}

TEST_F(ArrowImport, AStructsOffsetAndNullsReachItsFields) {
  ArrowArray* user = Array(1, 3, {&kThirdIsNull}, {Array(2, 4, {nullptr, kArrowValues})});
  const Table table = ImportArrowBatch(*Type("+s", "", {Type("+s", "u", {Type("g", "x")})}),
                                       *Array(1, 2, {nullptr}, {user}), "frame");
  EXPECT_EQ(SpelledCells(table, "u.x"), "|5");
}

TEST_F(ArrowImport, SlicesAreCopiedOnlyIfTheyLieApart) {
  const auto slice = [&](int first) { return Array(first, 2, {&kThirdIsNull, kArrowValues}); };
  const Table joined =
      Stream(Type("g", "x"), {slice(0), Array(0, 0, {nullptr, nullptr}), slice(2)});
  EXPECT_EQ(SpelledCells(joined, ""), "0|1||3");
  EXPECT_EQ(std::get<NumberColumn>(joined.columns[0]).data, kArrowValues);
  EXPECT_EQ(SpelledCells(Stream(Type("g", "x"), {slice(2), slice(0)}), ""), "|3|0|1");
}

TEST_F(ArrowImport, ListsAreVectorsOnlyIfAllBatchesAgree) {
  const auto lists = [&](int first, int count, const uint8_t* validity = nullptr) {
    return Array(first, count, {validity, kArrowOffsets}, {Array(1, 6, {nullptr, kArrowValues})});
  };
  const auto read = [&](std::vector<ArrowArray*> batches) {
    const Table table = Stream(Type("+l", "", {Type("g", "")}), std::move(batches));
    return (IsMatrix(table.columns[0]) ? "vectors " : "") + SpelledCells(table, "");
  };
  EXPECT_EQ(read({lists(1, 2)}), R"(vectors ["2", "3"]|["4", "5"])");
  EXPECT_EQ(read({lists(1, 1), lists(0, 1)}), R"(["2", "3"]|["1"])");
  EXPECT_EQ(read({lists(2, 2, &kThirdIsNull)}), R"([]|["6"])");
}

TEST_F(ArrowImport, StringViewsAreShortOrPointIntoABuffer) {
  const int32_t views[][4] = {{9, 0, 0, 0}, {2, 'h' | 'i' << 8, 0, 0}, {13, 0, 1, 2}};
  const int64_t sizes[] = {0, 15};
  ArrowArray* text = Array(1, 2, {nullptr, views, "", "a thirteen long", sizes});
  EXPECT_EQ(SpelledCells(Stream(Type("vu", ""), {text}), ""), "hi|thirteen long");
}

TEST_F(ArrowImport, EachBatchMayHaveItsOwnDictionary) {
  const uint8_t indices[] = {1, 0, 99};
  const auto batch = [&](int first_entry, const uint8_t* validity) {
    ArrowArray* array = Array(0, 3, {validity, indices});
    array->dictionary = Array(first_entry, 2, {nullptr, kArrowValues});
    return array;
  };
  ArrowSchema* type = Type("C", "");
  type->dictionary = Type("g", "");
  const Table table = Stream(type, {batch(0, &kThirdIsNull), batch(1, &kThirdIsNull)});
  EXPECT_EQ(SpelledCells(table, ""), "1|0||2|1|");
  EXPECT_EQ(std::get<NameColumn>(table.columns[0]).names->size(), 4);
  EXPECT_THAT(RefusalBy([&] { Stream(type, {batch(0, nullptr)}); }),
              testing::HasSubstr("category 99"));
}

TEST_F(ArrowImport, AFailureReleasesWhatWasRead) {
  const auto numbers = [&] { return Array(0, 1, {nullptr, kArrowValues}); };
  EXPECT_EQ(RefusalBy([&] {
              Stream(Type("g", ""), {numbers(), nullptr});
            }),
            "frame: cannot read the data: the disk is gone");
  EXPECT_THAT(RefusalBy([&] {
                Stream(Type("+s", "", {Type("g", "x"), Type("g", "x")}),
                       {Array(0, 1, {nullptr}, {numbers(), numbers()})});
              }),
              testing::HasSubstr(R"(two columns are named "x")"));
  EXPECT_EQ(num_held_, 0);
}

}  // namespace
}  // namespace paddle_mini
