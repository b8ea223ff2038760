#include "trainer/report/importance.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "data/io/split.h"
#include "math/random.h"
#include "paddle_mini/base/progress.h"

namespace paddle_mini {
namespace {

struct ShuffledPart {
  std::string name;
  int column;
  int feature = -1;  // Its index, if the column is a sparse matrix.
};

std::vector<ShuffledPart> FeaturesOf(const Model& model, const Table& table) {
  constexpr size_t kMostSparseFeatures = 1000;
  std::vector<ShuffledPart> parts;
  for (const ColumnSchema& schema : model.schema.stored().columns()) {
    const std::optional<int> column = table.IndexOf(schema.name());
    if (schema.role() != ColumnSchema::FEATURE || !column) continue;
    const auto* matrix = std::get_if<Rows>(&table.columns[*column]);
    const std::set<int> ids =
        matrix ? std::set(matrix->ids.begin(), matrix->ids.end()) : std::set<int>();
    if (ids.empty() || ids.size() > kMostSparseFeatures) {
      parts.push_back({schema.name(), *column});
      continue;
    }
    for (const int id : ids) parts.push_back({Cat("feature ", id), *column, id});
  }
  return parts;
}

// Each row gets the feature's entry, or the lack of one, from its row in `order`.
Rows WithFeatureFrom(const Rows& rows, int feature, std::span<const int> order) {
  Rows out{.form = rows.form, .width = rows.width, .count = rows.count, .row_starts = {0}};
  const auto copy = [&](int row, const auto& is_wanted) {
    for (int entry = rows.row_starts[row]; entry < rows.row_starts[row + 1]; ++entry) {
      if (!is_wanted(rows.ids[entry])) continue;
      out.ids.push_back(rows.ids[entry]);
      if (!rows.values.empty()) out.values.push_back(rows.values[entry]);
    }
  };
  for (int row = 0; row < rows.count; ++row) {
    copy(row, [&](int id) { return id < feature; });
    copy(order[row], [&](int id) { return id == feature; });
    copy(row, [&](int id) { return id > feature; });
    out.row_starts.push_back(static_cast<int>(out.ids.size()));
  }
  return out;
}

Table Shuffled(Table table, const ShuffledPart& part, uint64_t key) {
  const auto order = std::make_shared<std::vector<int>>(table.num_rows);
  std::iota(order->begin(), order->end(), 0);
  Random(key).Shuffle(std::span(*order));
  Column& column = table.columns[part.column];
  column = part.feature < 0 ? TakeRows(column, order)
                            : WithFeatureFrom(std::get<Rows>(column), part.feature, *order);
  return table;
}

}  // namespace

Importances MeasureImportances(const Model& model, const Table& table, const TestRequest& request,
                               const Metric& metric, CpuDevice& host) {
  const std::vector<ShuffledPart> parts = FeaturesOf(model, table);
  if (parts.size() < 2) return {};
  // These keep the work to a few seconds.
  constexpr double kMostProducts = 1e11, kLeastRows = 500, kMostRows = 10'000;
  const int shuffles = parts.size() <= 100 ? 3 : 1;
  double of_row = 10'000;
  for (const Parameter& parameter : model.network.parameters())
    of_row += parameter.read_by_rows ? 0 : static_cast<double>(parameter.size());
  const double rows = kMostProducts / (of_row * shuffles * static_cast<double>(parts.size()));
  const Table sample = SampleOf({table}, static_cast<int>(std::clamp(rows, kLeastRows, kMostRows)));

  const Phase phase("shuffling each column");
  const auto measure = [&](Table own) {
    TestSet data(model, {std::move(own)}, Purpose::kTesting, host, Ranks::Alone(),
                 {request.metrics});
    return ValueOf(data.Measure(), metric.name) *
           (metric.better == Metric::Better::kLower ? -1 : 1);
  };
  const double whole = measure(sample);
  if (std::isnan(whole)) return {};
  Importances found{sample.num_rows};
  for (const ShuffledPart& part : parts) {
    double loss = 0;
    for (int key = 0; key < shuffles; ++key) loss += whole - measure(Shuffled(sample, part, key));
    const bool is_rounding = std::abs(loss) < 1e-9 * std::abs(whole);
    found.of_columns.emplace_back(part.name, std::isnan(loss) || is_rounding ? 0 : loss / shuffles);
  }
  std::ranges::stable_sort(found.of_columns, std::greater(),
                           [](const auto& column) { return column.second; });
  return found;
}

}  // namespace paddle_mini
