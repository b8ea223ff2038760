#include "tests/fuzz/jobs.h"

#include "paddle_mini/base/text.h"

namespace paddle_mini::fuzz {
namespace {

using namespace std::string_literals;

constexpr std::string_view kSoftmax = R"(
  layers { name: "p" type: "fc" input: "x" active_type: "softmax" }
  layers { name: "cost" type: "multi-class-cross-entropy" input: ["p", "y"] })";
constexpr std::string_view kLabelSets = R"(
  layers { name: "p" type: "fc" input: "x" active_type: "sigmoid" }
  layers { name: "cost" type: "multi_binary_label_cross_entropy" input: ["p", "y"] })";
constexpr std::string_view kRanker = R"(
  layers { name: "p" type: "fc" input: "x" }
  layers { name: "cost" type: "lambda_cost" input: ["p", "y"] })";
constexpr std::string_view kWeightedHinge = R"(
  layers { name: "w" type: "data" }
  layers { name: "p" type: "fc" input: "x" size: 1 }
  layers { name: "cost" type: "hinge_loss" input: ["p", "y", "w"] })";
constexpr std::string_view kTree = R"(
  layers { name: "e" type: "embedding" input: "x" size: 2 }
  layers { name: "cost" type: "hsigmoid" input: ["e", "y"] options { key: "tree" value: "huffman" } })";
constexpr std::string_view kTagger = R"(
  layers { name: "p" type: "fc" input: "x" }
  layers { name: "cost" type: "crf" input: ["p", "y"] })";
constexpr std::string_view kPooled = R"(
  layers { name: "e" type: "embedding" input: "x" size: 2 }
  layers { name: "top" type: "max" input: "e" }
  layers { name: "p" type: "fc" input: "top" active_type: "softmax" }
  layers { name: "cost" type: "multi-class-cross-entropy" input: ["p", "y"] })";
constexpr std::string_view kTable = R"(
  layers { name: "c" type: "data" }
  layers { name: "p" type: "fc" input: ["x", "c"] size: 1 }
  layers { name: "cost" type: "square_error" input: ["p", "y"] })";
constexpr std::string_view kRecommender = R"(model_config {
  layers { name: "user" type: "data" }
  layers { name: "item" type: "data" }
  layers { name: "kind" type: "data" }
  layers { name: "negatives" type: "data" size: 3 }
  layers { name: "u" type: "embedding" input: "user" size: 2 }
  layers { name: "i" type: "fc" input: ["item", "kind"] size: 2 }
  layers { name: "cost" type: "sampled_softmax" input: ["u", "i", "negatives"] } }
  data_config { format: "csv" feeds { layer: "kind" encoder: "categories" column: "kind" } })";

Job JobOf(const std::string& format, std::string_view layers, std::string_view data,
          std::vector<std::string> files) {
  return {
      format,
      Cat(R"(model_config { layers { name: "x" type: "data" } layers { name: "y" type: "data" })",
          layers, "}\ndata_config { format: ", Quote(format), " ", data, " }"),
      std::move(files)};
}

}  // namespace

const std::vector<Job>& Jobs() {
  const std::string table = R"(feeds { layer: "x" encoder: "numbers" bins: 2 }
      feeds { layer: "c" encoder: "categories" } feeds { layer: "y" scaling: "standard" } )";
  const std::string pixels = "\0\0\x08\x02\0\0\0\x02\0\0\0\x02\xff\0\0\x33"s;
  const std::string floats = "\0\0\x0d\x02\0\0\0\x02\0\0\0\x01\x3f\x80\0\0\xc0\0\0\0"s;
  const std::string labels = "\0\0\x08\x01\0\0\0\x02\x07\x03"s;
  static const std::vector<Job> kJobs = {
      JobOf("libsvm", kSoftmax, "valid_share: 0.2",
            {"a 1:1\nb 2:1e-3 9:2\r\na 3:1\n\nb 1:2 # c\na 2:1\nb 2:2\n", "c 1:1 12:4\n"}),
      JobOf("libsvm", kLabelSets, R"(feeds { layer: "x" scaling: "max_abs" })",
            {"1,3 0:1 40:2\n3, 5 1:-1\n2:1\n", "1 0:1\n"}),
      JobOf("libsvm", kRanker, R"(feeds { layer: "x" scaling: "log_standard" })",
            {"2 qid:7 1:0.5 3:1\n1 qid:8 1:2\n0 qid:7 2:-4\n", "1 qid:1 1:1\n"}),
      JobOf("libsvm", kWeightedHinge, "",
            {"+1 1:1\n-1 2:1\n-1 2:3\n", "1 1:1\n0 1:2\n0 2:2\n", "2\n1\n", "0.5\n2\n"}),
      JobOf("csv", kTable, table,
            {"size,town,price\n1.5,Bonn,10\n,\"Köln,\n\"\"Süd\"\"\",20\n4.5,Bonn,60\n",
             "Prices;;\nTown;Size;Price\nBonn;1,5;10\n;;\n5\" nail;NA;2\n"}),
      JobOf("csv", kTable,
            table + R"(valid_share: 0.3 split_by_time: "day" encoding: "windows-1252" skip_rows: 1
                       separator: "|" decimal_mark: ",")",
            {"Title\nday|a|b|y\n2024-01-31|1,5|\xe9|1\n2024-02-01|2|x|2\n7|?|x|3\n",
             "\nday|a|b|y\n1|2|z|4\n"}),
      JobOf("csv", kWeightedHinge,
            R"(feeds { layer: "x" encoder: "text" idf: true }
               feeds { layer: "w" encoder: "class_weights" })",
            {"review\tmood\n\"so\" good\tup\nbad\tdown\ngood\tup\nbad\tdown\nok\tup\n",
             "fine\tup\n"}),
      {"csv",
       std::string(kRecommender),
       {"user,item,kind\nann,1,a\nann,2,b\nbob,2,b\ncy,3,\n", "ann,3,\nnew,1,a\nbob,9,c\n"}},
      JobOf(
          "fasttext", kTree,
          R"(feeds { layer: "x" word_ngrams: 2 min_char_ngram: 2 max_char_ngram: 3 buckets: 16 })",
          {"__label__a Straße 東京\nＣＡＦÉ __label__b __label__c\n", "__label__d x\n"}),
      JobOf("fasttext", kLabelSets, R"(encoding: "UTF-16LE")",
            {"_\0_\0l\0a\0b\0e\0l\0_\0_\0a\0 \0x\0\n\0"s, "\xff\xfey\0"s}),
      JobOf("fasttext", kPooled, R"(feeds { layer: "x" encoder: "words" })",
            {"__label__a one two\n__label__b\n", "__label__a three one\n"}),
      JobOf("conll", kTagger, R"(feeds { layer: "x" column: "word" encoder: "ids" })",
            {"-DOCSTART- O\n\nAnn B-PER\nran O\n\n# a note\nBob B-PER\n",
             "# text = a\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n1\tran\t_\tO\t_\t_\t0\troot\t_\t_\n"}),
      JobOf("idx", kSoftmax, "", {pixels, pixels, labels}),
      JobOf("idx", kSoftmax, R"(feeds { layer: "x" scaling: "standard" })",
            {floats, floats, labels}),
  };
  return kJobs;
}

}  // namespace paddle_mini::fuzz
