#include "api/include/paddle_mini/predictor.h"

#include <gtest/gtest.h>

#include <fstream>
#include <numeric>
#include <set>
#include <thread>

#include "api/service.h"
#include "data/features/preprocessor.h"
#include "model/model_file.h"
#include "model/prediction.h"
#include "tests/support/runs.h"
#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

// A shipped config, trained briefly.
struct Trained {
  ScratchFolder folder;

  explicit Trained(const std::string& name, const std::vector<std::string>& overrides = {}) {
    Config config = ShippedConfig(name);
    config.proto.set_save_dir(folder.path());
    config.proto.set_num_passes(2);
    for (const std::string& assignment : overrides) Override(config, assignment, "a test");
    CpuDevice device;
    Train(config, device, device);
  }

  // The scores that a data file gets, with no part of the Predictor.
  std::vector<float> ScoresOfFile(const std::string& contents) const {
    const std::string path = folder.path() + "/rows";
    std::ofstream(path) << contents;
    CpuDevice device;
    const Model model = LoadModel(folder.path(), device);
    Prediction prediction(model, PredictionNode(model.config, model.network.graph()));
    const Dataset data =
        PreprocessorOf(model, prediction.targets())->Encode(ReadTable(model.config, path));
    Batcher batches(data, /*whole_queries=*/true, data.num_rows, device);
    const std::span<const float> scores = prediction.Values(batches.Get(0).feed);
    return {scores.begin(), scores.end()};
  }

  int Width() const {
    CpuDevice device;
    return LoadModel(folder.path(), device).feeds[0].width();
  }
};

std::vector<float> ScoresOf(const Predictor& predictor, const std::vector<Input>& inputs) {
  std::vector<float> scores = {-1};
  predictor.Scores(inputs, scores);
  return scores;
}

testing::AssertionResult LastErrorHas(std::string_view phrase) {
  const std::string error = pm_last_error();
  return testing::AssertionResult(error.find(phrase) != std::string::npos) << error;
}

TEST(Predictor, GivesMatricesTheScoresOfTheSameRowsInAFile) {
  for (const std::string form : {"dense", "sparse"}) {
    const Trained run("rank_lambda", {"features.form=" + form, "feeds.features.scaling=max_abs"});
    const Predictor predictor(run.folder.path());
    const std::vector<float> expected = run.ScoresOfFile("0 1:2 3:-1\n0 2:0.5\n");
    const int width = run.Width();
    std::vector<float> dense(2 * width);
    dense[0] = 2, dense[2] = -1, dense[width + 1] = 0.5;
    const float values[] = {2, -1, 0.5};
    const int starts[] = {0, 2, 3}, indices[] = {0, 2, 1};
    const char* queries[] = {"a", "b"};
    for (Input input : {Input{"features", 2, nullptr, dense.data(), width},
                        Input{"features", 2, nullptr, values, width, starts, indices}}) {
      EXPECT_EQ(ScoresOf(predictor, {input, {"qid", 2, queries}}), expected);  // By way of a Table.
      input.name = nullptr;
      EXPECT_EQ(ScoresOf(predictor, {input}), expected);
    }
  }
}

TEST(Predictor, TakesARequestAsOneQueryUnlessItHasQueryIds) {
  const Trained run("rank_lambda", {"score.active_type=sequence_softmax"});
  const Predictor predictor(run.folder.path());
  std::vector<float> values(3 * run.Width());
  values[0] = 1;
  const Input features{"features", 3, nullptr, values.data(), run.Width()};
  const std::vector<float> one = ScoresOf(predictor, {features});
  EXPECT_NEAR(one[0] + one[1] + one[2], 1, 1e-6);
  const char* queries[] = {"a", "b", "a"};
  const std::vector<float> two = ScoresOf(predictor, {features, {"qid", 3, queries}});
  EXPECT_NEAR(two[0], one[0] / (one[0] + one[2]), 1e-6);
  EXPECT_NEAR(two[1], 1, 1e-6);
}

TEST(Predictor, TakesATablesColumnsAsTextOrNumbers) {
  const ScratchFolder data;
  std::ofstream(data.path() + "/rows.csv") << "a,b,price\n1,5,10\n2,,20\n3,9,15\n4,7,30\n";
  const Trained run("regression_huber",
                    {Cat("train_data=", data.path(), "/rows.csv"), "valid_share=0",
                     "early_stopping.refit=false", "early_stopping.patience=0"});
  const Predictor predictor(run.folder.path());
  EXPECT_EQ(predictor.columns(), (std::vector<std::string>{"a", "b"}));
  const std::vector<float> expected = run.ScoresOfFile("a,b\n1.5,6\n3,\n");
  const float matrix[] = {1.5, 6, 3, NAN}, a[] = {1.5, 3};
  const char* b[] = {"6", nullptr};
  EXPECT_EQ(ScoresOf(predictor, {{nullptr, 2, nullptr, matrix, 2}}), expected);
  EXPECT_EQ(ScoresOf(predictor, {{"b", 2, b}, {"a", 2, nullptr, a}}), expected);
}

TEST(Predictor, GivesTheBestLabelsOfText) {
  const Trained run("text_hsigmoid");
  const Predictor predictor(run.folder.path());
  std::string line;
  std::getline(std::ifstream(SourcePath("configs/samples/synthetic_text.txt")), line);
  line.erase(0, line.find(' ', line.rfind("__label__")));
  const char* text = line.c_str();
  const std::vector<Input> inputs = {{.rows = 1, .text = &text}};
  std::vector<float> scores = ScoresOf(predictor, inputs);
  EXPECT_EQ(scores, run.ScoresOfFile(line));
  std::ranges::sort(scores, std::greater());
  std::vector<Choice> labels;
  predictor.TopLabels(inputs, 1 << 30, labels);
  ASSERT_EQ(labels.size(), scores.size());
  for (size_t i = 0; i < labels.size(); ++i) EXPECT_NEAR(labels[i].score, scores[i], 1e-6);
}

TEST(Predictor, LeavesExcludedItemsOutForKnownAndNewUsers) {
  const Trained run("recommend_softmax");
  const Predictor predictor(run.folder.path());
  CpuDevice device;
  const std::string known = LoadModel(run.folder.path(), device).interactions->users.id(0);
  for (const char* user : {known.c_str(), "a stranger"}) {
    const Input input{.rows = 1, .text = &user};
    std::vector<Choice> all, rest;
    predictor.TopItems({&input, 1}, {}, 3, all);
    predictor.TopItems({&input, 1}, std::vector{all[1].name, "no such item"}, 2, rest);
    ASSERT_EQ(rest.size(), 2);
    EXPECT_STREQ(rest[0].name, all[0].name);
    EXPECT_STREQ(rest[1].name, all[2].name);
    if (user != known) continue;
    EXPECT_NEAR(ScoresOf(predictor, {{"user", 1, &user}, {"item", 1, &all[0].name}})[0],
                all[0].score, 1e-5);
  }
}

TEST(CInterface, ServesAVisitorAndSimilarItemsFromAllowedCandidates) {
  const Trained run("recommend_accurate",
                    {"negatives.size=8", "chosen.size=7", "item_table.size=7"});
  PmPredictor* const model = pm_open(run.folder.path().c_str(), nullptr);
  const char* const history[] = {"i1", "i2", "no such item"};
  const char* const only[] = {"i1", "i3", "i40", "i41"};
  PmItemLists lists{history, 3, &only[3], 1, only, 4};
  PmChoice visitor[4], known[4];
  ASSERT_EQ(pm_recommend(model, nullptr, 0, &lists, 4, visitor, 4), 2) << pm_last_error();
  EXPECT_EQ(std::set<std::string>({visitor[0].name, visitor[1].name}),
            std::set<std::string>({"i3", "i40"}));
  EXPECT_EQ(pm_surprises(model), 1);
  const char* const user = "u5";
  const PmInput input{.rows = 1, .text = &user};
  ASSERT_EQ(pm_recommend(model, &input, 1, &lists, 4, known, 4), 2);
  EXPECT_EQ(known[0].score, visitor[0].score);
  lists.num_only = 0;
  EXPECT_EQ(pm_recommend(model, nullptr, 0, &lists, 4, visitor, 4), 0);
  EXPECT_EQ(pm_recommend(model, nullptr, 0, nullptr, 4, visitor, 4), 4);

  ASSERT_EQ(pm_similar_items(model, "i1", only, 2, 4, known, 4), 1);
  EXPECT_STREQ(known[0].name, "i3");
  EXPECT_EQ(pm_similar_items(model, "no such item", nullptr, 0, 4, known, 4), 0);
  EXPECT_EQ(pm_similar_items(model, nullptr, nullptr, 0, 4, known, 4), -1);
  pm_close(model);
}

TEST(Predictor, GivesFourThreadsWithMixedBatchesTheAnswersOfOne) {
  constexpr int kRows = 100;
  const Trained run("rank_lambda");
  const Predictor predictor(run.folder.path());
  const int width = run.Width();
  std::vector<float> values(kRows * width);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
  const std::vector<const char*> queries(kRows, "7");
  const auto in_batches = [&](int size) {
    std::vector<float> scores;
    for (int first = 0; first < kRows; first += size) {
      const int rows = std::min(size, kRows - first);
      std::vector<Input> inputs = {{"features", rows, nullptr, &values[first * width], width}};
      if (first % 2 == 1) inputs.push_back({"qid", rows, queries.data()});
      for (const float score : ScoresOf(predictor, inputs)) scores.push_back(score);
    }
    return scores;
  };
  const std::vector<float> expected = in_batches(kRows);
  std::vector<std::jthread> threads;
  for (const int size : {1, 7, 33, kRows}) {
    threads.emplace_back([&, size] {
      for (int round = 0; round < 20; ++round) EXPECT_EQ(in_batches(size), expected);
    });
  }
}

TEST(Service, SharesALargeRequestAmongThreadsWithTheAnswersAndFirstErrorOfOne) {
  constexpr int kRows = 1000;
  for (const std::string activation : {"linear", "sequence_softmax"}) {
    const Trained run("rank_lambda", {"score.active_type=" + activation});
    const int width = run.Width();
    std::vector<float> values(kRows * width), queries(kRows);
    for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
    for (int row = 0; row < kRows; ++row) queries[row] = static_cast<float>(row % 97);
    const Input inputs[] = {{"features", kRows, nullptr, values.data(), width},
                            {"qid", kRows, nullptr, queries.data()}};
    const Service one(run.folder.path(), "", 1), five(run.folder.path(), "", 5);
    std::vector<float> expected, found;
    for (const size_t count : {1, 2}) {
      one.Scores(std::span(inputs, count), expected);
      five.Scores(std::span(inputs, count), found);
      EXPECT_EQ(found.size(), kRows);
      EXPECT_EQ(found, expected);
    }
    values[400 * width] = values[900 * width] = NAN;
    try {
      five.Scores(std::span(inputs, 1), found);
      ADD_FAILURE();
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("the request: row 401:"));
    }
  }
}

TEST(CInterface, ReportsMistakesQuietlyAndThenAnswers) {
  const Trained run("rank_lambda");
  const int width = run.Width();
  std::vector<float> row(width), bad_row(width, INFINITY);
  row[0] = 2;
  const float* x = row.data();
  testing::internal::CaptureStderr();
  EXPECT_EQ(pm_open(SourcePath("configs/rank_lambda.pbtxt").c_str(), nullptr), nullptr);
  EXPECT_TRUE(LastErrorHas("does not start as a paddle_mini model"));
  EXPECT_EQ(pm_open(run.folder.path().c_str(), "scor"), nullptr);
  EXPECT_TRUE(LastErrorHas("\"score\""));
  EXPECT_EQ(pm_width(nullptr), -1);
  EXPECT_EQ(pm_load_plugin("absent.so"), -1);

  PmPredictor* predictor = pm_open(run.folder.path().c_str(), nullptr);
  const int starts[] = {0, 1}, falling[] = {0, -1};
  const char* text = "1:2";
  const std::vector<std::pair<std::vector<Input>, std::string>> mistakes = {
      {{{nullptr, 1, nullptr, x, width - 1}}, Cat("needs a matrix of width ", width)},
      {{{nullptr, 1, &text}}, "needs a matrix"},
      {{{nullptr, -1, nullptr, x, width}}, "0 or more"},
      {{{nullptr, 1, nullptr, nullptr, width}}, "neither text nor values"},
      {{{nullptr, 1, nullptr, bad_row.data(), width}}, "row 1: column 0"},
      {{{nullptr, 1, nullptr, x, width, starts, &width}}, Cat("has the index ", width)},
      {{{nullptr, 1, nullptr, x, width, falling, starts}}, "row_starts"},
      {{{"feature", 1, nullptr, x, width}}, "needs the column \"features\""},
      {{{"features", 1, nullptr, x, width}, {"qid", 2, &text}}, "has 2 rows"},
      {{{"features", 1, nullptr, x, width}, {nullptr, 1, &text}}, "each needs a name"},
      {{}, "no inputs"},
  };
  float score = 0;
  for (const auto& [inputs, phrase] : mistakes) {
    EXPECT_EQ(pm_scores(predictor, inputs.data(), static_cast<int>(inputs.size()), &score, 1), -1);
    EXPECT_TRUE(LastErrorHas(phrase));
  }
  const Input good{nullptr, 1, nullptr, x, width};
  PmChoice choice;
  EXPECT_EQ(pm_scores(predictor, &good, 1, &score, 0), -1);
  EXPECT_TRUE(LastErrorHas("room for 0"));
  EXPECT_EQ(pm_top_labels(predictor, &good, 1, 1, &choice, 1), -1);
  EXPECT_EQ(pm_top_items(predictor, &good, 1, nullptr, 0, 1, &choice, 1), -1);
  EXPECT_EQ(pm_scores(predictor, &good, 1, &score, 1), 1);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(score, run.ScoresOfFile("0 1:2\n")[0]);
  pm_close(predictor);
}

TEST(CInterface, RecommendsLessTheExcludedItems) {
  PmPredictor* predictor = pm_open(SourcePath("tests/fixtures/v1_tables.pmodel").c_str(), nullptr);
  const char* id = "nobody";
  const PmInput user{"user", 1, &id};
  PmChoice both[2], rest[2];
  ASSERT_EQ(pm_top_items(predictor, &user, 1, nullptr, 0, 2, both, 2), 2) << pm_last_error();
  ASSERT_EQ(pm_top_items(predictor, &user, 1, &both[0].name, 1, 1, rest, 2), 1);
  EXPECT_STREQ(rest[0].name, both[1].name);
  EXPECT_EQ(pm_top_items(predictor, &user, 1, nullptr, 0, 2, rest, 1), -1);
  pm_close(predictor);
}

TEST(CInterface, ImportsEmbedsAndSearches) {
  const ScratchFolder folder;
  const std::string source = SourcePath("tests/fixtures/tiny_encoder"),
                    file = folder.path() + "/index";
  ASSERT_EQ(pm_import(source.c_str(), folder.path().c_str()), 0) << pm_last_error();
  EXPECT_EQ(pm_import(source.c_str(), folder.path().c_str()), -1);
  EXPECT_TRUE(LastErrorHas("a model is here already"));
  PmPredictor* encoder = pm_open(folder.path().c_str(), nullptr);
  constexpr int kWidth = 24;
  ASSERT_EQ(pm_embedding_width(encoder), kWidth);

  const char *texts[] = {"rain storm", "warm soup", "hotel"}, *ids[] = {"a", "b", "c"};
  const PmInput corpus[] = {{"text", 3, texts}, {"id", 3, ids}}, query = {nullptr, 1, &texts[1]};
  float vectors[3][kWidth];
  EXPECT_EQ(pm_embed(encoder, PM_DOCUMENT, corpus, 1, vectors[0], kWidth), -1);
  ASSERT_EQ(pm_embed(encoder, PM_DOCUMENT, corpus, 1, vectors[0], 3 * kWidth), 3 * kWidth);
  for (const int num_inputs : {2, 0}) {  // The second index is read from the first one's file.
    PmIndex* index = pm_open_index(encoder, corpus, num_inputs, file.c_str());
    PmChoice hits[5];
    ASSERT_EQ(pm_search(encoder, index, &query, 1, 5, hits, 5), 3) << pm_last_error();
    EXPECT_STREQ(hits[0].name, "b");
    for (const PmChoice& hit : std::span(hits, 3)) {
      EXPECT_NEAR(
          hit.score,
          std::inner_product(vectors[1], vectors[1] + kWidth, vectors[hit.name[0] - 'a'], 0.0),
          1e-6);
    }
    pm_close_index(index);
  }
  PmChoice hit;
  EXPECT_EQ(pm_search(encoder, nullptr, &query, 1, 1, &hit, 1), -1);
  EXPECT_EQ(pm_open_index(encoder, nullptr, 0, nullptr), nullptr);
  pm_close(encoder);
}

}  // namespace
}  // namespace paddle_mini
