// A text, or a pair of texts, as BERT reads it: [CLS] first [SEP] second [SEP]. "wordpiece" and
// "wordpiece_pair" give the tokens' ids, and "wordpiece_segments" which text each token is from.

#include <algorithm>

#include "data/features/encoder.h"
#include "data/features/word_pieces.h"

namespace paddle_mini::wordpiece_encoder {
namespace {

enum class Gives { kText, kPair, kSegments };

// The first token, and a separator after each text.
int NumMarkers(int texts) { return 1 + texts; }

std::optional<std::string> MissingMarker(const FittedFeed& fitted) {
  const WordPieceConfig& config = fitted.settings().word_piece();
  for (const std::string& token :
       {config.unknown_token(), config.first_token(), config.separator_token()}) {
    if (std::ranges::count(fitted.classes(), token) == 0) return token;
  }
  return std::nullopt;
}

template <Gives kGives>
void Fit(const FitCall& call, const Tally& /*tally*/, FittedFeed& fitted) {
  const int texts = kGives == Gives::kText ? 1 : 2;
  if (call.size() != texts)
    Fail(call.where, "it reads ", Count(texts, "column"), ", but lists ", call.size(), ".");
  auto& tokens = *fitted.mutable_settings()->mutable_word_piece()->mutable_token();
  if (fitted.classes().empty()) fitted.mutable_classes()->Swap(&tokens);
  tokens.Clear();
  if (fitted.classes().empty())
    Fail(call.where, "it has no vocabulary. Give --pretrained=FOLDER, or a vocabulary_file.");
  if (const auto token = MissingMarker(fitted))
    Fail(call.where, "its vocabulary lacks the token ", Quote(*token), ". Add it.");
  if (call.config.max_length() < NumMarkers(texts) + texts) {
    Fail(call.where, "max_length is ", call.config.max_length(), ", but needs to be ",
         NumMarkers(texts) + texts, " or more.");
  }
  fitted.set_form(FittedFeed::IDS);
  fitted.set_sequence(true);
  fitted.set_width(
      std::max(kGives == Gives::kSegments ? 2 : fitted.classes_size(), call.DeclaredWidth()));
}

// The longer text is truncated first, until each has half of the length.
void Truncate(size_t room, std::vector<int>& first, std::vector<int>& second) {
  std::vector<int>& shorter = first.size() > second.size() ? second : first;
  std::vector<int>& longer = first.size() > second.size() ? first : second;
  shorter.resize(std::min(shorter.size(), room / 2));
  longer.resize(room - shorter.size());
}

// Returns how many of the rows were cut.
template <Gives kGives>
int64_t EncodeRange(const EncodeCall& call, std::span<const MaybeBorrowed<TextColumn>> columns,
                    int begin, int end, Rows& out) {
  const FeedConfig& settings = call.fitted.settings();
  WordPieceTokenizer tokenizer(settings.word_piece(), call.known);
  const int first = call.known.Find(settings.word_piece().first_token());
  const int separator = call.known.Find(settings.word_piece().separator_token());
  const size_t room = settings.max_length() - NumMarkers(call.size());
  std::vector<int> texts[2];
  std::string text;
  int64_t num_cut = 0;
  for (int row = begin; row < end; ++row) {
    ReportRow(row, begin, end);
    for (int i = 0; i < call.size(); ++i) {
      text.assign(i == 0 ? settings.prefix() : "").append((*columns[i])[row]);
      if (!tokenizer.Cut(text, texts[i]))
        Fail(call.table.At(row), "the text is not UTF-8. Convert it to UTF-8.");
    }
    if (texts[0].size() + texts[1].size() > room) {
      Truncate(room, texts[0], texts[1]);
      ++num_cut;
    }
    out.ids.push_back(kGives == Gives::kSegments ? 0 : first);
    for (int i = 0; i < call.size(); ++i) {
      texts[i].push_back(separator);
      if (kGives == Gives::kSegments) std::ranges::fill(texts[i], i);
      out.ids.insert(out.ids.end(), texts[i].begin(), texts[i].end());
    }
    RequireFewEnoughValues(out.ids.size(), call.table.path);
    out.row_starts.push_back(static_cast<int>(out.ids.size()));
  }
  return num_cut;
}

template <Gives kGives>
void Encode(const EncodeCall& call, Dataset::Part& part) {
  const std::vector<MaybeBorrowed<TextColumn>> columns = call.Texts();
  Rows& rows = part.rows;
  const int64_t num_cut = call.SparseRows(
      [&](int begin, int end, Rows& out) {
        return EncodeRange<kGives>(call, columns, begin, end, out);
      },
      rows);
  // Each sparse row becomes a sequence of ids.
  rows.form = Form::kIds;
  rows.count = static_cast<int>(rows.ids.size());
  rows.sequence_starts = std::exchange(rows.row_starts, {});
  if (kGives == Gives::kSegments) return;
  call.Surprise(call.size() - 1, num_cut, kGives == Gives::kPair ? "pair" : "text",
                Cat(" had more than ", call.fitted.settings().max_length(),
                    " tokens, and the rest was cut off."));
}

template <Gives kGives>
bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  const int texts = kGives == Gives::kText ? 1 : 2;
  return fitted.form() == FittedFeed::IDS && fitted.column_size() == texts &&
         fitted.width() >= (kGives == Gives::kSegments ? 2 : fitted.classes_size()) &&
         fitted.settings().max_length() >= NumMarkers(texts) + texts && !MissingMarker(fitted);
}

template <Gives kGives>
EncoderSpec SpecOf(std::string type) {
  return {.type = std::move(type),
          .reads = EncoderSpec::Reads::kText,
          .settings = {"word_piece", "max_length", "prefix", "vocabulary_file"},
          .joins_columns = kGives != Gives::kText,
          .makes_sequences = true,
          .reads_pair = kGives != Gives::kText,
          .fit = Fit<kGives>,
          .encode = Encode<kGives>,
          .is_sound = IsSound<kGives>};
}

const RegisterEncoder kText(SpecOf<Gives::kText>("wordpiece"));
const RegisterEncoder kPair(SpecOf<Gives::kPair>("wordpiece_pair"));
const RegisterEncoder kSegments(SpecOf<Gives::kSegments>("wordpiece_segments"));

}  // namespace
}  // namespace paddle_mini::wordpiece_encoder
