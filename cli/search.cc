#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/model_file.h"
#include "paddle_mini/base/files.h"
#include "trainer/eval/judgements.h"
#include "trainer/report/report.h"

namespace paddle_mini {
namespace {

// The queries are read first, so that a mistake in them does not wait for the corpus.
struct SearchJob {
  PredictingModel opened;
  Embedder queries;
  Table table;
  Notes notes;

  SearchJob(const Arguments& arguments, const std::string& path)
      : opened(arguments, path),
        queries(opened.model, Side::kQuery, opened.settings()),
        table(queries.Read(path)) {}

  const CpuDevice& host() { return opened.opened.devices.host(); }

  Index OpenIndex() {
    if (FLAGS_corpus.empty() && FLAGS_index.empty()) Required("corpus");
    const uint64_t checksum = ChecksumOf(Required("model")).value_or(0);
    if (FLAGS_corpus.empty()) return ReadIndex(FLAGS_index, checksum, queries.width());
    Embedder documents(opened.model, Side::kDocument, opened.settings());
    Table corpus = documents.Read(FLAGS_corpus);
    Index index = IndexOf(corpus, documents, checksum, FLAGS_index, notes);
    notes.Merge(documents.loop().notes());
    return index;
  }

  void PrintAllNotes() {
    notes.Merge(queries.loop().notes());
    PrintNotes(notes.Lines());
  }
};

}  // namespace

int SearchVerb(const Arguments& arguments) {
  const int top_k = TopKOr(10);
  const VerbProgress progress(/*prints_meanwhile=*/true);
  SearchJob job(arguments, Required("data"));
  const std::vector<std::string> ids = IdsOf(job.table);
  const Phase phase("searching");
  const std::vector<float> vectors = job.queries.ForSearch(job.table);
  const Index index = job.OpenIndex();
  constexpr size_t kMostHits = 1 << 20;
  const size_t each = std::min(top_k, index.size()), step = kMostHits / each + 1,
               width = index.width;
  for (size_t first = 0; first < ids.size(); first += step) {
    const size_t count = std::min(step, ids.size() - first);
    const std::vector<Hit> hits =
        index.Search(std::span(vectors).subspan(first * width, count * width), top_k, job.host());
    for (size_t i = 0; i < hits.size(); ++i)
      std::cout << Cat(AsCell(ids[first + i / each]), '\t', AsCell(index.ids[hits[i].document]),
                       '\t', hits[i].score, '\n');
    RequireOutput();
  }
  job.PrintAllNotes();
  return 0;
}

int TestSearch(const Arguments& arguments) {
  std::vector<std::string> names = AskedMetrics(arguments);
  if (names.empty()) names = {"ndcg@10", "mrr@10", "recall@100"};
  const std::vector<SearchMetric> metrics(names.begin(), names.end());
  const Judgements judgements(Required("qrels"));
  const VerbProgress progress(/*prints_meanwhile=*/false);
  SearchJob job(arguments, Required("test_data"));
  Table judged = judgements.JudgedOf(job.table, job.notes);
  const Index index = job.OpenIndex();
  const Phase phase("testing");
  const TestResult result =
      judgements.Measure(metrics, judged, job.queries, index, job.host(), job.notes);
  job.PrintAllNotes();
  PrintTestResult(result);
  if (!FLAGS_report.empty())
    WriteTextFile(FLAGS_report, DrawReport({FLAGS_model, FLAGS_test_data, result}));
  WritePerQuery(result);
  return 0;
}

}  // namespace paddle_mini
