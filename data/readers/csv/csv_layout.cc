#include "data/readers/csv/csv_layout.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "data/readers/csv/csv_header.h"
#include "data/readers/csv/csv_splitter.h"

namespace paddle_mini {
namespace {

// How well a separator explains the lines.
struct Trial {
  CsvLayout layout;
  int evenness = 0;  // Grows with the rows that it cuts into one number of cells, above 1.
  int expected_names = 0;
  bool is_even = false;  // There are several rows, and all have one number of cells.
};

Trial Try(const std::string& separator, std::span<const std::string> lines, const ReadCall& call) {
  Trial trial{{separator, call.config.quoting(), 1}};
  CsvSplitter splitter(separator, call.config.quoting());
  std::vector<size_t> widths;
  std::map<size_t, int> votes;
  for (const std::string& line : lines) {
    const CsvSplitter::Result result = splitter.Add(line);
    const std::vector<std::string>& cells = splitter.cells();
    if (splitter.is_open() || std::ranges::all_of(cells, &std::string::empty)) continue;
    widths.push_back(cells.size());
    votes[cells.size()] += result == CsvSplitter::Result::kRow ? 2 : 1;
    for (const std::string& cell : cells)
      trial.expected_names += widths.size() == 1 && IsExpectedName(cell, call) ? 1 : 0;
  }
  trial.is_even = widths.size() > 1 && votes.size() == 1;
  int most = 0;
  for (const auto& [width, count] : votes) {
    if (count >= most) std::tie(trial.layout.width, most) = std::pair(width, count);
    // Text in a single column may hold a separator here and there.
    const bool below_title = widths.back() == width && count > 2;
    if (width > 1 && (widths[0] > 1 || below_title))
      trial.evenness = std::max(trial.evenness, count);
  }
  return trial;
}

bool EveryCommaIsInANumber(std::span<const std::string> lines) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  return std::ranges::all_of(lines, [&](const std::string& line) {
    for (size_t at = 0; (at = line.find(',', at)) != std::string::npos; ++at) {
      if (at == 0 || !is_digit(line[at - 1]) || !is_digit(line[at + 1])) return false;
    }
    return true;
  });
}

}  // namespace

CsvLayout ChooseLayout(std::span<const std::string> lines, const ReadCall& call) {
  if (const std::string given = SeparatorTextOf(call.config); !given.empty())
    return Try(given, lines, call).layout;
  const Trial comma = Try(",", lines, call), semicolon = Try(";", lines, call),
              tab = Try("\t", lines, call);
  // Tabs are rare inside a cell.
  if (tab.evenness > 0 && tab.evenness >= std::max(comma.evenness, semicolon.evenness))
    return tab.layout;
  for (const std::string other : {"::", "|"}) {
    // Text may well have "::" in some of its lines.
    if (const Trial trial = Try(other, lines, call);
        (other == "|" ? lines.size() > 1 : trial.is_even) && trial.layout.width > 1 &&
        trial.evenness > std::max(comma.evenness, semicolon.evenness)) {
      Fail(call.path, ": its cells seem to be separated by ", Quote(other),
           ". If they are, give --set='separator=", other, "' and if not, --set=separator=,");
    }
  }
  if (semicolon.evenness == 0) return comma.layout;
  const auto merit = [&](const Trial& trial) {
    const size_t width = trial.layout.width, known = call.known_columns.size();
    return std::tuple(trial.evenness, trial.expected_names,
                      trial.layout.separator == ";" && EveryCommaIsInANumber(lines),
                      width == known || width + 1 == known);
  };
  if (merit(comma) == merit(semicolon)) {
    Fail(call.path, ": its rows have ", comma.layout.width, " cells if commas separate them, and ",
         semicolon.layout.width,
         " if semicolons do. Say which, with --set=separator=, or --set='separator=;'.");
  }
  return merit(comma) > merit(semicolon) ? comma.layout : semicolon.layout;
}

}  // namespace paddle_mini
