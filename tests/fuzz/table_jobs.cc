#include "tests/fuzz/table_jobs.h"

#include "data/readers/parquet/module_loader.h"
#include "paddle_mini/base/files.h"
#include "tests/support/runs.h"

namespace paddle_mini::fuzz {
namespace {

Job HomesJob(const std::string& format, std::vector<std::string> files) {
  return {format,
          Cat(R"(model_config {
      layers { name: "x" type: "data" }
      layers { name: "y" type: "data" }
      layers { name: "c" type: "data" }
      layers { name: "p" type: "fc" input: ["x", "c"] size: 1 }
      layers { name: "cost" type: "square_error" input: ["p", "y"] } }
    data_config {
      feeds { layer: "x" encoder: "numbers" } feeds { layer: "c" encoder: "categories" }
      label_column: "price" format: )",
              Quote(format), " }"),
          std::move(files)};
}

}  // namespace

std::vector<Job> TableJobs() {
  std::vector<Job> jobs = {
      HomesJob("jsonl", {R"({"size": 1.5e0, "town": "K\u00f6ln", "price": 10, "tags": ["a", null]}

{"price": 20, "size": NaN, "town": null, "user": {"new": true, "seen": [[1], {"a": -2}]}}
{"size": 4.5, "town": "Bonn", "price": 60})",
                         R"({"town": "Ulm", "size": 2, "price": 1, "tags": [],)"
                         R"( "user": {"new": false, "seen": null}})"})};
  if (HasParquetModule()) {
    const std::string file = ReadSmallFile(SourcePath("tests/fixtures/homes.parquet"), "fixture");
    jobs.push_back(HomesJob("parquet", {file, file}));
  }
  return jobs;
}

}  // namespace paddle_mini::fuzz
