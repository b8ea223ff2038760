#include "trainer/eval/judgements.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "data/io/input_file.h"
#include "model/search/text_preprocessor.h"

namespace paddle_mini {
namespace {

std::vector<std::string_view> CellsOfJudgement(std::string_view line) {
  std::vector<std::string_view> cells;
  for (const char separator : {'\t', ',', ';'}) {
    if (cells = Split(line, separator); cells.size() >= 3) return cells;
  }
  cells.clear();
  for (std::string_view word; !(word = NextWord(line)).empty();) cells.push_back(word);
  return cells;
}

std::string WithoutQuotes(std::string_view cell) {
  cell = Trim(cell);
  const bool is_quoted = cell.size() > 1 && cell.front() == '"' && cell.back() == '"';
  return std::string(is_quoted ? cell.substr(1, cell.size() - 2) : cell);
}

Estimate MeanOfQueries(const std::string& name, const std::vector<double>& values) {
  SampleSums sums;
  double total = 0;
  for (const double value : values) {
    sums.Add(std::array{value, 1.0});
    total += value;
  }
  std::vector<double> means;
  sums.Resample([&](std::span<const double> own) { means.push_back(own[0] / own[1]); });
  return {{name, total / static_cast<double>(values.size()), Metric::Better::kHigher},
          Interval::Of(std::move(means)),
          std::nullopt,
          values};
}

// Where a line has the query, the document and the grade.
using JudgementPlaces = std::array<size_t, 3>;

// Nothing unless the header names all three.
std::optional<JudgementPlaces> PlacesNamedBy(const std::vector<std::string_view>& header) {
  const std::vector<std::string_view> starts[] = {
      {"query", "qid"}, {"corpus", "doc", "pid"}, {"score", "rel", "label", "grade"}};
  JudgementPlaces places{};
  for (size_t part = 0; part < places.size(); ++part) {
    const auto names_it = [&](std::string_view cell) {
      return std::ranges::any_of(starts[part], [&](std::string_view start) {
        return SameName(WithoutQuotes(cell).substr(0, start.size()), start);
      });
    };
    if (std::ranges::count_if(header, names_it) != 1) return std::nullopt;
    places[part] = std::ranges::find_if(header, names_it) - header.begin();
  }
  return places;
}

}  // namespace

Judgements::Judgements(const std::string& path) : path_(path) {
  InputFile file(path);
  bool has_relevant = false;
  std::optional<JudgementPlaces> named;
  for (bool is_first = true; const auto line = file.NextLine();) {
    if (Trim(*line).empty()) continue;
    const std::vector<std::string_view> cells = CellsOfJudgement(Trim(*line));
    if (is_first) named = PlacesNamedBy(cells);
    const JudgementPlaces at =
        named.value_or(JudgementPlaces{0, cells.size() - 2, cells.size() - 1});
    const bool fits =
        named ? std::ranges::max(at) < cells.size() : cells.size() == 3 || cells.size() == 4;
    const double grade = fits ? Parse<double>(WithoutQuotes(cells[at[2]])).value_or(NAN) : NAN;
    if (std::exchange(is_first, false) && fits && std::isnan(grade)) continue;
    if (!std::isfinite(grade)) {
      Fail(file.Here(), "found ", Quote(*line),
           ", but needs a query's id, a document's id and a "
           "grade, separated by tabs.");
    }
    const std::string query = WithoutQuotes(cells[at[0]]), document = WithoutQuotes(cells[at[1]]);
    if (const double first = grades_[query].emplace(document, grade).first->second;
        first != grade) {
      Fail(file.Here(), "an earlier line gives this query and document the grade ", first,
           ", and not ", grade, ". Keep one.");
    }
    has_relevant |= grade > 0;
  }
  if (!has_relevant) Fail(path, ": it has no grade above 0. Check that it is the right file.");
}

Table Judgements::JudgedOf(const Table& queries, Notes& notes) const {
  const std::vector<std::string> ids = IdsOf(queries);
  std::vector<int> rows;
  std::map<std::string, int> seen;
  TextColumn kept_ids;
  for (int row = 0; row < queries.num_rows; ++row) {
    if (!grades_.contains(ids[row])) continue;
    if (seen[ids[row]]++ > 0)
      Fail(queries.At(row), "an earlier query has the id ", Quote(ids[row]), " too. Keep one.");
    rows.push_back(row);
    kept_ids.Add(ids[row]);
  }
  if (rows.empty()) {
    Fail(path_, ": it has judgements for none of the queries in ", queries.path,
         ". Its first query id is ", Quote(grades_.begin()->first), ", and theirs is ",
         Quote(ids[0]), ". Check that the ids are in a column named id or _id.");
  }
  notes.Merge(queries.notes);
  notes.AddCount(path_ + ": left out ", std::ssize(grades_) - std::ssize(rows), "judged id",
                 Cat(" that no query in ", queries.path, " has."));
  Table judged = queries.Take(rows);
  if (!IdColumnOf(judged)) judged.Add("id", std::move(kept_ids));
  return judged;
}

TestResult Judgements::Measure(std::span<const SearchMetric> metrics, Table& judged,
                               Embedder& queries, const Index& index, const CpuDevice& host,
                               Notes& notes) const {
  const int top_k = std::ranges::max(metrics, {}, &SearchMetric::top_k).top_k();
  const std::vector<std::string> ids = IdsOf(judged);
  const std::vector<Hit> hits = index.Search(queries.ForSearch(judged), top_k, host);
  const size_t depth = hits.size() / ids.size();
  std::unordered_map<std::string_view, int> places;
  constexpr int kRepeated = -1;
  for (int row = 0; row < index.size(); ++row) {
    if (!places.emplace(index.ids[row], row).second) places[index.ids[row]] = kRepeated;
  }

  std::vector<std::vector<double>> values(metrics.size());
  int absent = 0, present = 0;
  for (size_t query = 0; query < ids.size(); ++query) {
    std::map<int, double> grades;
    for (const auto& [id, grade] : grades_.at(ids[query])) {
      if (grade <= 0) continue;
      const auto found = places.find(id);
      if (found != places.end() && found->second == kRepeated)
        Fail(path_, ": it has a judgement for the document ", Quote(id),
             ", but the corpus has several with that id. Keep one.");
      grades[found == places.end() ? -++absent : found->second] = grade;
      present += found == places.end() ? 0 : 1;
    }
    const std::span<const Hit> own(&hits[query * depth], depth);
    for (size_t i = 0; i < metrics.size(); ++i) values[i].push_back(metrics[i].Of(own, grades));
  }
  if (present == 0) {
    Fail(path_, ": none of its relevant documents is in the corpus, whose first id is ",
         Quote(index.ids[0]), ". Check that the ids are in a column named id or _id.");
  }
  notes.AddCount(path_ + ": counted ", absent, "relevant document",
                 " that the corpus lacks as not found.");
  TestResult result{{}, "query", ids};
  for (size_t i = 0; i < metrics.size(); ++i)
    result.estimates.push_back(MeanOfQueries(metrics[i].name(), values[i]));
  result.estimates.push_back(
      {{"queries", static_cast<double>(ids.size()), Metric::Better::kNeither}});
  return result;
}

}  // namespace paddle_mini
