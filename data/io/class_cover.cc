#include "data/io/class_cover.h"

#include <numeric>

#include "data/features/vocabulary.h"
#include "data/typed_columns.h"
#include "math/random.h"
#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {
namespace {

// Calls visit(row, id in `names`) for each class that a row has.
void ForEachClass(const Table& table, const Schema& schema, std::span<const ClassColumn> columns,
                  Vocabulary& names, const auto& visit) {
  for (const ClassColumn& column : columns) {
    const ColumnRef ref{table, column.name, "the split"};
    const auto* text = std::get_if<TextColumn>(&ref.column());
    const char own = text ? text->separator() : '\0';
    const char separator = own == '\0' && column.has_commas ? ',' : own;
    const MaybeBorrowed<NameColumn> cells =
        ref.Names(separator != '\0' || schema[column.name].type() == ColumnSchema::LIST, separator);
    std::vector<int> ids(cells->names->size(), -1);
    for (int row = 0; row < table.num_rows; ++row) {
      for (const int code : (*cells)[row]) {
        if (ids[code] < 0)
          ids[code] =
              names.Add(Cat(column.name, "=", KeyOfName(cells->name(code), schema[column.name])));
        visit(row, ids[code]);
      }
    }
  }
}

// For each class: nothing once training has a row of it, and until then its first held-out group.
struct ClassDraws {
  Vocabulary names;
  Stream::Draws groups;

  void Meet(int id, std::optional<uint64_t> group) {
    if (id == std::ssize(groups)) groups.push_back(group);
    if (!group) groups[id].reset();
  }

  void Merge(const ClassDraws& more) {
    for (int id = 0; id < more.names.size(); ++id)
      Meet(names.Add(more.names.name(id)), more.groups[id]);
  }

  void Transfer(Wire& wire) { wire(names, groups); }
};

}  // namespace

ClassCover::ClassCover(const Table& table, const Schema& schema,
                       std::span<const ClassColumn> columns, std::span<const int> groups)
    : starts_(std::ranges::max(groups) + 2) {
  Vocabulary names;
  std::vector<std::pair<int, int>> found;
  ForEachClass(table, schema, columns, names, [&](int row, int id) {
    found.emplace_back(groups[row], id);
    ++starts_[groups[row]];
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  classes_.resize(found.size());
  left_.resize(names.size());
  for (const auto& [group, id] : found) {
    classes_[--starts_[group]] = id;
    ++left_[id];
  }
}

void ClassCover::Stratify(uint64_t seed, std::span<int> order) const {
  const auto class_of = [&](int group) {
    return starts_[group] == starts_[group + 1] ? left_.size() : classes_[starts_[group]];
  };
  std::vector<double> sizes(left_.size() + 1), next(sizes.size());
  for (const int group : order) ++sizes[class_of(group)];
  // A random offset gives even a small class its fair chance.
  Random random(SubKey(seed, "strata"));
  for (double& offset : next) offset = random.Uniform();
  std::vector<std::pair<double, int>> places;
  places.reserve(order.size());
  for (const int group : order)
    places.emplace_back(next[class_of(group)]++ / sizes[class_of(group)], group);
  std::ranges::stable_sort(places, {}, &std::pair<double, int>::first);
  std::ranges::transform(places, order.begin(), &std::pair<double, int>::second);
}

bool ClassCover::Spare(int group) {
  const auto own = std::span(classes_).first(starts_[group + 1]).subspan(starts_[group]);
  bool is_needed = false;
  for (const int id : own) is_needed |= --left_[id] == 0;
  if (!is_needed) return true;
  for (const int id : own) ++left_[id];
  return false;
}

std::unordered_set<uint64_t> GroupsToKeep(const Stream& stream, const Schema& schema,
                                          std::span<const ClassColumn> columns, uint64_t seed) {
  if (columns.empty()) return {};
  ClassDraws found;
  stream.ScanDraws(seed, [&](const Table& piece, const Stream::Draws& draws) {
    ForEachClass(piece, schema, columns, found.names,
                 [&](int row, int id) { found.Meet(id, draws[row]); });
  });
  found = MergeValues(stream.readers(), std::move(found));
  std::unordered_set<uint64_t> kept;
  for (const std::optional<uint64_t> group : found.groups) {
    if (group) kept.insert(*group);
  }
  return kept;
}

}  // namespace paddle_mini
