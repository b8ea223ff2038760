// A weight for each row, by its label.

#include "data/features/class_key.h"
#include "data/features/encoder.h"
#include "data/features/vocabulary.h"

namespace paddle_mini::class_weights_encoder {
namespace {

void CountIn(const FitCall& call, Tally& tally) {
  call.CountNames([&](int /*column*/, std::string_view label, int64_t rows) {
    tally.names.Add(ClassNameOf(label), rows);
  });
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const Vocabulary& seen = tally.names;
  for (int id = 0; id < seen.size(); ++id) {
    fitted.add_classes(seen.name(id));
    const double balanced = static_cast<double>(tally.repeats) /
                            (1.0 * seen.size() * static_cast<double>(seen.count(id)));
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
      Fail(call.where, "the class ", Quote(given.label()), " needs a weight of 0 or more.");
    fitted.set_scale(id, given.weight());
  }
  fitted.set_width(1);
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  const MaybeBorrowed<NameColumn> labels = call.column().Names();
  std::vector<float> weights;
  for (int code = 0; code < labels->names->size(); ++code) {
    const std::string_view label = labels->name(code);
    const int id = std::max(call.known.Find(ClassNameOf(label)), call.known.Find(label));
    weights.push_back(id < 0 ? 1 : call.fitted.scale(id));
  }
  part.rows.count = labels->size();
  for (const int code : labels->codes) part.rows.values.push_back(weights[code]);
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() == FittedFeed::DENSE && fitted.width() == 1 && fitted.column_size() == 1 &&
         fitted.scale_size() == fitted.classes_size();
}

const RegisterEncoder kClassWeights({.type = "class_weights",
                                     .reads = EncoderSpec::Reads::kNames,
                                     .settings = {"class_weight"},
                                     .reads_label = true,
                                     .count = CountIn,
                                     .fit = Fit,
                                     .encode = Encode,
                                     .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::class_weights_encoder
