#include "data/notes.h"

#include <algorithm>

namespace paddle_mini {
namespace {

constexpr size_t kMostNamedColumns = 8;

}  // namespace

std::vector<std::string> Notes::Lines() const {
  std::vector<std::string> lines;
  for (const Note& note : notes_) {
    std::string& line = lines.emplace_back(Cat(
        note.example, note.before, note.count > 0 ? Count(note.count, note.noun) : "", note.after));
    int64_t others = note.count;
    for (size_t i = 0; i < note.columns.size(); ++i) {
      line += Cat(i == 0 ? " By column: " : ", ", Quote(note.columns[i]), " ", note.counts[i]);
      others -= note.counts[i];
    }
    if (!note.columns.empty()) line += others > 0 ? Cat(", others ", others, ".") : ".";
  }
  return lines;
}

void Notes::Put(Note note) {
  const auto same = std::ranges::find_if(notes_, [&](const Note& other) {
    return other.before == note.before && other.noun == note.noun && other.after == note.after;
  });
  if (same == notes_.end()) return notes_.push_back(std::move(note));
  same->count += note.count;
  for (size_t i = 0; i < note.columns.size(); ++i) {
    const size_t place = std::ranges::find(same->columns, note.columns[i]) - same->columns.begin();
    if (place == kMostNamedColumns) continue;
    if (place == same->columns.size()) same->columns.push_back(note.columns[i]);
    same->counts.resize(same->columns.size());
    same->counts[place] += note.counts[i];
  }
}

}  // namespace paddle_mini
