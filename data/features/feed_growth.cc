#include "data/features/feed_growth.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "data/features/buckets.h"
#include "data/features/class_key.h"
#include "data/features/encoder.h"
#include "data/features/encoders/scaling.h"
#include "data/features/vocabulary.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// The settings that decide what an id or a column means.
std::string Meaning(const FittedFeed& feed) {
  FeedConfig settings = feed.settings();
  settings.clear_layer();
  settings.clear_min_count();
  settings.clear_vocabulary_file();
  // The earlier scaling stays whichever of these would have found it.
  if (settings.scaling() == "robust") settings.set_scaling("standard");
  if (settings.scaling() == "centered_max_abs") settings.set_scaling("max_abs");
  return settings.ShortDebugString();
}

// Returns the ids that they have in `fresh`.
std::vector<int> AddNewNames(const FittedFeed& fresh, bool is_label, FittedFeed& feed) {
  Vocabulary both(feed.classes());
  for (const std::string& name : fresh.classes()) both.Add(name);
  const bool by_value =
      is_label &&
      !AreCodes([&](int id) -> const std::string& { return both.name(id); }, both.size());
  const auto key = [&](const std::string& name) { return by_value ? ClassNameOf(name) : name; };
  Vocabulary known;
  for (const std::string& name : feed.classes()) known.Add(key(name));
  std::vector<int> added;
  for (int id = 0; id < fresh.classes_size(); ++id) {
    if (known.Find(key(fresh.classes(id))) >= 0) continue;
    feed.add_classes(fresh.classes(id));
    feed.set_width(feed.width() + 1);
    if (id < fresh.class_counts_size()) feed.add_class_counts(fresh.class_counts(id));
    added.push_back(id);
  }
  return added;
}

void AddNewBuckets(const FittedFeed& fresh, FittedFeed& feed) {
  if (!fresh.has_num_buckets()) return SetEveryBucket(feed.num_buckets(), feed);
  std::vector<int> used;
  std::set_union(feed.used_buckets().begin(), feed.used_buckets().end(),
                 fresh.used_buckets().begin(), fresh.used_buckets().end(),
                 std::back_inserter(used));
  SetBuckets(used, feed.num_buckets(), feed);
}

// New names follow the earlier ones, and what came after those, such as buckets, moves up.
void AddNewIds(const FittedFeed& earlier, const FittedFeed& fresh, bool is_label,
               GrownFeed& grown) {
  FittedFeed& feed = grown.feed;
  const std::vector<int> added = AddNewNames(fresh, is_label, feed);
  if (earlier.has_num_buckets()) AddNewBuckets(fresh, feed);
  const BucketRows rows(feed);
  for (int id = 0; id < earlier.width(); ++id) {
    const int spare_place = feed.has_num_buckets() ? id + static_cast<int>(added.size()) : -1;
    grown.places.push_back(id < earlier.classes_size() ? id
                           : IsSpareRow(earlier, id)   ? spare_place
                                                       : rows.Find(BucketAt(earlier, id)));
  }
  if (earlier.scale().empty()) return;

  // The earlier idf stays. A bucket that neither data set uses counts as rare.
  feed.mutable_scale()->Truncate(earlier.classes_size());
  feed.mutable_scale()->Resize(earlier.scale_size() + grown.num_new(),
                               *std::max_element(earlier.scale().begin(), earlier.scale().end()));
  for (size_t i = 0; i < added.size(); ++i)
    feed.set_scale(earlier.classes_size() + static_cast<int>(i), fresh.scale(added[i]));
  for (int id = fresh.classes_size(); id < fresh.width(); ++id) {
    if (!IsSpareRow(fresh, id)) feed.set_scale(rows.Find(BucketAt(fresh, id)), fresh.scale(id));
  }
  for (int id = earlier.classes_size(); id < earlier.width(); ++id) {
    if (grown.places[id] >= 0) feed.set_scale(grown.places[id], earlier.scale(id));
  }
}

// Values in the new data no longer count as unlike the training data.
void AddSeen(const FittedFeed& fresh, FittedFeed& feed) {
  std::vector<int> hashes;
  std::set_union(feed.seen_hashes().begin(), feed.seen_hashes().end(), fresh.seen_hashes().begin(),
                 fresh.seen_hashes().end(), std::back_inserter(hashes));
  if (!feed.seen_hashes().empty()) feed.mutable_seen_hashes()->Assign(hashes.begin(), hashes.end());
  const bool are_alike = std::ranges::equal(feed.column(), fresh.column()) &&
                         feed.numbers_size() == fresh.numbers_size();
  for (int i = 0; are_alike && i < feed.numbers_size(); ++i) {
    FittedNumber& number = *feed.mutable_numbers(i);
    number.set_lowest(std::min(number.lowest(), fresh.numbers(i).lowest()));
    number.set_highest(std::max(number.highest(), fresh.numbers(i).highest()));
    number.set_had_gaps(number.had_gaps() || fresh.numbers(i).had_gaps());
  }
}

// Numbered features grow at the end.
void AddNewColumns(const FittedFeed& fresh, GrownFeed& grown) {
  FittedFeed& feed = grown.feed;
  const int shift = feed.first_index() - fresh.first_index();
  for (int col = feed.width() + shift; col < fresh.width(); ++col) {
    const float center = CenterOf(fresh, col);
    if (!feed.center().empty()) feed.add_center(center);
    if (!feed.exact_center().empty()) feed.add_exact_center(center);
    if (!fresh.scale().empty()) feed.add_scale(fresh.scale(col));
  }
  feed.set_width(std::max(feed.width(), fresh.width() - shift));
}

}  // namespace

GrownFeed Grow(const FittedFeed& earlier, const FittedFeed& fresh, const DataSlot& slot,
               const std::string& where) {
  if (slot.kind == InputKind::kWeight || slot.kind == InputKind::kNegatives) return {fresh};
  if (&EncoderOf(earlier) != &EncoderOf(fresh) || Meaning(earlier) != Meaning(fresh)) {
    if (!slot.is_model_input) return {fresh};
    Fail(where, "the earlier model read it with { ", Meaning(earlier), " }, but this one with { ",
         Meaning(fresh), " }, which would give its weights another meaning. Make the two agree.");
  }
  GrownFeed grown{earlier, earlier.width()};
  grown.feed.set_sequence(fresh.sequence());
  *grown.feed.mutable_settings() = fresh.settings();
  grown.feed.set_is_constant(fresh.is_constant());
  // The order of a table's columns is part of what was learned.
  if (!EncoderOf(fresh).takes_the_rest) *grown.feed.mutable_column() = fresh.column();

  AddSeen(fresh, grown.feed);

  const bool is_label = IsLabel(slot.kind);
  if (EncoderOf(fresh).reads == EncoderSpec::Reads::kMatrix) {
    // Ramps come after the features, and so leave no room for more.
    if (!earlier.width_is_declared() && earlier.numbers().empty()) AddNewColumns(fresh, grown);
  } else if (!earlier.classes().empty() || earlier.has_num_buckets()) {
    AddNewIds(earlier, fresh, is_label, grown);
  }
  if (!is_label || grown.num_new() == 0) return grown;
  // Labels with nothing in common are another task, as is any change to a yes-or-no label.
  const bool is_binary = slot.kind == InputKind::kBinaryLabel || slot.kind == InputKind::kSoftLabel;
  return is_binary || grown.num_new() == fresh.classes_size() ? GrownFeed{fresh} : grown;
}

}  // namespace paddle_mini
