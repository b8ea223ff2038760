// Labels that name classes: one a row, or a set.

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "data/features/class_key.h"
#include "data/features/encoder.h"
#include "data/features/look_alikes.h"
#include "data/features/vocabulary.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini::classes_encoder {
namespace {

std::optional<int64_t> WholeNumber(const ClassKey& key) {
  const bool is_whole = std::isfinite(key.number) && key.number == std::floor(key.number);
  return is_whole ? std::optional(static_cast<int64_t>(key.number)) : std::nullopt;
}

// What comes between a cell's labels in its format, if anything does.
char SeparatorIn(const FeedColumns& call) {
  const auto* text = std::get_if<TextColumn>(&call.column().column());
  return text ? text->separator() : '\0';
}

// Each row's labels, as indices of the distinct label strings.
struct Labels {
  Vocabulary spellings;
  std::vector<int> first_rows;  // For each spelling.
  Rows rows{.form = Form::kSparse, .row_starts = {0}};

  Labels(const FeedColumns& call, InputKind kind, bool several) {
    const char separator = SeparatorIn(call) == '\0' && several ? ',' : SeparatorIn(call);
    const MaybeBorrowed<NameColumn> cells =
        call.column().Names(separator != '\0', separator, !call.schema.untyped());
    const bool may_lack = MayLackLabel(call.schema, call.names[0]);
    const std::vector<int64_t> uses = call.UsesOf(*cells);
    constexpr int kUnmet = -1, kGap = -2;
    std::vector<int> ids(uses.size(), kUnmet);
    for (rows.count = cells->size(); std::ssize(rows.row_starts) <= rows.count;) {
      const auto row = static_cast<int>(rows.row_starts.size() - 1);
      for (const int code : (*cells)[row]) {
        if (ids[code] == kUnmet) {
          // Among words, "None" and "NA" may well be classes.
          const std::string_view label = Trim(cells->name(code));
          const bool is_gap = label.empty() || (IsMissing(label) &&
                                                ((may_lack && !SameName(label, "none")) ||
                                                 call.type().by_value() || Parse<double>(label)) &&
                                                separator != ' ');
          ids[code] = is_gap ? kGap : spellings.Add(label, uses[code]);
          first_rows.resize(spellings.size(), row);
        }
        if (ids[code] != kGap) rows.ids.push_back(ids[code]);
      }
      const int found = static_cast<int>(rows.ids.size()) - rows.row_starts.back();
      rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
      if (found > 1 && !several) {
        Fail(call.table.At(row), "found the labels ", Quote((*call.column().Text())[row]), ", but ",
             call.consumer,
             " needs one per row. For several, use multi_binary_label_cross_entropy.");
      }
      if (found > 0 || kind == InputKind::kLabelSet) continue;
      if (!may_lack) {
        Fail(call.table.At(row), "the label is missing, but ", call.consumer, " needs one.",
             separator == ' ' ? " A label starts with __label__."
                              : " Fill it in, or remove the row.",
             row == 0 ? " If this is a title, give --set=skip_rows=1." : "",
             call.table.advice.empty() ? "" : " ", call.table.advice);
      }
      MarkMissing(row, rows);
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
  if (classes.contains(KeyOf("1"))) {
    classes[KeyOf("0")].spelling = "0";
  } else if (classes.contains(KeyOf("0")) || classes.contains(KeyOf("-1"))) {
    classes[KeyOf("1")].spelling = "1";
  }
}

// Numbers with fractions are codes if they recur, as half stars do, and otherwise measurements.
void RejectRealValues(const FitCall& call, const Tally& tally, const Classes& classes,
                      bool binary) {
  const auto is_number = [](const auto& entry) { return std::isfinite(entry.first.number); };
  const auto is_whole = [](const auto& entry) { return WholeNumber(entry.first).has_value(); };
  // fastText's labels are words, whatever they look like.
  if (SeparatorIn(call) == ' ' || !std::ranges::all_of(classes, is_number)) return;
  const auto real = std::ranges::find_if_not(classes, is_whole);
  if (real == classes.end() || (!binary && 2 * std::ssize(classes) <= tally.rows)) return;
  Fail(tally.places[real->second.first_name], "label ", Quote(real->second.spelling),
       " is not valid for ", call.consumer,
       ", which needs classes. For real-valued targets use huber_regression or square_error.");
}

void CheckCount(const FitCall& call, const Tally& tally, const Classes& classes, int declared,
                bool binary) {
  if (declared > 0 && classes.size() > static_cast<size_t>(declared)) {
    std::vector<Seen> by_row;
    for (const auto& [key, seen] : classes) by_row.push_back(seen);
    std::ranges::sort(by_row, {}, &Seen::first_name);
    Fail(tally.places[by_row[declared].first_name], "label ", Quote(by_row[declared].spelling),
         " makes ", declared + 1, " classes, but ", call.consumer, " takes ", declared, ". ",
         binary ? "For more use multi-class-cross-entropy, and for real-valued targets "
                  "huber_regression."
                : "Leave the size out to infer it from the data.");
  }
  if (const size_t fewest = std::max(declared, call.kind() == InputKind::kLabelSet ? 1 : 2);
      classes.size() < fewest) {
    Fail(call.table.path, ": it has ", Count(classes.size(), "class", "classes"), ", but ",
         call.consumer, " needs ", fewest, ". Check the labels",
         declared > 2 ? ", or leave the size out to infer it from the data." : ".",
         call.weights.empty() ? "" : " Rows of weight 0 do not count.");
  }
}

// A layer that reads the label as a number would get the class's place in the list instead.
void CheckOtherUses(const FitCall& call, const Classes& classes, bool is_reversed) {
  int64_t id = 0;
  if (!is_reversed && std::ranges::all_of(classes, [&](const auto& entry) {
        return WholeNumber(entry.first) == id++;
      }))
    return;
  for (const Graph::Use use : call.graph.node(call.node).uses) {
    const InputKind kind = call.graph.node(use.node).inputs[use.input].spec->kind;
    if (kind == call.kind() || (kind != InputKind::kTarget && kind != InputKind::kRelevance))
      continue;
    Fail(call.graph.Blame(call.node), call.consumer, " reads it as classes and ",
         call.graph.Describe(use.node),
         " as numbers. Give each a data layer of its own; both will read the label column.");
  }
}

// The classes are there already, from a vocabulary_file.
void CountListed(const Classes& seen, bool by_value, FittedFeed& fitted) {
  fitted.set_width(fitted.classes_size());
  for (const std::string& name : fitted.classes()) {
    const auto found = seen.find(KeyOf(name, by_value));
    fitted.add_class_counts(found == seen.end() ? 0 : found->second.count);
  }
}

// The positive class has to come last. Unless the config names one, a softmax keeps its order.
bool FirstIsPositive(const FitCall& call, const Classes& classes, bool binary, bool by_value) {
  if (classes.size() != 2) return false;
  const auto first = classes.begin(), second = std::next(first);
  const auto named = call.positive_class.empty()
                         ? classes.end()
                         : classes.find(KeyOf(call.positive_class, by_value));
  if (named != classes.end()) return named == first;
  return binary && AreYesAndNo(first->second.spelling, second->second.spelling);
}

// A class that a set has on every row is as constant as a class on its own.
bool AreConstant(const FitCall& call, const Tally& tally, const Classes& classes) {
  return (classes.size() < 2 && call.kind() != InputKind::kLabelSet) ||
         std::ranges::all_of(
             classes, [&](const auto& entry) { return entry.second.count == tally.repeats; });
}

bool TakesSeveral(const FitCall& call) {
  return call.kind() == InputKind::kLabelSet ||
         (call.kind() == InputKind::kClassLabel &&
          (SeparatorIn(call) == ' ' || call.type().type() == ColumnSchema::LIST));
}

void CountIn(const FitCall& call, Tally& tally) {
  const Labels labels(call, call.kind(), TakesSeveral(call));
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
  const bool by_value =
      call.schema.untyped() ||
      !AreCodes([&](int id) -> const std::string& { return tally.names.name(id); },
                tally.names.size());
  Classes classes;
  for (int id = 0; id < tally.names.size(); ++id) {
    const std::string& label = tally.names.name(id);
    classes.try_emplace(KeyOf(label, by_value), Seen{label, id}).first->second.count +=
        tally.names.count(id);
  }
  fitted.set_form(TakesSeveral(call) ? FittedFeed::SPARSE : FittedFeed::IDS);
  if (AreConstant(call, tally, classes)) fitted.set_is_constant(true);
  for (auto& [key, seen] : classes) seen.count = std::min(seen.count, kMostClassCount);
  if (call.config.has_vocabulary_file()) return CountListed(classes, by_value, fitted);
  RejectRealValues(call, tally, classes, binary);
  if (binary) CompletePair(classes);
  const bool is_reversed = FirstIsPositive(call, classes, binary, by_value);

  const auto is_id = [](const auto& entry) { return WholeNumber(entry.first).value_or(-1) >= 0; };
  if (declared > 0 && !binary && !(is_reversed && declared == 2) &&
      std::ranges::all_of(classes, is_id)) {
    fitted.set_width(declared);
    for (const auto& [key, seen] : classes) {
      if (*WholeNumber(key) >= declared) break;  // The error is reported during encoding.
      RequireRoom(key.number * sizeof(int64_t), call.where + "counting its classes",
                  "Leave the size out to infer it from the data.");
      fitted.mutable_class_counts()->Resize(static_cast<int>(*WholeNumber(key)), 0);
      fitted.add_class_counts(seen.count);
    }
    return;
  }

  CheckCount(call, tally, classes, declared, binary);
  CheckOtherUses(call, classes, is_reversed);
  fitted.set_width(static_cast<int>(classes.size()));
  for (const auto& [key, seen] : classes) {
    fitted.add_classes(std::string(seen.spelling));
    fitted.add_class_counts(seen.count);
  }
  if (!is_reversed) return;
  fitted.mutable_classes()->SwapElements(0, 1);
  fitted.mutable_class_counts()->SwapElements(0, 1);
}

// The id of each spelling.
std::vector<int> IdsOf(const EncodeCall& call, const Labels& labels) {
  const FittedFeed& fitted = call.fitted;
  const bool by_value = call.schema.untyped() ||
                        !AreCodes([&](int id) -> const std::string& { return fitted.classes(id); },
                                  fitted.classes_size());
  std::map<ClassKey, int> known;
  for (int id = 0; id < fitted.classes_size(); ++id)
    known.emplace_hint(known.end(), KeyOf(fitted.classes(id), by_value), id);
  // Files write the negative of two classes as 0 or as -1.
  if (fitted.form() == FittedFeed::IDS && known.size() == 2 && known.contains(KeyOf("1")) &&
      (known.contains(KeyOf("0")) || known.contains(KeyOf("-1")))) {
    known[KeyOf("0")] = known[KeyOf("-1")] = 1 - known[KeyOf("1")];
  }
  const DataRule rule = call.slot.rules.empty()
                            ? DataRule{call.slot.kind, call.consumer, fitted.width()}
                            : std::ranges::min(call.slot.rules, {}, &DataRule::num_ids);
  std::vector<int> ids;
  int64_t unknown = 0;
  std::string example;
  std::optional<LookAlikes> known_labels;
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
    } else if (const auto found = known.find(KeyOf(label, by_value)); found != known.end()) {
      ids.push_back(found->second);
    } else {
      ids.push_back(Rows::kUnknownId);
      if (unknown == 0) example = call.table.At(row) + Quote(label);
      unknown += labels.spellings.count(spelling);
      if (!known_labels) known_labels.emplace(fitted.classes());
      if (const std::string* look_alike = known_labels->Find(label)) {
        call.data.notes.Add(
            " of the training data, but is written differently. If they are the same class, write "
            "them the same way.",
            Cat(call.table.At(row), "the label ", Quote(label), " looks like the class ",
                Quote(*look_alike)));
      }
    }
  }
  call.data.notes.AddCount(
      " is a class that training never saw. The data has ", unknown, "such label",
      ": left out of the cost, and counted as wrong in accuracy and precision.", example);
  return ids;
}

// "Spam" and "spam." may be meant as one class or as two, so they are reported and kept apart.
void NoteLookAlikes(const Labels& labels, const Table& table, Notes& notes) {
  LookAlikes earlier;
  for (int id = 0; id < labels.spellings.size(); ++id) {
    const std::string& label = labels.spellings.name(id);
    if (IsMissing(label) && !SameName(label, "none")) {
      notes.Add(" is read as a class. If it marks a row with no label, remove such rows.",
                Cat(table.At(labels.first_rows[id]), "the label ", Quote(label)));
    }
    const std::string* look_alike = earlier.Add(label);
    if (look_alike == nullptr) continue;
    notes.Add(" but is read as another class. If they are the same class, write them the same way.",
              Cat(table.At(labels.first_rows[id]), "the label ", Quote(label), " looks like ",
                  Quote(*look_alike), ","));
    return;
  }
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  const bool several = call.fitted.form() == FittedFeed::SPARSE;
  const Labels labels(call, call.slot.kind, several);
  NoteLookAlikes(labels, call.table, call.data.notes);
  const std::vector<int> ids = IdsOf(call, labels);
  Rows& rows = part.rows;
  rows.count = call.table.num_rows;
  rows.missing = labels.rows.missing;
  const bool are_tags = call.fitted.sequence() && !several;
  std::unordered_map<int, int> last_rows;  // Of each class, since a set may name one twice.
  for (int row = 0; row < rows.count; ++row) {
    const std::span<const int> spellings = IdsInRow(labels.rows, row);
    int unknown = 0;
    for (const int spelling : spellings) {
      const int id = ids[spelling];
      if (id == Rows::kUnknownId && are_tags)
        rows.unknown_tags.emplace_back(row, labels.spellings.name(spelling));
      if (id == Rows::kUnknownId && several) {
        ++unknown;
      } else if (spellings.size() == 1 || std::exchange(last_rows[id], row + 1) != row + 1) {
        rows.ids.push_back(id);
      }
    }
    // A row that is left with no class label at all is counted as such.
    if (unknown < std::ssize(spellings) || call.slot.kind == InputKind::kLabelSet)
      call.data.left_out[LeftOut::kLabelsInSets] += unknown;
    if (!rows.missing.empty() && rows.missing[row] != 0) rows.ids.push_back(0);
    if (several) rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
  }
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() != FittedFeed::DENSE && fitted.column_size() == 1 &&
         fitted.classes_size() <= fitted.width();
}

const RegisterEncoder kClasses({.type = "classes",
                                .reads = EncoderSpec::Reads::kNames,
                                .settings = {"vocabulary_file"},
                                .count = CountIn,
                                .fit = Fit,
                                .encode = Encode,
                                .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::classes_encoder
