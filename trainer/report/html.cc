#include "trainer/report/html.h"

#include <algorithm>
#include <cmath>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1d2430; --faint: #5d6778; --rule: #dde2ea; --card: #fff; --back: #f4f6f9 }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --faint: #9aa5b6; --rule: #353d4b; --card: #1c222c; --back: #12161d } }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--back); max-width: 1320px; margin: 0 auto; padding: 20px }
h1 { font-size: 22px; margin: 0; overflow-wrap: anywhere } h2 { font-size: 16px; margin: 0; overflow-wrap: anywhere }
p { color: var(--faint); margin: 4px 0 10px; overflow-wrap: anywhere }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(390px, 100%), 1fr)); grid-auto-flow: dense; gap: 14px }
section { background: var(--card); border: 1px solid var(--rule); border-radius: 8px; padding: 14px 16px; overflow-x: auto }
section.wide { grid-column: 1 / -1 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100% }
th, td { text-align: left; padding: 3px 8px; border-bottom: 1px solid var(--rule); white-space: nowrap; max-width: 22em; overflow: hidden; text-overflow: ellipsis; unicode-bidi: isolate }
.wide td:last-child { max-width: 60em }
.bars td { border: 0; padding: 2px 8px 2px 0; max-width: 12em } .bars td:last-child { width: 55% }
.scrolls { max-height: 310px; overflow-y: auto } .bars div { height: 12px; background: #2f6fdf; border-radius: 2px }
svg { width: 100%; display: block } svg text { fill: var(--faint); font-size: 12px } svg line { stroke: var(--rule) }
</style>
)";

// The plot's edges, in a drawing of 400 by 290.
constexpr int kLeft = 62, kRight = 378, kTop = 26, kBottom = 248;
constexpr const char* kColors[] = {"#2f6fdf", "#e07b1a", "#2a9d6a"};

std::string Escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_markup ? Cat("&#", int{letter}, ";")
                      : std::string(1, static_cast<unsigned char>(letter) < ' ' ? ' ' : letter);
  }
  return html;
}

// A cell shows what fits, and more under the pointer.
std::string TableCell(std::string_view tag, std::string_view text, std::string_view style = "") {
  constexpr size_t kLongest = 600, kAlwaysFits = 20;
  size_t end = std::min(text.size(), kLongest);
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;
  const std::string html = Escaped(text.substr(0, end)) + (end < text.size() ? "…" : "");
  return Cat("<", tag, style, end > kAlwaysFits ? Cat(" title=\"", html, "\"") : "", ">", html,
             "</", tag, ">");
}

// It runs between round numbers, with a tick at each step.
struct Axis {
  double low = INFINITY;
  double high = -INFINITY;
  double step = 1;
  bool is_whole = true;

  void Cover(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
    is_whole &= value == std::round(value);
  }

  void Round() {
    if (low > high) low = high = 0;
    if (high - low <= 1e-6 * std::abs(high)) high = low + std::max(std::abs(low) / 10, 1.0);
    const double least = (high - low) / 5, power = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {10, 5, 2, 1})
      step = factor * power >= least ? factor * power : step;
    if (is_whole && high - low > 1) step = std::max(step, 1.0);
    low = std::floor(low / step) * step;
    high = std::ceil(high / step) * step;
  }

  std::string Place(double value, int from, int to) const {
    return Short(from + (value - low) / (high - low) * (to - from));
  }

  std::string Label(double tick) const {
    const double largest = std::max(std::abs(low), std::abs(high));
    for (const auto& [unit, suffix] : {std::pair(1e9, "B"), {1e6, "M"}, {1e3, "k"}}) {
      if (tick != 0 && largest >= 5 * unit && largest < 1e13 && step >= unit / 100)
        return Short(tick / unit, 7) + suffix;
    }
    return Short(tick, 7);
  }

  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    for (int64_t i = std::llround(low / step); i <= std::llround(high / step); ++i)
      ticks.push_back(static_cast<double>(i) * step);
    return ticks;
  }
};

std::string SvgText(const auto& x, const auto& y, std::string_view anchor, std::string_view text,
                    std::string_view more = "") {
  return Cat("<text x=\"", x, "\" y=\"", y, "\" text-anchor=\"", anchor, "\"", more, ">",
             Escaped(text), "</text>");
}

std::string SvgFrame(const Page::Chart& chart, const Axis& across, const Axis& up) {
  const auto line = [](const auto& x1, const auto& y1, const auto& x2, const auto& y2) {
    return Cat("<line x1=\"", x1, "\" y1=\"", y1, "\" x2=\"", x2, "\" y2=\"", y2, "\"/>");
  };
  std::string svg;
  for (const double tick : across.Ticks()) {
    const std::string x = across.Place(tick, kLeft, kRight);
    svg += line(x, kTop, x, kBottom) + SvgText(x, kBottom + 16, "middle", across.Label(tick));
  }
  for (const double tick : up.Ticks()) {
    const std::string y = up.Place(tick, kBottom, kTop);
    svg += line(kLeft, y, kRight, y) + SvgText(kLeft - 5, y, "end", up.Label(tick), " dy=\"4\"");
  }
  return svg + SvgText((kLeft + kRight) / 2, kBottom + 36, "middle", chart.x_label) +
         SvgText(-(kTop + kBottom) / 2, 10, "middle", chart.y_label, " transform=\"rotate(-90)\"");
}

bool IsFinitePoint(std::pair<double, double> point) {
  return std::isfinite(point.first) && std::isfinite(point.second);
}

// Dots are drawn as lines of no length with round ends, which keeps thousands of them small.
std::string SvgPath(const Page::Series& series, const Axis& across, const Axis& up,
                    std::string_view color) {
  using Style = Page::Series::Style;
  constexpr size_t kMostMarked = 20;
  std::string line, dots;
  for (const auto& point : series.points) {
    if (!IsFinitePoint(point)) continue;
    const std::string place =
        Cat(across.Place(point.first, kLeft, kRight), " ", up.Place(point.second, kBottom, kTop));
    line += Cat(line.empty() ? "M" : "L", place);
    dots += Cat("M", place, "h0");
  }
  const auto path = [&](const std::string& steps, std::string_view more) {
    return Cat("<path d=\"", steps, R"(" fill="none" stroke-linecap="round" stroke=")", color,
               "\" ", more, "/>");
  };
  if (series.style == Style::kDots) return path(dots, R"(stroke-width="3" opacity=".6")");
  if (series.style == Style::kGuide) return path(line, R"(stroke-dasharray="4 4")");
  return path(line, R"(stroke-width="2")") +
         (series.points.size() <= kMostMarked ? path(dots, R"(stroke-width="6")") : "");
}

}  // namespace

Page::Page(const std::string& title, const std::string& subtitle)
    : html_(Cat(kHead, "<title>", Escaped(title), "</title></head>\n<body><h1>", Escaped(title),
                "</h1><p>", Escaped(subtitle), "</p>\n<main>\n")) {}

void Page::BeginSection(const std::string& title, const std::string& explanation, bool is_wide) {
  html_ += Cat(in_section_ ? "</section>\n" : "",
               is_wide ? "<section class=\"wide\">" : "<section>", "<h2>", Escaped(title), "</h2>");
  in_section_ = true;
  AddParagraph(explanation);
}

void Page::AddParagraph(const std::string& text) { html_ += Cat("<p>", Escaped(text), "</p>\n"); }

void Page::AddTable(const Cells& rows, const std::vector<std::vector<double>>& shades) {
  html_ += "<table>";
  for (size_t row = 0; row < rows.size(); ++row) {
    html_ += "<tr>";
    for (size_t col = 0; col < rows[row].size(); ++col) {
      const double shade = row == 0 || shades.empty() ? 0 : shades[row - 1][col];
      html_ += TableCell(
          row == 0 ? "th" : "td", rows[row][col],
          shade > 0 ? Cat(" style=\"background:rgba(47,111,223,", Short(shade / 2, 2), ")\"") : "");
    }
    html_ += "</tr>\n";
  }
  html_ += "</table>\n";
}

void Page::AddBars(const std::vector<Bar>& bars) {
  double longest = 0;
  for (const Bar& bar : bars) longest = std::max(longest, bar.value);
  html_ += R"(<div class="scrolls"><table class="bars">)";
  for (const Bar& bar : bars) {
    html_ +=
        Cat("<tr>", TableCell("td", bar.name), TableCell("td", Short(bar.value, 3)),
            "<td><div style=\"width:", bar.value > 0 ? std::lround(100 * bar.value / longest) : 0,
            "%\"></div></td></tr>\n");
  }
  html_ += "</table></div>\n";
}

void Page::AddChart(const Chart& chart) {
  Axis across, up;
  for (const Series& series : chart.series) {
    for (const auto& point : series.points) {
      if (!IsFinitePoint(point)) continue;
      across.Cover(point.first);
      up.Cover(point.second);
    }
  }
  across.Round();
  up.Round();
  html_ +=
      Cat(R"(<svg viewBox="0 0 400 290" role="img" aria-label=")",
          Escaped(Cat(chart.y_label, " by ", chart.x_label)), "\">", SvgFrame(chart, across, up));
  std::string legend;
  size_t colored = 0;
  for (const Series& series : chart.series) {
    const char* color =
        series.style == Series::Style::kGuide ? "#8a94a6" : kColors[colored++ % std::size(kColors)];
    html_ += SvgPath(series, across, up, color);
    if (!series.name.empty() && !series.points.empty())
      legend +=
          Cat(R"(<tspan dx="12" style="fill:)", color, "\">", Escaped(series.name), "</tspan>");
  }
  html_ += Cat("<text x=\"", kLeft - 12, R"(" y="14">)", legend, "</text></svg>\n");
}

std::string Page::Finish() const {
  return Cat(html_, in_section_ ? "</section>\n" : "", "</main></body></html>\n");
}

}  // namespace paddle_mini
