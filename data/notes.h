#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "paddle_mini/base/text.h"

namespace paddle_mini {

// What was skipped or guessed in some data, for the user. Notes that say the same of several pieces
// of it become one, with the sum of their counts and the first's `example`.
class Notes {
 public:
  void Add(std::string text, std::string example = "") {
    Put({std::move(example), std::move(text)});
  }

  // As in "skipped ", 3, "row", ".". A count of 0 makes no note.
  void AddCount(std::string before, int64_t count, std::string noun, std::string after,
                std::string example = "") {
    if (count > 0)
      Put({std::move(example), std::move(before), count, std::move(noun), std::move(after)});
  }

  void Merge(const Notes& more) {
    for (const Note& note : more.notes_) Put(note);
  }

  std::vector<std::string> Lines() const {
    std::vector<std::string> lines;
    lines.reserve(notes_.size());
    for (const Note& note : notes_) {
      lines.push_back(Cat(note.example, note.before,
                          note.count > 0 ? Count(note.count, note.noun) : "", note.after));
    }
    return lines;
  }

  void Transfer(auto& wire) { wire(notes_); }

 private:
  struct Note {
    std::string example;
    std::string before;
    int64_t count = 0;
    std::string noun = {};
    std::string after = {};

    void Transfer(auto& wire) { wire(example, before, count, noun, after); }
  };

  void Put(Note note) {
    const auto same = std::ranges::find_if(notes_, [&](const Note& other) {
      return other.before == note.before && other.noun == note.noun && other.after == note.after;
    });
    same == notes_.end() ? notes_.push_back(std::move(note)) : void(same->count += note.count);
  }

  std::vector<Note> notes_;
};

}  // namespace paddle_mini
