#pragma once

#include <string>
#include <vector>

// The parts of a page. All that these take is text, which they escape, so nothing from a user's
// data can become markup.

namespace paddle_mini {

class Page {
 public:
  using Cells = std::vector<std::vector<std::string>>;

  struct Series {
    enum class Style { kLine, kGuide, kDots };
    std::string name;
    std::vector<std::pair<double, double>> points;  // Those that are not finite are left out.
    Style style = Style::kLine;
  };

  struct Chart {
    std::string x_label;
    std::string y_label;
    std::vector<Series> series;
  };

  struct Bar {
    std::string name;
    double value;
  };

  Page(const std::string& title, const std::string& subtitle);

  // What follows goes into this section. A wide one spans the page.
  void BeginSection(const std::string& title, const std::string& explanation, bool is_wide = false);
  // The first row is the heading. `shades`, from 0 to 1, may colour the other rows' cells.
  void AddTable(const Cells& rows, const std::vector<std::vector<double>>& shades = {});
  void AddBars(const std::vector<Bar>& bars);
  void AddChart(const Chart& chart);
  void AddParagraph(const std::string& text);

  std::string Finish() const;

 private:
  std::string html_;
  bool in_section_ = false;
};

}  // namespace paddle_mini
