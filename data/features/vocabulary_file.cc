#include "data/features/vocabulary_file.h"

#include "data/features/vocabulary.h"
#include "data/io/input_file.h"
#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// What follows a tab, such as a count, is skipped.
Vocabulary ReadNames(const std::string& path) {
  InputFile file(path);
  Vocabulary names;
  while (const auto line = file.NextLine()) {
    const std::string_view name = Trim(line->substr(0, line->find('\t')));
    if (name.empty()) continue;
    if (file.line() != names.size() + 1) {
      Fail(path, ":", names.size() + 1,
           ": this line has no name, but its line number is used as an id. Remove it, or fill it "
           "in.");
    }
    if (const int earlier = names.Find(name); earlier >= 0) {
      Fail(file.Here(), Quote(name), " is on line ", earlier + 1,
           " too. Give each line a name of its own.");
    }
    names.Add(name);
  }
  if (names.size() == 0) Fail(path, ": it has no names. Give it one on each line.");
  return names;
}

}  // namespace

void ReadVocabularyFile(const FeedConfig& config, const std::string& where, FittedFeed& fitted) {
  if (!config.has_vocabulary_file()) {
    if (config.has_unknown_word())
      Fail(where, "unknown_word names a line of a vocabulary_file. Give one, or remove it.");
    return;
  }
  if (config.has_min_count())
    Fail(where, "min_count has no effect with a vocabulary_file. Remove one.");
  const Vocabulary names = ReadNames(config.vocabulary_file());
  if (config.has_unknown_word() && names.Find(config.unknown_word()) < 0) {
    Fail(where, "unknown_word is ", Quote(config.unknown_word()), ", which is not in ",
         config.vocabulary_file(), ". Write it exactly as that file does.");
  }
  for (int id = 0; id < names.size(); ++id) fitted.add_classes(names.name(id));
}

}  // namespace paddle_mini
