#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <string>

namespace paddle_mini {

// What /metrics reports. Any thread may count.
class ServerMetrics {
 public:
  // What is read off the server when the metrics are asked for.
  struct Present {
    std::string kind;
    std::string checksum;
    int64_t surprises;
    int requests;  // Running or waiting.
  };

  // `route` has to be one of a fixed few, so that clients cannot add series.
  void CountReply(std::string_view route, int status, double seconds);
  void CountRows(int rows) { rows_ += rows; }
  void CountReload(bool succeeded) { ++(succeeded ? reloads_ : failed_reloads_); }
  void CountSharedBatch(int requests) {
    ++batches_;
    batched_requests_ += requests;
  }

  // In Prometheus's text format.
  std::string Text(const Present& present) const;

 private:
  static constexpr std::array kBucketSeconds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025,
                                                0.005,  0.01,    0.025,  0.05,  0.1,
                                                0.25,   0.5,     1.,     2.5,   10.};

  struct Route {
    std::map<int, int64_t> by_status;
    std::array<int64_t, kBucketSeconds.size() + 1> by_bucket = {};
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string_view, Route> routes_;
  std::atomic<int64_t> rows_ = 0, reloads_ = 0, failed_reloads_ = 0, batches_ = 0,
                       batched_requests_ = 0;
};

}  // namespace paddle_mini
