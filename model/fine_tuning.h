#pragma once

#include "model/model.h"

// Starting a model from an earlier one, which was trained on other data or has other layers.

namespace paddle_mini {

// Gives `model`, which is fitted to the new data, the earlier one's fitted features, grown by
// whatever is new. Then it gets weights: the earlier ones, by name, and starting values for the
// rest. Returns notes for the user.
std::vector<std::string> StartFrom(const Model& earlier, Model& model);

// Has a recommender remember the earlier one's pairs too. Call it once `model` has its held-out
// pairs, so that those stay held out.
void AddEarlierPairs(const Model& earlier, Model& model);

}  // namespace paddle_mini
