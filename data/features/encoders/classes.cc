// Labels that name classes: one a row, or a set.

#include <algorithm>
#include <cmath>
#include <map>

#include "data/features/class_key.h"
#include "data/features/encoder.h"
#include "data/features/tokenizer.h"
#include "data/features/vocabulary.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini::classes_encoder {
namespace {

std::optional<int64_t> WholeNumber(const ClassKey& key) {
  const double* number = std::get_if<double>(&key);
  return number && *number == std::floor(*number) ? std::optional(static_cast<int64_t>(*number))
                                                  : std::nullopt;
}

// Each row's labels, as numbers for their distinct spellings.
struct Labels {
  Vocabulary spellings;
  std::vector<int> first_rows;  // For each spelling.
  Rows rows{.form = Form::kSparse, .row_starts = {0}};

  Labels(const Table& table, const TextColumn& column, InputKind kind, bool several,
         const std::string& consumer) {
    const char separator = column.separator() == '\0' && several ? ',' : column.separator();
    for (int row = 0; row < column.size(); ++row) {
      const std::vector<std::string_view> parts = Split(column[row], separator);
      if (kind != InputKind::kLabelSet && column[row].empty()) {
        Fail(table.At(row), "the label is missing, but ", consumer, " needs one.",
             separator == ' ' ? " A label starts with __label__." : "",
             row == 0 ? " If this is a title, give --set=skip_rows=1." : "");
      }
      if (!several && parts.size() > 1) {
        Fail(table.At(row), "found the labels ", Quote(column[row]), ", but ", consumer,
             " needs one a row. For several, use multi_binary_label_cross_entropy.");
      }
      for (const std::string_view part : parts) {
        if (Trim(part).empty()) continue;
        rows.ids.push_back(spellings.Add(Trim(part)));
        first_rows.resize(spellings.size(), row);
      }
      rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
    }
    // fastText's labels are words, whatever they look like.
    for (int id = 0; separator != ' ' && id < spellings.size(); ++id) {
      const std::string& label = spellings.name(id);
      if (const auto number = Parse<double>(label);
          !number || (std::isfinite(*number) && *number == std::floor(*number)))
        continue;
      Fail(table.At(first_rows[id]), "label ", Quote(label), " does not suit ", consumer,
           ", which needs classes. For real-valued targets use huber_regression or square_error.");
    }
  }
};

struct Seen {
  std::string_view spelling;
  int first_name = 0;  // In the tally.
  int64_t count = 0;
};

using Classes = std::map<ClassKey, Seen>;

// A file may hold only one of its two classes.
void CompletePair(Classes& classes) {
  if (classes.size() != 1) return;
  if (classes.contains(1.0)) {
    classes[0.0].spelling = "0";
  } else if (classes.contains(0.0) || classes.contains(-1.0)) {
    classes[1.0].spelling = "1";
  }
}

void CheckCount(const FitCall& call, const Tally& tally, const Classes& classes, int declared,
                bool binary) {
  if (declared > 0 && classes.size() > static_cast<size_t>(declared)) {
    std::vector<Seen> by_row;
    for (const auto& [key, seen] : classes) by_row.push_back(seen);
    std::ranges::sort(by_row, {}, &Seen::first_name);
    Fail(tally.places[by_row[declared].first_name], "label ", Quote(by_row[declared].spelling),
         " makes ", declared + 1, " classes, but ", call.Consumer(), " takes ", declared, ". ",
         binary ? "For more use multi-class-cross-entropy, and for real-valued targets "
                  "huber_regression."
                : "Leave the size out to have it fitted.");
  }
  if (const size_t fewest = std::max(declared, call.kind() == InputKind::kLabelSet ? 1 : 2);
      classes.size() < fewest) {
    Fail(call.table.path, ": it has ", Count(classes.size(), "class", "classes"), ", but ",
         call.Consumer(), " needs ", fewest, ". Check the labels",
         declared > 2 ? ", or leave the size out to have it fitted." : ".");
  }
}

// A layer that reads the label as a number would get the class's place in the list instead.
void CheckOtherUses(const FitCall& call, const Classes& classes) {
  int64_t id = 0;
  if (std::ranges::all_of(classes,
                          [&](const auto& entry) { return WholeNumber(entry.first) == id++; }))
    return;
  for (const Graph::Use use : call.graph.node(call.node).uses) {
    const InputKind kind = call.graph.node(use.node).inputs[use.input].spec->kind;
    if (kind == call.kind() || (kind != InputKind::kTarget && kind != InputKind::kRelevance))
      continue;
    Fail(call.graph.Blame(call.node), call.Consumer(), " reads it as classes and ",
         call.graph.Describe(use.node),
         " as numbers. Give each a data layer of its own; both will read the label column.");
  }
}

// The classes are there already, from a vocabulary_file.
void CountListed(const Classes& seen, FittedFeed& fitted) {
  fitted.set_width(fitted.classes_size());
  for (const std::string& name : fitted.classes()) {
    const auto found = seen.find(KeyOf(name));
    fitted.add_class_counts(found == seen.end() ? 0 : found->second.count);
  }
}

bool TakesSeveral(const FitCall& call) {
  return call.kind() == InputKind::kLabelSet ||
         (call.kind() == InputKind::kClassLabel && call.text().separator() == ' ');
}

void CountIn(const FitCall& call, Tally& tally) {
  const Labels labels(call.table, call.text(), call.kind(), TakesSeveral(call), call.Consumer());
  for (int id = 0; id < labels.spellings.size(); ++id) {
    if (tally.names.Add(labels.spellings.name(id), labels.spellings.count(id)) ==
        std::ssize(tally.places))
      tally.places.push_back(call.table.At(labels.first_rows[id]));
  }
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const InputKind kind = call.kind();
  const bool binary = kind == InputKind::kBinaryLabel ||
                      (kind == InputKind::kSoftLabel && call.DeclaredWidth() <= 1);
  const int declared = binary ? 2 : call.DeclaredWidth();
  Classes classes;
  for (int id = 0; id < tally.names.size(); ++id) {
    const std::string& label = tally.names.name(id);
    classes.try_emplace(KeyOf(label), Seen{label, id}).first->second.count += tally.names.count(id);
  }
  fitted.set_form(TakesSeveral(call) ? FittedFeed::SPARSE : FittedFeed::IDS);
  if (call.config.has_vocabulary_file()) return CountListed(classes, fitted);

  const auto is_id = [](const auto& entry) { return WholeNumber(entry.first).value_or(-1) >= 0; };
  if (declared > 0 && !binary && std::ranges::all_of(classes, is_id)) {
    fitted.set_width(declared);
    for (const auto& [key, seen] : classes) {
      if (*WholeNumber(key) >= declared) break;  // Encoding reports it.
      RequireRoom(std::get<double>(key) * sizeof(int64_t), call.where + "counting its classes",
                  "Leave the size out to have it fitted.");
      fitted.mutable_class_counts()->Resize(static_cast<int>(*WholeNumber(key)), 0);
      fitted.add_class_counts(seen.count);
    }
    return;
  }

  if (binary) CompletePair(classes);
  CheckCount(call, tally, classes, declared, binary);
  CheckOtherUses(call, classes);
  fitted.set_width(static_cast<int>(classes.size()));
  for (const auto& [key, seen] : classes) {
    fitted.add_classes(std::string(seen.spelling));
    fitted.add_class_counts(seen.count);
  }
}

// The id of each spelling.
std::vector<int> IdsOf(const EncodeCall& call, const Labels& labels) {
  const FittedFeed& fitted = call.fitted;
  std::map<ClassKey, int> known;
  for (int id = 0; id < fitted.classes_size(); ++id)
    known.emplace_hint(known.end(), KeyOf(fitted.classes(id)), id);
  // Files write the negative of two classes as 0 or as -1.
  if (fitted.form() == FittedFeed::IDS && known.size() == 2 && known.contains(1.0) &&
      (known.contains(0.0) || known.contains(-1.0))) {
    known[0.0] = known[-1.0] = 1 - known[1.0];
  }
  const DataRule rule = call.slot.rules.empty()
                            ? DataRule{call.slot.kind, call.consumer(), fitted.width()}
                            : std::ranges::min(call.slot.rules, {}, &DataRule::num_ids);
  std::vector<int> ids;
  int64_t unknown = 0;
  std::string example;
  for (int spelling = 0; spelling < labels.spellings.size(); ++spelling) {
    const std::string& label = labels.spellings.name(spelling);
    const int row = labels.first_rows[spelling];
    if (known.empty()) {
      const std::optional<int64_t> number = WholeNumber(KeyOf(label));
      if (!number)
        Fail(call.table.At(row), "found the label ", Quote(label),
             ", but the model was trained on class numbers.");
      if (*number < 0 || *number >= rule.num_ids)
        Fail(call.table.At(row), IdProblem(rule, *number));
      ids.push_back(static_cast<int>(*number));
    } else if (const auto found = known.find(KeyOf(label)); found != known.end()) {
      ids.push_back(found->second);
    } else {
      ids.push_back(Rows::kUnknownId);
      if (unknown == 0) example = call.table.At(row) + Quote(label);
      unknown += labels.spellings.count(spelling);
    }
  }
  call.table.notes.AddCount(
      " is a class that training never saw. There are ", unknown, "such label",
      ": left out of the cost, and misses in accuracy and precision.", example);
  return ids;
}

// "Spam" and "spam." may be meant as one class or as two, so they are reported and kept apart.
void NoteLookAlikes(const Labels& labels, Table& table) {
  Tokenizer tokenizer;
  Vocabulary plain;
  for (int id = 0; id < labels.spellings.size(); ++id) {
    const std::string& label = labels.spellings.name(id);
    const bool folds = !Parse<double>(label) && tokenizer.Cut(label);
    std::string_view name = folds ? tokenizer.folded() : label;
    name.remove_suffix(folds && name.ends_with('.') ? 1 : 0);
    const int first = plain.Add(name);
    if (first == id) continue;
    table.notes.Add(" but is read as another class. If they are one, spell them alike.",
                    Cat(table.At(labels.first_rows[id]), "the label ", Quote(label), " looks like ",
                        Quote(labels.spellings.name(first)), ","));
    return;
  }
}

Dataset::Part Encode(const EncodeCall& call) {
  const bool several = call.fitted.form() == FittedFeed::SPARSE;
  const Labels labels(call.table, call.text(), call.slot.kind, several, call.consumer());
  NoteLookAlikes(labels, call.table);
  const std::vector<int> ids = IdsOf(call, labels);
  Rows rows{.form = several ? Form::kSparse : Form::kIds,
            .width = call.fitted.width(),
            .count = call.table.num_rows};
  if (several) rows.row_starts = {0};
  for (int row = 0; row < rows.count; ++row) {
    for (int entry = labels.rows.row_starts[row]; entry < labels.rows.row_starts[row + 1];
         ++entry) {
      const int id = ids[labels.rows.ids[entry]];
      if (several &&
          (id == Rows::kUnknownId ||
           std::count(rows.ids.begin() + rows.row_starts.back(), rows.ids.end(), id) > 0))
        continue;
      rows.ids.push_back(id);
    }
    if (several) rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
  }
  return {std::move(rows)};
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() != FittedFeed::DENSE && fitted.column_size() == 1 &&
         fitted.classes_size() <= fitted.width();
}

const RegisterEncoder kClasses({"classes", {"vocabulary_file"}, {}, CountIn, Fit, Encode, IsSound});

}  // namespace
}  // namespace paddle_mini::classes_encoder
