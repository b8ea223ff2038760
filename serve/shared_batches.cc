#include "serve/shared_batches.h"

namespace paddle_mini {

SharedBatches::SharedBatches(int batch_rows, std::function<void(int)> on_batch)
    : batch_rows_(batch_rows),
      on_batch_(std::move(on_batch)),
      worker_([this](const std::stop_token& stop) { Work(stop); }) {}

RowResults SharedBatches::Run(const std::string& kind, const Table& rows, const Compute& compute) {
  if (rows.num_rows == 0) return {};
  Job job{kind, rows, compute};
  const std::future<void> done = job.done.get_future();
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(&job);
  }
  bell_.notify_one();
  done.wait();
  if (job.failure) std::rethrow_exception(job.failure);
  return std::move(job.results);
}

void SharedBatches::RunBatch(std::span<Job* const> jobs) try {
  Table batch;
  for (const Job* job : jobs) {
    Table part;
    job->rows.Slice(job->begin, job->end, part);
    batch.Merge(std::move(part));
  }
  const size_t rows = batch.num_rows;
  const RowResults results = jobs[0]->compute(batch);
  size_t first = 0;
  for (Job* job : jobs) {
    const size_t count = job->end - job->begin;
    const auto hand_over = [&](const auto& from, auto& to) {
      const size_t width = from.size() / rows;
      std::copy_n(from.data() + first * width, count * width, std::back_inserter(to));
    };
    hand_over(results.scores, job->results.scores);
    hand_over(results.labels, job->results.labels);
    first += count;
  }
  on_batch_(static_cast<int>(jobs.size()));
} catch (const std::exception&) {
  if (jobs.size() == 1) {
    jobs[0]->failure = std::current_exception();
    return;
  }
  // One request's bad row must not fail the others, nor be shown to them.
  for (size_t i = 0; i < jobs.size(); ++i) RunBatch(jobs.subspan(i, 1));
}

void SharedBatches::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (bell_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    std::vector<Job*> jobs;
    const Job& first = *waiting_.front();
    waiting_.remove_if([&](Job* job) {
      const bool joins = std::ssize(jobs) < batch_rows_ && job->kind == first.kind &&
                         job->rows.names == first.rows.names;
      if (joins) jobs.push_back(job);
      return joins;
    });
    lock.unlock();
    for (Job* job : jobs) {
      job->begin = job->end;
      job->end =
          std::min(job->begin + batch_rows_ / static_cast<int>(jobs.size()), job->rows.num_rows);
    }
    RunBatch(jobs);
    lock.lock();
    for (Job* job : jobs) {
      // The job is gone as soon as its caller wakes, so the promise is moved out of it first.
      job->failure || job->end == job->rows.num_rows
          ? std::promise(std::move(job->done)).set_value()
          : waiting_.push_back(job);
    }
  }
}

}  // namespace paddle_mini
