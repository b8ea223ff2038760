// A weight for each row, by its label.

#include "data/features/class_key.h"
#include "data/features/encoder.h"
#include "data/features/vocabulary.h"

namespace paddle_mini::class_weights_encoder {
namespace {

void CountIn(const FitCall& call, Tally& tally) {
  const TextColumn& labels = call.text();
  for (int row = 0; row < labels.size(); ++row) tally.names.Add(ClassNameOf(labels[row]));
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const Vocabulary& seen = tally.names;
  for (int id = 0; id < seen.size(); ++id) {
    fitted.add_classes(seen.name(id));
    const double balanced =
        static_cast<double>(tally.rows) / (1.0 * seen.size() * static_cast<double>(seen.count(id)));
    fitted.add_scale(call.config.class_weight().empty() ? static_cast<float>(balanced) : 1);
  }
  for (const ClassWeight& given : call.config.class_weight()) {
    const int id = seen.Find(ClassNameOf(given.label()));
    if (id < 0) {
      Fail(call.where, "no row has the label ", Quote(given.label()), ". ",
           Suggest(given.label(),
                   std::vector<std::string>(fitted.classes().begin(), fitted.classes().end())));
    }
    if (!(given.weight() >= 0 && given.has_weight()))
      Fail(call.where, "the class ", Quote(given.label()), " needs a weight from 0 up.");
    fitted.set_scale(id, given.weight());
  }
  fitted.set_width(1);
}

Dataset::Part Encode(const EncodeCall& call) {
  const Vocabulary known(call.fitted.classes());
  const TextColumn& labels = call.text();
  Rows rows{.width = 1, .count = labels.size()};
  for (int row = 0; row < labels.size(); ++row) {
    const int id = known.Find(ClassNameOf(labels[row]));
    rows.values.push_back(id < 0 ? 1 : call.fitted.scale(id));
  }
  return {std::move(rows)};
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() == FittedFeed::DENSE && fitted.width() == 1 && fitted.column_size() == 1 &&
         fitted.scale_size() == fitted.classes_size();
}

const RegisterEncoder kClassWeights(
    {"class_weights", {"class_weight"}, {}, CountIn, Fit, Encode, IsSound});

}  // namespace
}  // namespace paddle_mini::class_weights_encoder
