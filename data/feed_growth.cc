#include "data/feed_growth.h"

#include "data/class_key.h"
#include "data/vocabulary.h"
#include "paddle_mini/error.h"

namespace paddle_mini {
namespace {

// The settings that decide what an id or a column means.
std::string Meaning(const FittedFeed& feed) {
  FeedConfig settings = feed.settings();
  settings.clear_layer();
  settings.clear_min_count();
  settings.clear_vocabulary_file();
  return settings.ShortDebugString();
}

std::string NameOf(const std::string& name, bool is_label) {
  return is_label ? ClassNameOf(name) : name;
}

void AddNewNames(const FittedFeed& fresh, bool is_label, GrownFeed& grown) {
  FittedFeed& feed = grown.feed;
  Vocabulary known;
  for (const std::string& name : feed.classes()) known.Add(NameOf(name, is_label));
  std::vector<float> scales(feed.scale().begin(), feed.scale().end()), new_scales;
  grown.first_new = feed.classes_size();
  for (int id = 0; id < fresh.classes_size(); ++id) {
    if (known.Find(NameOf(fresh.classes(id), is_label)) >= 0) continue;
    feed.add_classes(fresh.classes(id));
    feed.set_width(feed.width() + 1);
    if (id < fresh.class_counts_size()) feed.add_class_counts(fresh.class_counts(id));
    if (id < fresh.scale_size()) new_scales.push_back(fresh.scale(id));
  }
  if (scales.empty()) return;
  scales.insert(scales.begin() + grown.first_new, new_scales.begin(), new_scales.end());
  feed.mutable_scale()->Assign(scales.begin(), scales.end());
}

// Numbered features grow at the end.
void AddNewColumns(const FittedFeed& fresh, GrownFeed& grown) {
  FittedFeed& feed = grown.feed;
  grown.first_new = feed.width();
  const int shift = feed.first_index() - fresh.first_index();
  for (int col = feed.width() + shift; col < fresh.width(); ++col) {
    if (!fresh.center().empty()) feed.add_center(fresh.center(col));
    if (!fresh.scale().empty()) feed.add_scale(fresh.scale(col));
  }
  feed.set_width(std::max(feed.width(), fresh.width() - shift));
}

}  // namespace

GrownFeed Grow(const FittedFeed& earlier, const FittedFeed& fresh, const DataSlot& slot,
               const std::string& where) {
  if (slot.kind == InputKind::kWeight || slot.kind == InputKind::kNegatives) return {fresh};
  if (earlier.encoder() != fresh.encoder() || Meaning(earlier) != Meaning(fresh)) {
    if (!slot.is_model_input) return {fresh};
    Fail(where, "the earlier model read it with { ", Meaning(earlier), " }, but this one with { ",
         Meaning(fresh), " }, which would give its weights another meaning. Make the two agree.");
  }
  GrownFeed grown{earlier, earlier.width()};
  grown.feed.set_sequence(fresh.sequence());
  *grown.feed.mutable_settings() = fresh.settings();
  // These two find their columns by name, and the order of those is part of what was learned.
  if (fresh.encoder() != "numbers" && fresh.encoder() != "categories")
    *grown.feed.mutable_column() = fresh.column();

  const bool is_label = IsLabel(slot.kind);
  if (fresh.encoder() == "features") {
    if (!earlier.width_is_declared()) AddNewColumns(fresh, grown);
  } else if (!earlier.classes().empty()) {
    AddNewNames(fresh, is_label, grown);
  }
  if (!is_label || grown.num_new() == 0) return grown;
  // Labels with nothing in common are another task, as is any change to a yes-or-no label.
  const bool is_binary = slot.kind == InputKind::kBinaryLabel || slot.kind == InputKind::kSoftLabel;
  return is_binary || grown.num_new() == fresh.classes_size() ? GrownFeed{fresh} : grown;
}

}  // namespace paddle_mini
