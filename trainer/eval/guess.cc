#include "trainer/eval/guess.h"

#include <numeric>

#include "data/features/encoders/scaling.h"

namespace paddle_mini {
namespace {

// For each of `width` scores, how much of the training rows had its class; or nothing.
std::vector<double> SharesOf(const FittedFeed& labels, int width) {
  if (!labels.mean().empty()) return {labels.mean().begin(), labels.mean().end()};
  std::vector<double> shares(labels.class_counts().begin(), labels.class_counts().end());
  const double rows = labels.has_num_rows() ? static_cast<double>(labels.num_rows())
                                            : std::accumulate(shares.begin(), shares.end(), 0.0);
  if (!(rows > 0)) return {};
  for (double& share : shares) share /= rows;
  shares.resize(std::max(width, labels.width()));
  if (width == 1 && shares.size() == 2) return {shares[1]};
  return shares;
}

// The median is the constant with the least absolute error, and the mean that with the least
// square.
Guess GuessNumbers(const EvaluatorChoice& choice, const FittedFeed& labels,
                   const std::vector<double>& means) {
  const bool is_median = choice.spec->type == "mae" && means.size() == 1 && labels.has_median();
  Guess guess{is_median ? "always guessing the median" : "always guessing the mean", {}};
  for (const double mean : means)
    guess.scores.push_back(Scaled(labels, 0, is_median ? labels.median() : mean));
  return guess;
}

// A yes is above 1 and a no below -1, so that every usual threshold tells them apart.
Guess GuessClasses(const std::vector<double>& shares, bool are_sets) {
  const auto width = static_cast<int>(shares.size());
  std::vector<int> order(width);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int id) { return shares[id]; });
  Guess guess{
      are_sets ? "always guessing the commonest labels" : "always guessing the commonest class",
      std::vector<float>(width), width <= 2};
  for (int place = 0; place < width; ++place) {
    const bool is_yes = are_sets || width == 1 ? shares[order[place]] > 0.5 : place == 0;
    guess.scores[order[place]] = static_cast<float>(is_yes ? 2 + width - place : -3 - place);
  }
  return guess;
}

}  // namespace

std::optional<Guess> Guess::For(const EvaluatorChoice& choice, const FittedFeed& labels,
                                int width) {
  const std::vector<double> shares = SharesOf(labels, width);
  if (std::ssize(shares) != width) return std::nullopt;
  if (choice.spec->inputs[0] == "prediction") return GuessNumbers(choice, labels, shares);
  return GuessClasses(shares, labels.has_num_rows());
}

}  // namespace paddle_mini
