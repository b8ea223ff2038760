#pragma once

#include "model/search/index.h"
#include "trainer/eval/search_metric.h"
#include "trainer/eval/test_result.h"

namespace paddle_mini {

// Which documents answer which queries: BEIR's lines of query id, document id and grade, or TREC's,
// which have a second column that is not read.
class Judgements {
 public:
  explicit Judgements(const std::string& path);

  // The rows of `queries` that are judged. It fails if there are none.
  Table JudgedOf(const Table& queries, Notes& notes) const;
  TestResult Measure(std::span<const SearchMetric> metrics, Table& judged, Embedder& queries,
                     const Index& index, const CpuDevice& host, Notes& notes) const;

 private:
  std::string path_;
  std::map<std::string, std::map<std::string, double>> grades_;
};

}  // namespace paddle_mini
