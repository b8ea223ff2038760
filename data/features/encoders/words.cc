// A cell as a sequence, with one id a step. "words" cuts text as the bag of words does, and
// "tokens" cuts only at spaces or takes the items of a list, and does not normalise them.

#include <algorithm>

#include "data/features/encoders/hashing.h"
#include "data/features/tokenizer.h"
#include "data/io/cell_text.h"

namespace paddle_mini::words_encoder {
namespace {

enum class Steps { kWords, kTokens };

class Cutter {
 public:
  Cutter(Steps steps, const FeedColumns& call)
      : into_words_(steps == Steps::kWords),
        reads_lists_(call.type().type() == ColumnSchema::LIST),
        table_(call.table),
        tokenizer_(/*keeps_symbols=*/!call.schema.untyped()) {}

  // Valid until the next call.
  const std::vector<std::string_view>& Cut(const TextColumn& column, int row) {
    std::string_view rest = column[row];
    if (into_words_) {
      if (!tokenizer_.Cut(rest))
        Fail(table_.At(row), "the text is not UTF-8. Convert it to UTF-8.");
      return tokenizer_.words();
    }
    constexpr std::string_view kSpaces = " \t\r\n";
    tokens_.clear();
    if (reads_lists_ && ParseList(rest, items_)) return tokens_ = {items_.begin(), items_.end()};
    for (size_t begin = 0; (begin = rest.find_first_not_of(kSpaces)) != std::string_view::npos;) {
      tokens_.push_back(rest.substr(begin, rest.find_first_of(kSpaces, begin) - begin));
      rest.remove_prefix(begin + tokens_.back().size());
    }
    return tokens_;
  }

 private:
  bool into_words_;
  bool reads_lists_;
  const Table& table_;
  Tokenizer tokenizer_;
  std::vector<std::string> items_;
  std::vector<std::string_view> tokens_;
};

template <Steps kSteps>
void CountIn(const FitCall& call, Tally& tally) {
  Cutter cutter(kSteps, call);
  const std::vector<MaybeBorrowed<TextColumn>> columns = call.Texts();
  for (int row = 0; row < call.table.num_rows; ++row) {
    ReportRow(row, 0, call.table.num_rows);
    for (const MaybeBorrowed<TextColumn>& column : columns) {
      for (const std::string_view step : cutter.Cut(*column, row))
        tally.names.Add(step, call.Repeats(row));
    }
  }
}

bool AreAllNumbers(const Vocabulary& seen) {
  for (int id = 0; id < seen.size(); ++id) {
    if (!Parse<int64_t>(seen.name(id))) return false;
  }
  return true;
}

template <Steps kSteps>
void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  CheckVocabularySettings(call);
  if (IsLabel(call.kind()) && (call.config.has_min_count() || call.config.has_unknown_word()))
    Fail(call.where, "labels take no min_count or unknown_word. Remove it.");
  fitted.set_form(FittedFeed::IDS);
  fitted.set_sequence(true);
  fitted.set_width(call.DeclaredWidth());
  const Vocabulary& seen = tally.names;
  const bool are_own_ids = kSteps == Steps::kTokens && fitted.width() > 0 &&
                           !call.config.has_min_count() && AreAllNumbers(seen);
  if (fitted.classes().empty() && are_own_ids) return;
  KeepCommon(call, seen, fitted);
  if (fitted.classes().empty())
    Fail(call.where, "no word occurs min_count times in ", call.table.path,
         ". Lower it, or check the column.");
  if (IsLabel(call.kind()) && !call.config.has_vocabulary_file())
    std::sort(fitted.mutable_classes()->begin(), fitted.mutable_classes()->end());
  fitted.set_width(std::max(fitted.width(), fitted.classes_size()));
  for (const std::string& name : fitted.classes()) {
    if (!IsLabel(call.kind())) break;
    const int id = seen.Find(name);
    fitted.add_class_counts(id < 0 ? 0 : std::min(seen.count(id), kMostClassCount));
  }
}

int OwnId(const EncodeCall& call, std::string_view token, int row) {
  const std::optional<int64_t> id = Parse<int64_t>(token);
  if (!id) Fail(call.table.At(row), "found ", Quote(token), ", but the model was trained on ids.");
  if (*id < 0 || *id >= call.fitted.width())
    Fail(call.table.At(row), IdProblem({call.slot.kind, call.consumer, call.fitted.width()}, *id));
  return static_cast<int>(*id);
}

template <Steps kSteps>
void Encode(const EncodeCall& call, Dataset::Part& part) {
  const MaybeBorrowed<TextColumn> column = call.column().Text();
  const bool is_label = IsLabel(call.slot.kind);
  const int other = UnknownWordId(call);
  Cutter cutter(kSteps, call);
  Rows& rows = part.rows;
  rows.sequence_starts = {0};
  int64_t unknown = 0;
  for (int row = 0; row < column->size(); ++row) {
    ReportRow(row, 0, column->size());
    const std::vector<std::string_view>& steps = cutter.Cut(*column, row);
    for (const std::string_view step : steps) {
      const int id = call.known.size() == 0 ? OwnId(call, step, row) : call.known.Find(step);
      unknown += id < 0 ? 1 : 0;
      if (id < 0 && is_label) rows.unknown_tags.emplace_back(rows.ids.size(), step);
      rows.ids.push_back(id < 0 ? other : id);
    }
    // Every row then has a prediction.
    if (steps.empty() && !is_label) rows.ids.push_back(other);
    if (rows.ids.size() >= std::numeric_limits<int>::max())
      Fail(call.table.At(row), "up to 2^31 words can be in memory at once. Set a shuffle_buffer.");
    rows.sequence_starts.push_back(rows.count = static_cast<int>(rows.ids.size()));
  }
  call.Surprise(
      0, unknown, is_label ? "label" : "word",
      Cat(" that the model does not know: ",
          is_label ? "left out of the cost, and counted as wrong." : FateOfUnknown(call)));
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() == FittedFeed::IDS && fitted.column_size() == 1 &&
         fitted.classes_size() <= fitted.width();
}

template <Steps kSteps>
EncoderSpec SpecOf(std::string type) {
  return {.type = std::move(type),
          .reads = EncoderSpec::Reads::kText,
          .settings = {"min_count", "vocabulary_file", "unknown_word"},
          .shares_vocabulary = true,
          .makes_sequences = true,
          .count = CountIn<kSteps>,
          .fit = Fit<kSteps>,
          .encode = Encode<kSteps>,
          .is_sound = IsSound};
}

const RegisterEncoder kWords(SpecOf<Steps::kWords>("words"));
const RegisterEncoder kTokens(SpecOf<Steps::kTokens>("tokens"));

}  // namespace
}  // namespace paddle_mini::words_encoder
