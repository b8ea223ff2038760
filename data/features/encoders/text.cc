// Text as a bag: an entry for each known word, and after the vocabulary, each hashed n-gram.

#include <cmath>
#include <utility>

#include "data/features/encoders/hashing.h"
#include "data/features/tokenizer.h"
#include "data/features/vocabulary.h"
#include "paddle_mini/base/memory.h"

namespace paddle_mini::text_encoder {
namespace {

constexpr int kLongestNgram = 16, kDefaultBuckets = 1 << 17;

class Bagger {
 public:
  Bagger(const FeedConfig& settings, int buckets, const Schema& schema)
      : settings_(settings), buckets_(buckets), tokenizer_(/*keeps_symbols=*/!schema.untyped()) {}

  // Calls add_word(word) for each word of a cell and, if there are buckets, then add_bucket(bucket)
  // for each n-gram that lies in that word or ends with it.
  void Cut(const Table& table, const TextColumn& column, int row, const auto& add_word,
           const auto& add_bucket) {
    if (!tokenizer_.Cut(column[row]))
      Fail(table.At(row), "the text is not UTF-8. Convert it to UTF-8.");
    const std::vector<std::string_view>& words = tokenizer_.words();
    for (size_t last = 0; last < words.size(); ++last) {
      add_word(words[last]);
      if (buckets_ == 0) continue;
      if (settings_.max_char_ngram() > 0) AddCharNgrams(words[last], add_bucket);
      if (settings_.word_ngrams() == 1) continue;
      uint64_t hash = HashOf(words[last], 1);
      for (size_t length = 2; length <= std::min<size_t>(settings_.word_ngrams(), last + 1);
           ++length) {
        add_bucket(BucketOf(hash = HashOf(words[last + 1 - length], hash), buckets_));
      }
    }
  }

 private:
  // The markers distinguish a word's ends from its middle.
  void AddCharNgrams(std::string_view word, const auto& add_bucket) {
    marked_.assign(1, '<').append(word) += '>';
    starts_.clear();
    for (size_t i = 0; i <= marked_.size(); ++i) {
      if ((marked_[i] & 0xc0) != 0x80) starts_.push_back(i);  // It does not continue a character.
    }
    for (size_t length = settings_.min_char_ngram();
         length <= static_cast<size_t>(settings_.max_char_ngram()); ++length) {
      for (size_t first = 0; first + length < starts_.size(); ++first) {
        const std::string_view ngram(&marked_[starts_[first]],
                                     starts_[first + length] - starts_[first]);
        add_bucket(BucketOf(HashOf(ngram, 0), buckets_));
      }
    }
  }

  const FeedConfig& settings_;
  const int buckets_;
  Tokenizer tokenizer_;
  std::string marked_;
  std::vector<size_t> starts_;
};

bool HasNgrams(const FeedConfig& config) {
  return config.word_ngrams() > 1 || config.max_char_ngram() > 0;
}

// Empty if there is none.
std::string NgramProblem(const FeedConfig& config) {
  const int shortest = config.min_char_ngram(), longest = config.max_char_ngram();
  if (config.word_ngrams() < 1 || config.word_ngrams() > kLongestNgram)
    return Cat("word_ngrams needs to be from 1 to ", kLongestNgram, ".");
  if ((shortest != 0 || longest != 0) &&
      (shortest < 1 || shortest > longest || longest > kLongestNgram)) {
    return Cat(
        "min_char_ngram and max_char_ngram need to be in increasing order, from 1 to at most ",
        kLongestNgram, ". Try 3 and 5.");
  }
  return "";
}

int BucketsOf(const FeedConfig& config) {
  return !HasNgrams(config) ? 0 : config.buckets() > 0 ? config.buckets() : kDefaultBuckets;
}

template <class T>
void KeepDistinct(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

void CountIn(const FitCall& call, Tally& tally) {
  CheckVocabularySettings(call);
  if (const std::string problem = NgramProblem(call.config); !problem.empty())
    Fail(call.where, problem);
  const bool idf = call.config.idf();
  const std::vector<MaybeBorrowed<TextColumn>> columns = call.Texts();
  call.CountRanges(tally, [&](int begin, int end, Tally& own) {
    Bagger bagger(call.config, idf || call.may_drop_buckets ? BucketsOf(call.config) : 0,
                  call.schema);
    std::vector<std::string_view> words;
    std::vector<int> buckets;
    for (int row = begin; row < end; ++row) {
      ReportRow(row, begin, end);
      const int64_t repeats = call.Repeats(row);
      for (const MaybeBorrowed<TextColumn>& column : columns) {
        words.clear();
        buckets.clear();
        bagger.Cut(
            call.table, *column, row, [&](std::string_view word) { words.push_back(word); },
            [&](int bucket) { buckets.push_back(bucket); });
        for (const std::string_view word : words) own.names.Add(word, repeats);
        if (idf) {
          KeepDistinct(buckets);
          KeepDistinct(words);
          for (const std::string_view word : words) own.texts.Add(word, repeats);
        }
        for (const int bucket : buckets) own.buckets[bucket] += repeats;
      }
    }
  });
}

// The smoothed form: 1 + ln((1 + texts) / (1 + texts that have the term)).
void FitIdf(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  RequireRoom(3.0 * fitted.width() * sizeof(float), call.where + "idf", "Use fewer buckets.");
  const auto texts = static_cast<double>(tally.repeats * call.config.column_size());
  const auto add = [&](int64_t count) {
    fitted.add_scale(
        static_cast<float>(1 + std::log((1 + texts) / static_cast<double>(1 + count))));
  };
  for (const std::string& word : fitted.classes()) {
    const int id = tally.texts.Find(word);
    add(id < 0 ? 0 : tally.texts.count(id));
  }
  for (int row = fitted.classes_size(); row < fitted.width(); ++row)
    add(IsSpareRow(fitted, row) ? 0
                                : std::max<int64_t>(tally.buckets.Find(BucketAt(fitted, row)), 0));
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  KeepCommon(call, tally.names, fitted);
  if (fitted.classes().empty() && !HasNgrams(call.config))
    Fail(call.where, "no word occurs min_count times in ", call.table.path,
         ". Lower it, or check the column.");
  fitted.set_form(FittedFeed::SPARSE);
  FitBuckets(call, tally, BucketsOf(call.config), fitted);
  if (call.config.idf()) FitIdf(call, tally, fitted);
}

void Encode(const EncodeCall& call, Dataset::Part& part) {
  const FittedFeed& fitted = call.fitted;
  const std::vector<MaybeBorrowed<TextColumn>> columns = call.Texts();
  const auto add = [&](int begin, int end, Rows& rows) {
    int64_t unknown = 0;
    const auto add_word = [&](std::string_view word) {
      const int id = call.known.Find(word);
      id < 0 ? void(++unknown) : rows.ids.push_back(id);
    };
    const auto add_bucket = [&](int bucket) { rows.ids.push_back(call.buckets.Find(bucket)); };
    Bagger bagger(fitted.settings(), NumBuckets(fitted), call.schema);
    for (int row = begin; row < end; ++row) {
      ReportRow(row, begin, end);
      for (const MaybeBorrowed<TextColumn>& column : columns)
        bagger.Cut(call.table, *column, row, add_word, add_bucket);
      rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
    }
    rows.values.resize(fitted.scale().empty() ? 0 : rows.ids.size());
    for (size_t i = 0; i < rows.values.size(); ++i) rows.values[i] = fitted.scale(rows.ids[i]);
    return unknown;
  };
  const int64_t unknown = call.SparseRows(std::ref(add), part.rows);
  if (fitted.settings().max_char_ngram() == 0)
    call.Surprise(0, unknown, "word",
                  " had been rare or unseen in training, and got no embedding.");
}

bool IsSound(const FittedFeed& fitted, const Schema& /*schema*/) {
  return fitted.form() == FittedFeed::SPARSE && NgramProblem(fitted.settings()).empty() &&
         NumBuckets(fitted) == BucketsOf(fitted.settings()) &&
         (fitted.scale().empty() || fitted.scale_size() == fitted.width());
}

const RegisterEncoder kText({.type = "text",
                             .reads = EncoderSpec::Reads::kText,
                             .settings = {"min_count", "buckets", "word_ngrams", "min_char_ngram",
                                          "max_char_ngram", "idf", "vocabulary_file"},
                             .joins_columns = true,
                             .shares_vocabulary = true,
                             .count = CountIn,
                             .fit = Fit,
                             .encode = Encode,
                             .is_sound = IsSound});

}  // namespace
}  // namespace paddle_mini::text_encoder
