// Text as a bag: an entry for each known word, and after the vocabulary, each hashed n-gram.

#include <cmath>
#include <utility>

#include "data/encoders/hashing.h"
#include "data/tokenizer.h"
#include "data/vocabulary.h"
#include "paddle_mini/memory.h"

namespace paddle_mini::text_encoder {
namespace {

constexpr int kLongestNgram = 16, kDefaultBuckets = 1 << 17;

void Cut(Tokenizer& tokenizer, const Table& table, const TextColumn& column, int row) {
  if (!tokenizer.Cut(column[row])) Fail(table.At(row), "the text is not UTF-8. Encode it as that.");
}

class Bagger {
 public:
  Bagger(const FeedConfig& settings, const Vocabulary& known, int buckets)
      : settings_(settings), known_(known), buckets_(buckets) {}

  int64_t unknown_words() const { return unknown_words_; }
  const std::vector<std::string_view>& last_words() const { return tokenizer_.words(); }

  void Add(const Table& table, const TextColumn& column, int row, std::vector<int>& ids) {
    Cut(tokenizer_, table, column, row);
    const std::vector<std::string_view>& words = tokenizer_.words();
    for (size_t last = 0; last < words.size(); ++last) {
      const int id = known_.Find(words[last]);
      id < 0 ? void(++unknown_words_) : ids.push_back(id);
      if (settings_.max_char_ngram() > 0) AddCharNgrams(words[last], ids);
      if (settings_.word_ngrams() == 1) continue;
      uint64_t hash = HashOf(words[last], 1);
      for (size_t length = 2; length <= std::min<size_t>(settings_.word_ngrams(), last + 1);
           ++length) {
        ids.push_back(Bucket(hash = HashOf(words[last + 1 - length], hash)));
      }
    }
  }

 private:
  int Bucket(uint64_t hash) const { return known_.size() + static_cast<int>(hash % buckets_); }

  // The marks tell a word's ends from its middle.
  void AddCharNgrams(std::string_view word, std::vector<int>& ids) {
    marked_ = Cat("<", word, ">");
    starts_.clear();
    for (size_t i = 0; i <= marked_.size(); ++i) {
      if ((marked_[i] & 0xc0) != 0x80) starts_.push_back(i);  // It does not continue a character.
    }
    for (size_t length = settings_.min_char_ngram();
         length <= static_cast<size_t>(settings_.max_char_ngram()); ++length) {
      for (size_t first = 0; first + length < starts_.size(); ++first) {
        ids.push_back(Bucket(HashOf(std::string_view(marked_).substr(
                                        starts_[first], starts_[first + length] - starts_[first]),
                                    0)));
      }
    }
  }

  const FeedConfig& settings_;
  const Vocabulary& known_;
  const int buckets_;
  Tokenizer tokenizer_;
  std::string marked_;
  std::vector<size_t> starts_;
  int64_t unknown_words_ = 0;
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
    return Cat("min_char_ngram and max_char_ngram need to rise, from 1 to at most ", kLongestNgram,
               ". Try 3 and 5.");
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

// How many texts have each word, and each bucket.
void CountTexts(const FitCall& call, Tally& tally) {
  const int buckets = BucketsOf(call.config);
  RequireRoom(3.0 * buckets * sizeof(int), call.where + "idf", "Use fewer buckets.");
  tally.counts.resize(buckets);
  const Vocabulary none;
  Bagger bagger(call.config, none, buckets);
  std::vector<int> ids;
  std::vector<std::string_view> words;
  call.ForEachCell([&](int /*col*/, const TextColumn& column, int row) {
    ids.clear();
    bagger.Add(call.table, column, row, ids);
    KeepDistinct(ids);
    for (const int id : ids) ++tally.counts[id];
    KeepDistinct(words = bagger.last_words());
    for (const std::string_view word : words) tally.texts.Add(word);
  });
}

void CountIn(const FitCall& call, Tally& tally) {
  CheckVocabularySettings(call);
  if (const std::string problem = NgramProblem(call.config); !problem.empty())
    Fail(call.where, problem);
  Tokenizer tokenizer;
  call.ForEachCell([&](int /*col*/, const TextColumn& column, int row) {
    Cut(tokenizer, call.table, column, row);
    for (const std::string_view word : tokenizer.words()) tally.names.Add(word);
  });
  if (call.config.idf()) CountTexts(call, tally);
}

// The smoothed form: 1 + ln((1 + texts) / (1 + texts that have the term)).
void FitIdf(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  const auto texts = static_cast<double>(tally.rows * call.config.column_size());
  const auto add = [&](int64_t count) {
    fitted.add_scale(
        static_cast<float>(1 + std::log((1 + texts) / static_cast<double>(1 + count))));
  };
  for (const std::string& word : fitted.classes()) {
    const int id = tally.texts.Find(word);
    add(id < 0 ? 0 : tally.texts.count(id));
  }
  std::ranges::for_each(tally.counts, add);
}

void Fit(const FitCall& call, const Tally& tally, FittedFeed& fitted) {
  KeepCommon(call, tally.names, fitted);
  if (fitted.classes().empty() && !HasNgrams(call.config))
    Fail(call.where, "no word comes min_count times in ", call.table.path,
         ". Lower it, or check the column.");
  fitted.set_form(FittedFeed::SPARSE);
  fitted.set_width(fitted.classes_size() + BucketsOf(call.config));
  if (call.config.idf()) FitIdf(call, tally, fitted);
}

Dataset::Part Encode(const EncodeCall& call) {
  Bagger bagger(call.fitted.settings(), call.known, call.fitted.width() - call.known.size());
  std::vector<const TextColumn*> columns;
  columns.reserve(call.fitted.column_size());
  for (int col = 0; col < call.fitted.column_size(); ++col) columns.push_back(&call.text(col));
  Rows rows{.form = Form::kSparse,
            .width = call.fitted.width(),
            .count = call.table.num_rows,
            .row_starts = {0}};
  for (int row = 0; row < rows.count; ++row) {
    for (const TextColumn* column : columns) bagger.Add(call.table, *column, row, rows.ids);
    if (rows.ids.size() >= std::numeric_limits<int>::max())
      Fail(call.table.At(row),
           "up to 2^31 words and n-grams can be held at once. Set a shuffle_buffer.");
    rows.row_starts.push_back(static_cast<int>(rows.ids.size()));
  }
  for (size_t i = 0; !call.fitted.scale().empty() && i < rows.ids.size(); ++i)
    rows.values.push_back(call.fitted.scale(rows.ids[i]));
  if (call.fitted.settings().max_char_ngram() == 0) {
    call.table.notes.AddCount(call.table.path + ": ", bagger.unknown_words(), "word",
                              Cat(" of ", Quote(call.fitted.column(0)),
                                  " were rare or unseen in training, and have no vector."));
  }
  return {std::move(rows)};
}

bool IsSound(const FittedFeed& fitted) {
  return fitted.form() == FittedFeed::SPARSE && NgramProblem(fitted.settings()).empty() &&
         fitted.classes_size() + (HasNgrams(fitted.settings()) ? 1 : 0) <= fitted.width() &&
         (fitted.scale().empty() || fitted.scale_size() == fitted.width());
}

const RegisterEncoder kText({"text",
                             {"min_count", "buckets", "word_ngrams", "min_char_ngram",
                              "max_char_ngram", "idf", "vocabulary_file"},
                             {},
                             CountIn,
                             Fit,
                             Encode,
                             IsSound});

}  // namespace
}  // namespace paddle_mini::text_encoder
