#include "tests/fuzz/jobs.h"

#include "paddle_mini/base/text.h"
#include "tests/fuzz/table_jobs.h"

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
constexpr std::string_view kNextItem = R"(model_config {
  layers { name: "history" type: "data" }
  layers { name: "item" type: "data" }
  layers { name: "negatives" type: "data" size: 3 }
  layers { name: "h" type: "embedding" input: "history" size: 2 parameter: "items" }
  layers { name: "u" type: "recurrent" input: "h" }
  layers { name: "i" type: "embedding" input: "item" size: 2 parameter: "items" }
  layers { name: "cost" type: "sampled_softmax" input: ["u", "i", "negatives"] } }
  data_config { format: "csv" feeds { layer: "history" history: true } time_column: "time"
                history_length: 2 valid_per_user: 1 min_rating: 2 })";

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
  // Each is "a 1:1\nb 2:1\n" three times.
  const std::string gzip =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b\x54\x30\xb4\x32\xe4\x4a\x52\x30\x02\x92\x89"
      "\x38\xd8\x00\x5b\x8c\xdb\x4c\x24\x00\x00\x00"s;
  const std::string zstd =
      "\x28\xb5\x2f\xfd\x04\x58\x95\x00\x00\x60\x61\x20\x31\x3a\x31\x0a\x62\x20\x32\x3a\x31\x0a"
      "\x01\x00\x07\x4b\x12\x7d\x05\x74\x85"s;
  const std::string bzip2 =
      "\x42\x5a\x68\x31\x31\x41\x59\x26\x53\x59\x44\xe6\x9c\x13\x00\x00\x10\x59\x00\x00\x10\x40"
      "\x00\x30\x10\x30\x00\x20\x00\x31\x0c\x00\x8a\x8c\xc9\xf1\x8d\x68\xc1\xac\x68\xf0\xbb\x92"
      "\x29\xc2\x84\x82\x27\x34\xe0\x98"s;
  const std::string xz =
      "\xfd\x37\x7a\x58\x5a\x00\x00\x01\x69\x22\xde\x36\x02\x00\x21\x01\x0c\x00\x00\x00\x8f\x98"
      "\x41\x9c\xe0\x00\x23\x00\x12\x5d\x00\x30\x88\x02\x23\xd9\xb0\x6d\x96\x49\x3e\x39\x88\x57"
      "\x86\x20\xc4\x00\x00\x00\x00\x00\x5b\x8c\xdb\x4c\x00\x01\x2a\x24\xd2\x9d\xee\x73\x90\x42"
      "\x99\x0d\x01\x00\x00\x00\x00\x01\x59\x5a"s;
  const std::string zip =
      "\x50\x4b\x03\x04\x14\x00\x00\x00\x08\x00\x00\x00\x21\x00\x5b\x8c\xdb\x4c\x0f\x00\x00\x00"
      "\x24\x00\x00\x00\x01\x00\x00\x00\x61\x4b\x54\x30\xb4\x32\xe4\x4a\x52\x30\x02\x92\x89\x38"
      "\xd8\x00\x50\x4b\x01\x02\x14\x03\x14\x00\x00\x00\x08\x00\x00\x00\x21\x00\x5b\x8c\xdb\x4c"
      "\x0f\x00\x00\x00\x24\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80\x01"
      "\x00\x00\x00\x00\x61\x50\x4b\x05\x06\x00\x00\x00\x00\x01\x00\x01\x00\x2f\x00\x00\x00\x2e"
      "\x00\x00\x00\x00\x00"s;
  static const std::vector<Job> kTextJobs = {
      JobOf("libsvm", kSoftmax, "valid_share: 0.2",
            {"a 1:1\nb 2:1e-3 9:2\r\na 3:1\n\nb 1:2 # c\na 2:1\nb 2:2\n", "c 1:1 12:4\n"}),
      JobOf("libsvm", kLabelSets, R"(feeds { layer: "x" scaling: "max_abs" })",
            {"1,3 0:1 40:2\n3, 5 1:-1\n2:1\n", "1 0:1\n"}),
      JobOf("libsvm", kRanker, R"(feeds { layer: "x" scaling: "log_standard" bins: 2 })",
            {"2 qid:7 1:0.5 3:1\n1 qid:8 1:2\n0 qid:7 2:-4\n", "1 qid:1 1:1\n"}),
      JobOf("libsvm", kWeightedHinge, "",
            {"+1 1:1\n-1 2:1\n-1 2:3\n", "1 1:1\n0 1:2\n0 2:2\n", "2\n1\n", "0.5\n2\n"}),
      JobOf("libsvm", kSoftmax, "", {gzip, zstd}),
      JobOf("libsvm", kSoftmax, "", {bzip2, xz}),
      JobOf("libsvm", kSoftmax, "", {zip, zip}),
      JobOf("libsvm", kLabelSets, "", {"3 4 2\n0,1 0:1 3:2\n 1:1\n1 2:1\n", "1 4 2\n1 0:1\n"}),
      JobOf("libsvm", kWeightedHinge, "",
            {"1:2 1:1\n-1:0.5 2:1\n-1 2:3\n", "1 cost:2 1:1\n-1 2:2\n"}),
      JobOf("csv", kTable, table,
            {"size,town,price\n1.5,Bonn,10\n,\"Köln,\n\"\"Süd\"\"\",20\n4.5,Bonn,60\n",
             "Prices;;\nTown;Size;Price\nBonn;1,5;10\n;;\n5\" nail;NA;2\n"}),
      JobOf("csv", kTable,
            table + R"(valid_share: 0.3 split_by_time: "day" encoding: "windows-1252" skip_rows: 1
                       separator: "|" decimal_mark: ",")",
            {"Title\nday|a|b|y\n2024-01-31|1,5|\xe9|1\n2024-02-01|2|x|2\n2024-02-01T08:00+01:00|?|"
             "x|3\n",
             "\nday|a|b|y\n1|2|z|4\n"}),
      JobOf("csv", kTable, table + R"(query_column: "q" weight_column: "w" day_first: true)",
            {",q,w,price,on,tags,vector,y\n0,a,1,$1.5,01/02/2024,['x'],[0.5 1.0],1\n"
             "1,b,0,\"$1,200\",3 Jan 2024 6:30 PM,\"[\"\"\\u00e9\"\", 2]\",[1.5 2.],2\n",
             "price,on,tags,vector,y\n<NA>,,[],,1\n"}),
      JobOf("csv", kTable, table + R"(separator: "::" quoting: false)",
            {"a::b::y\n1::\"x::1\n2::z:z::2\n", "3::x::4\n"}),
      JobOf("csv", kTable, table + R"(separator: "space")",
            {"\"a\" \"b\" \"y\"\n\"1\" 1  \"x z\" 1\n\"2\" 2 z 2 \n", "a b y\n1 3 z 4\n"}),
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
      JobOf("csv", kPooled,
            R"(feeds { layer: "x" encoder: "wordpiece" max_length: 6 word_piece {
                 token: ["[UNK]", "[CLS]", "[SEP]", "a", "##b", "[M]"] verbatim_token: "[M]" } })",
            {"text,y\nÁb a,1\n東京[M]! abb abb,2\n", "text,y\nb,1\n"}),
      {"lines",
       R"(model_config { layers { name: "x" type: "data" }
          layers { name: "e" type: "embedding" input: "x" size: 2 }
          layers { name: "cost" type: "in_batch_softmax" input: ["e", "e"] } }
          data_config { format: "lines" feeds { layer: "x" encoder: "text" column: "text" } })",
       {"one, \"two\"\n\nthree\n", "two\n"}},
      {"csv",
       std::string(kNextItem),
       {"user,item,time,rating\nann,1,2,5\nann,2,1,3\nann,3,3,4\nbob,2,1,2\nbob,1,1,1\n",
        "ann,3,4,5\nnew,1,1,5\nbob,9,2,2\n"}},
      JobOf("idx", kSoftmax, "", {pixels, pixels, labels}),
      JobOf("idx", kSoftmax, R"(feeds { layer: "x" scaling: "standard" })",
            {floats, floats, labels}),
  };
  static const std::vector<Job> kJobs = [] {
    std::vector<Job> jobs = kTextJobs;
    for (Job& job : TableJobs()) jobs.push_back(std::move(job));
    return jobs;
  }();
  return kJobs;
}

}  // namespace paddle_mini::fuzz
