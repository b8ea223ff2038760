#include <algorithm>
#include <cmath>

#include "paddle_mini/distributed/wire.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

class Coverage final : public Evaluator {
 public:
  static std::string Unmet(const EvaluatorSetup& setup) {
    return setup.network.graph().matcher() == setup.inputs[0] ? "" : "a recommender's sampled cost";
  }

  explicit Coverage(const EvaluatorSetup& setup)
      : name_(setup.name), top_k_(setup.options.Integer("top_k")) {}

  void Add(Workspace& /*workspace*/) override {}
  int ranking_depth() const override { return top_k_; }

  void AddBestItems(std::span<const int> items, int num_items) override {
    is_shown_.resize(num_items);
    for (const int item : items) is_shown_[item] = 1;
  }

  bool Combine(Ranks& ranks) override {
    for (const std::vector<uint8_t>& theirs : GatherValues(ranks, is_shown_)) {
      is_shown_.resize(std::max(is_shown_.size(), theirs.size()));
      for (size_t item = 0; item < theirs.size(); ++item) is_shown_[item] |= theirs[item];
    }
    return true;
  }

  Metrics Finish() override {
    const auto shown = static_cast<double>(std::ranges::count(is_shown_, 1));
    const double share = is_shown_.empty() ? NAN : shown / static_cast<double>(is_shown_.size());
    is_shown_.clear();
    return {{name_, share, Metric::Better::kHigher}};
  }

 private:
  std::string name_;
  int top_k_;
  std::vector<uint8_t> is_shown_;
};

const RegisterEvaluator<Coverage> kCoverage({
    .type = "coverage",
    .doc = "For a recommender, the fraction of all items that are in the top_k of at least one "
           "user. It grows with the number of users that are measured.",
    .inputs = {"scores", "label"},
    .options = {{"top_k", OptionType::kInteger, "10", "The cut-off."}},
    .judges_rankings = true,
});

}  // namespace
}  // namespace paddle_mini
