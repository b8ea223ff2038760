// The data layer that says how many items to sample. Its rows are made for each batch.

#include "data/features/encoder.h"

namespace paddle_mini::negatives_encoder {
namespace {

bool IsValid(const FeedConfig& config) {
  return config.popularity() >= 0 && config.popularity() <= 2;
}

void Fit(const FitCall& call, const Tally& /*tally*/, FittedFeed& fitted) {
  const int count = call.graph.node(call.node).size;
  if (count == 0)
    Fail(call.graph.Blame(call.node),
         "it needs a size: the number of items to sample, such as 64.");
  if (!IsValid(call.config)) Fail(call.where, "popularity needs to be from 0 to 2.");
  fitted.set_width(count);
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() == FittedFeed::DENSE && IsValid(fitted.settings());
}

const RegisterEncoder kNegatives({.type = "negatives",
                                  .settings = {"popularity", "shared"},
                                  .is_sampled = true,
                                  .fit = Fit,
                                  .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::negatives_encoder
