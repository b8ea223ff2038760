#pragma once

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

  // The same for cells of one column. The note ends with the count of each such column.
  void AddCountIn(std::string column, std::string before, int64_t count, std::string noun,
                  std::string after) {
    if (count == 0) return;
    Put({"",
         std::move(before),
         count,
         std::move(noun),
         std::move(after),
         {std::move(column)},
         {count}});
  }

  void Merge(const Notes& more) {
    for (const Note& note : more.notes_) Put(note);
  }

  std::vector<std::string> Lines() const;

  void Transfer(auto& wire) { wire(notes_); }

 private:
  struct Note {
    std::string example;
    std::string before;
    int64_t count = 0;
    std::string noun = {};
    std::string after = {};
    std::vector<std::string> columns = {};
    std::vector<int64_t> counts = {};

    void Transfer(auto& wire) { wire(example, before, count, noun, after, columns, counts); }
  };

  void Put(Note note);

  std::vector<Note> notes_;
};

}  // namespace paddle_mini
