#include "trainer/eval/guess.h"

#include <numeric>

namespace paddle_mini {
namespace {

// The median is the constant with the least absolute error, and the mean that with the least
// square.
Guess GuessNumbers(const EvaluatorChoice& choice, const LabelSummary& summary,
                   const std::vector<double>& means) {
  const double median = choice.spec->type == "mae" ? summary.Quantile(0.5) : NAN;
  if (!std::isnan(median)) return {"always guessing the median", {static_cast<float>(median)}};
  return {"always guessing the mean", {means.begin(), means.end()}};
}

// How many of the most frequent labels a constant baseline should predict. Predicting none gives an
// F1 of 0.
int CountYeses(const std::vector<double>& shares, const std::vector<int>& order, bool for_f1) {
  if (!for_f1)
    return static_cast<int>(
        std::ranges::count_if(shares, [](double share) { return share > 0.5; }));
  const double labels = std::accumulate(shares.begin(), shares.end(), 0.0);
  int count = 0;
  for (double hits = 0; count < std::ssize(order) && shares[order[count]] * (count + labels) > hits;
       ++count)
    hits += shares[order[count]];
  return count;
}

// A yes is above 1 and a no below -1, so that every usual threshold tells them apart.
Guess GuessClasses(const EvaluatorChoice& choice, const DataSlot& label,
                   std::vector<double> shares) {
  const auto width = static_cast<int>(shares.size());
  const bool are_sets = label.kind == InputKind::kLabelSet, for_f1 = choice.spec->type == "f1";
  Guess guess{are_sets ? "always guessing the most frequent labels"
                       : "always guessing the most frequent class",
              std::vector<float>(width), width <= 2};
  if (width == 1 && for_f1) guess.method = "always guessing yes";
  if (choice.spec->type == "entity_f1") {
    guess.method = "always guessing the most frequent tag other than O";
    const auto outside = std::ranges::find(label.shape.tags, "O") - label.shape.tags.begin();
    if (outside < width) shares[outside] = -1;
  }
  std::vector<int> order(width);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int id) { return shares[id]; });
  const int yeses = are_sets || width == 1 ? CountYeses(shares, order, for_f1) : 1;
  for (int place = 0; place < width; ++place)
    guess.scores[order[place]] = static_cast<float>(place < yeses ? 2 + width - place : -3 - place);
  return guess;
}

}  // namespace

std::optional<Guess> Guess::For(const EvaluatorChoice& choice, const DataSlot& label,
                                const LabelSummary& summary, int width) {
  const bool is_yes_or_no = width == 1 && label.shape.form == Form::kIds && label.shape.width == 2;
  if (label.shape.width > width && !is_yes_or_no) return std::nullopt;
  const std::vector<double> means =
      is_yes_or_no ? std::vector{summary.Means(2)[1]} : summary.Means(width);
  return choice.spec->inputs[0] == "prediction" ? GuessNumbers(choice, summary, means)
                                                : GuessClasses(choice, label, means);
}

}  // namespace paddle_mini
