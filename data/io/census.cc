#include "data/io/census.h"

#include <xxhash.h>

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
  const Rows& rows = std::get<Rows>(column);
  const size_t width = rows.form == Form::kDense ? rows.width : 1;
  const bool sparse = rows.form == Form::kSparse;
  const size_t begin = sparse ? rows.row_starts[row] : row * width,
               end = sparse ? rows.row_starts[row + 1] : begin + width;
  return begin == end ? seed : HashOf(rows.values, begin, end, HashOf(rows.ids, begin, end, seed));
}

}  // namespace

// A polynomial in the rows' own hashes, so that the hashes of parts give that of the whole.
Census Census::Of(const Table& table) {
  std::vector<uint64_t> seeds;
  seeds.reserve(table.names.size());
  for (const std::string& name : table.names) seeds.push_back(HashOf(name, 0, name.size(), 0));
  Census census{table.num_rows, table.NumSamples()};
  for (int row = 0; row < table.num_rows; ++row) {
    uint64_t hash =
        row > 0 && !table.queries.empty() && table.queries[row] == table.queries[row - 1] ? 1 : 0;
    for (size_t i = 0; i < seeds.size(); ++i) hash += HashOfCell(table.columns[i], row, seeds[i]);
    census.Merge({.hash = XXH3_64bits(&hash, sizeof hash), .shift = kShiftOfRow});
  }
  return census;
}

void Census::Merge(const Census& more) {
  rows += more.rows;
  samples += more.samples;
  hash = hash * more.shift + more.hash;
  shift *= more.shift;
}

}  // namespace paddle_mini
