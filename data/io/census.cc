#include "data/io/census.h"

#include <xxhash.h>

#include <bit>

#include "math/random.h"

namespace paddle_mini {
namespace {

constexpr uint64_t kShiftOfRow = 0x9e3779b97f4a7c15;

uint64_t HashOf(const auto& values, size_t begin, size_t end, uint64_t seed) {
  return values.empty()
             ? seed
             : XXH3_64bits_withSeed(values.data() + begin, (end - begin) * sizeof values[0], seed);
}

uint64_t HashOfCell(const Column& column, size_t row, uint64_t seed) {
  if (const auto* text = std::get_if<TextColumn>(&column)) {
    const std::string_view cell = (*text)[static_cast<int>(row)];
    return HashOf(cell, 0, cell.size(), seed);
  }
  if (const auto* bytes = std::get_if<ByteColumn>(&column))
    return HashOf(bytes->values, row * bytes->width, (row + 1) * bytes->width, seed);
  if (const auto* numbers = std::get_if<NumberColumn>(&column)) {
    for (int col = 0; col < std::max(numbers->width, 1); ++col) {
      const double value = (*numbers)(static_cast<int>(row), col);
      seed = SubKey(seed, std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value));
    }
    return seed;
  }
  if (const auto* names = std::get_if<NameColumn>(&column)) {
    for (const int code : (*names)[static_cast<int>(row)])
      seed = HashOf(names->name(code), 0, names->name(code).size(), seed);
    return seed;
  }
  const Rows& rows = std::get<Rows>(column);
  const size_t width = rows.form == Form::kDense ? rows.width : 1;
  const bool sparse = rows.form == Form::kSparse;
  const size_t begin = sparse ? rows.row_starts[row] : row * width,
               end = sparse ? rows.row_starts[row + 1] : begin + width;
  return begin == end ? seed : HashOf(rows.values, begin, end, HashOf(rows.ids, begin, end, seed));
}

}  // namespace

// A polynomial in the rows' own hashes, so that the hashes of parts give that of the whole.
Census Census::Of(const Table& table, const CpuDevice& host) {
  std::vector<uint64_t> seeds;
  seeds.reserve(table.names.size());
  for (const std::string& name : table.names) seeds.push_back(HashOf(name, 0, name.size(), 0));
  const bool has_own_queries = !table.queries.empty() && table.query_column.empty();
  const RowRanges ranges(host, table.num_rows, table.Bytes());
  std::vector<Census> parts(ranges.count());
  ranges.ForEach([&](int range, int begin, int end) {
    Census own;
    for (int row = begin; row < end; ++row) {
      uint64_t hash =
          row > 0 && has_own_queries && table.queries[row] == table.queries[row - 1] ? 1 : 0;
      for (size_t i = 0; i < seeds.size(); ++i) hash += HashOfCell(table.columns[i], row, seeds[i]);
      own.Merge({.hash = XXH3_64bits(&hash, sizeof hash), .shift = kShiftOfRow});
    }
    parts[range] = own;
  });
  Census census{table.num_rows, table.NumSamples()};
  for (const Census& part : parts) census.Merge(part);
  return census;
}

void Census::Merge(const Census& more) {
  rows += more.rows;
  samples += more.samples;
  hash = hash * more.shift + more.hash;
  shift *= more.shift;
}

}  // namespace paddle_mini
