#pragma once

#include <condition_variable>
#include <future>
#include <list>
#include <thread>

#include "data/table.h"

namespace paddle_mini {

// The same number of each for every row.
struct RowResults {
  std::vector<float> scores;
  std::vector<const char*> labels = {};
};

// Runs the rows of concurrent requests as one batch, so that a large network's weights are read
// once for them all. It never waits for more to come. Each batch takes a fair share of the rows of
// every request that is waiting, so a short request is not held up by a long one.
class SharedBatches {
 public:
  using Compute = std::function<RowResults(Table&)>;

  // It tells `on_batch` how many requests each batch served.
  SharedBatches(int batch_rows, std::function<void(int)> on_batch);

  // Requests that have the same `kind` have to compute the same thing.
  RowResults Run(const std::string& kind, const Table& rows, const Compute& compute);

 private:
  struct Job {
    const std::string& kind;
    const Table& rows;
    const Compute& compute;
    int begin = 0;  // These two are its rows in the present batch.
    int end = 0;
    RowResults results = {};
    std::exception_ptr failure = {};
    std::promise<void> done = {};
  };

  void Work(const std::stop_token& stop);
  void RunBatch(std::span<Job* const> jobs);

  const int batch_rows_;
  const std::function<void(int)> on_batch_;
  std::mutex mutex_;
  std::condition_variable_any bell_;
  std::list<Job*> waiting_;
  std::jthread worker_;
};

}  // namespace paddle_mini
