#include "trainer/report/outcome_sections.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

using SeriesStyle = Page::Series::Style;
using OutcomeRows = std::vector<Outcomes::Row>;

OutcomeRows ByScore(OutcomeRows rows) {
  std::ranges::stable_sort(rows, std::greater(), &Outcomes::Row::score);
  return rows;
}

void AddFrequentMistakes(const Outcomes& task, const std::map<std::pair<int, int>, int>& counts,
                         Page& page) {
  constexpr size_t kMostMistakes = 10;
  std::vector<std::pair<std::pair<int, int>, int>> mistakes(counts.begin(), counts.end());
  std::erase_if(mistakes, [](const auto& cell) { return cell.first.first == cell.first.second; });
  std::ranges::stable_sort(mistakes, std::greater(), [](const auto& cell) { return cell.second; });
  mistakes.resize(std::min(mistakes.size(), kMostMistakes));
  Page::Cells rows = {{"label", "predicted", "rows"}};
  for (const auto& [pair, count] : mistakes)
    rows.push_back({task.classes[pair.first], task.classes[pair.second], Cat(count)});
  page.AddTable(rows);
}

void AddConfusion(const Outcomes& task, const std::string& suffix, Page& page) {
  constexpr size_t kMostClasses = 12;
  std::map<std::pair<int, int>, int> counts;
  std::map<int, int> labelled;  // For each class that occurs or is predicted.
  for (const Outcomes::Row& row : task.rows) {
    const auto label = static_cast<int>(row.label), predicted = static_cast<int>(row.predicted);
    ++counts[{label, predicted}];
    ++labelled[label];
    labelled.try_emplace(predicted);
  }
  if (labelled.size() > kMostClasses) {
    page.BeginSection("Confusion" + suffix,
                      Cat("The most frequent mistakes among ", labelled.size(), " classes."));
    return AddFrequentMistakes(task, counts, page);
  }
  Page::Cells rows = {{"label"}};
  std::vector<std::vector<double>> shades;
  for (const auto& [label, total] : labelled) {
    rows[0].push_back(task.classes[label]);
    rows.push_back({task.classes[label]});
    shades.push_back({0});
    for (const auto& column : labelled) {
      const int count = counts[{label, column.first}];
      rows.back().push_back(Cat(count));
      shades.back().push_back(1.0 * count / std::max(total, 1));
    }
  }
  page.BeginSection(
      "Confusion" + suffix,
      "Each row is a label, and each column counts the rows predicted as that class.");
  page.AddTable(rows, shades);
}

void AddRoc(const Outcomes& task, const std::string& suffix, Page& page) {
  constexpr double kLeastStep = 0.004;
  const OutcomeRows rows = ByScore(task.rows);
  const auto positives = static_cast<double>(std::ranges::count(rows, 1, &Outcomes::Row::label));
  const double negatives = static_cast<double>(rows.size()) - positives;
  if (positives == 0 || negatives == 0) return;
  Page::Series curve{"model", {{0, 0}}};
  double x = 0, y = 0;
  for (size_t i = 0; i + 1 < rows.size(); ++i) {
    rows[i].label == 1 ? y += 1 / positives : x += 1 / negatives;
    const double moved = x + y - curve.points.back().first - curve.points.back().second;
    if (rows[i].score != rows[i + 1].score && moved >= kLeastStep)
      curve.points.emplace_back(std::min(x, 1.0), std::min(y, 1.0));
  }
  curve.points.emplace_back(1, 1);
  page.BeginSection("ROC curve" + suffix,
                    Cat("At each threshold, the true positive rate of the class ",
                        Quote(task.classes[1]), " against its false positive rate."));
  page.AddChart({"false positive rate",
                 "true positive rate",
                 {curve, {"a random order", {{0, 0}, {1, 1}}, SeriesStyle::kGuide}}});
}

void AddCalibration(const Outcomes& task, const std::string& suffix, Page& page) {
  const bool is_binary = task.kind == Outcomes::Kind::kTwoClasses;
  const OutcomeRows rows = ByScore(task.rows);
  const size_t bins = std::clamp<size_t>(rows.size() / 20, 1, 10);
  Page::Series curve{"model", {}};
  for (size_t bin = 0; bin < bins; ++bin) {
    const size_t first = rows.size() * bin / bins, count = rows.size() * (bin + 1) / bins - first;
    double said = 0, happened = 0;
    for (const Outcomes::Row& row : std::span(rows).subspan(first, count)) {
      said += row.score;
      happened += row.label == (is_binary ? 1 : row.predicted) ? 1 : 0;
    }
    curve.points.emplace_back(said / static_cast<double>(count),
                              happened / static_cast<double>(count));
  }
  page.BeginSection("Calibration" + suffix,
                    Cat("Each point is a bin with an equal number of rows. It compares the "
                        "predicted probability of ",
                        is_binary ? Quote(task.classes[1]) : "the best label",
                        " with how often that was right."));
  page.AddChart({"predicted probability",
                 "observed frequency",
                 {curve, {"perfect", {{0, 0}, {1, 1}}, SeriesStyle::kGuide}}});
}

void AddResiduals(const Outcomes& task, const std::string& suffix, Page& page) {
  constexpr size_t kMostDots = 2000;
  Page::Series pairs{"", {}, SeriesStyle::kDots}, residuals = pairs;
  const size_t step = (task.rows.size() - 1) / kMostDots + 1;
  for (size_t i = 0; i < task.rows.size(); i += step) {
    const Outcomes::Row& row = task.rows[i];
    pairs.points.emplace_back(row.predicted, row.label);
    residuals.points.emplace_back(row.predicted, row.label - row.predicted);
  }
  const auto [lowest, highest] = std::ranges::minmax(pairs.points);
  const double low = lowest.first, high = highest.first;
  const std::string dots =
      step == 1 ? "Each dot is a row." : Cat("One row in ", step, " has a dot.");
  page.BeginSection("Predictions" + suffix, dots + " A perfect model has every point on the line.");
  page.AddChart(
      {"prediction", "label", {pairs, {"", {{low, low}, {high, high}}, SeriesStyle::kGuide}}});
  page.BeginSection(
      "Residuals" + suffix,
      "A curve means that the model is biased there, and a fan shape means that its errors grow.");
  page.AddChart({"prediction",
                 "label minus prediction",
                 {residuals, {"", {{low, 0}, {high, 0}}, SeriesStyle::kGuide}}});
}

}  // namespace

void AddOutcomeCharts(const Outcomes& task, const std::string& suffix, Page& page) {
  if (task.kind == Outcomes::Kind::kNumbers) return AddResiduals(task, suffix, page);
  if (task.kind != Outcomes::Kind::kLabelSets) AddConfusion(task, suffix, page);
  if (task.kind == Outcomes::Kind::kTwoClasses) AddRoc(task, suffix, page);
  if (task.gives_probabilities) AddCalibration(task, suffix, page);
}

void AddWorstRows(const Outcomes& task, const Table& table, const std::string& suffix, Page& page) {
  constexpr size_t kMostRows = 15, kMostColumns = 30;
  const bool are_numbers = task.kind == Outcomes::Kind::kNumbers;
  const auto confidence = [&](const Outcomes::Row& row) {
    const bool says_no = task.kind == Outcomes::Kind::kTwoClasses && row.predicted == 0;
    return says_no ? (task.gives_probabilities ? 1.f : 0.f) - row.score : row.score;
  };
  OutcomeRows worst = task.rows;
  std::erase_if(worst, [](const Outcomes::Row& row) { return row.label == row.predicted; });
  std::ranges::stable_sort(worst, std::greater(), [&](const Outcomes::Row& row) {
    return are_numbers ? std::abs(row.label - row.predicted) : confidence(row);
  });
  worst.resize(std::min(worst.size(), kMostRows));
  page.BeginSection("Worst rows" + suffix,
                    worst.empty() ? "The model got every row right."
                    : are_numbers
                        ? "The largest errors. A wrong label often shows up here."
                        : "The most confident mistakes. A wrong label often shows up here.",
                    /*is_wide=*/true);
  if (worst.empty()) return;

  const auto spell = [&](float value) {
    return are_numbers ? Short(value, 6) : task.classes[static_cast<int>(value)];
  };
  const bool shows_chance = task.gives_probabilities && !are_numbers;
  Page::Cells rows = {{table.LineOf(0) > 0 ? "line" : "row", "label", "predicted"}};
  if (shows_chance) rows[0].emplace_back("probability");
  for (const Outcomes::Row& row : worst) {
    rows.push_back({table.PlaceOf(row.row), spell(row.label), spell(row.predicted)});
    if (shows_chance) rows.back().push_back(Short(confidence(row), 3));
  }
  std::string room;
  for (size_t col = 0; col < table.names.size() && rows[0].size() < kMostColumns; ++col) {
    const bool is_shown =
        table.names[col] == task.column && task.kind != Outcomes::Kind::kLabelSets;
    if (is_shown || !HasCells(table.columns[col])) continue;
    rows[0].push_back(table.names[col]);
    for (size_t i = 0; i < worst.size(); ++i)
      rows[i + 1].emplace_back(SpellCell(table.columns[col], worst[i].row, room));
  }
  page.AddTable(rows);
}

}  // namespace paddle_mini
