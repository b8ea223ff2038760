#include "serve/metrics.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

class PrometheusText {
 public:
  PrometheusText& Begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text_ += Cat("# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n");
    return *this;
  }

  PrometheusText& Add(auto value, std::string_view labels = "", std::string_view suffix = "") {
    text_ += Cat(name_, suffix, labels.empty() ? "" : Cat("{", labels, "}"), " ", value, "\n");
    return *this;
  }

  const std::string& text() const { return text_; }

 private:
  std::string_view name_;
  std::string text_;
};

int64_t ResidentBytes() {
  int64_t all_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

void ServerMetrics::CountReply(std::string_view route, int status, double seconds) {
  const std::lock_guard lock(mutex_);
  Route& own = routes_[route];
  ++own.by_status[status];
  ++own.by_bucket[std::ranges::lower_bound(kBucketSeconds, seconds) - kBucketSeconds.begin()];
  own.seconds += seconds;
}

std::string ServerMetrics::Text(const Present& present) const {
  PrometheusText out;
  out.Begin("paddle_mini_model_info", "gauge", "The model that is being served.")
      .Add(1, Cat("kind=", Json(present.kind), ",checksum=", Json(present.checksum)));
  out.Begin("paddle_mini_reloads_total", "counter", "Attempts to load a replaced model file.")
      .Add(reloads_.load(), "result=\"ok\"")
      .Add(failed_reloads_.load(), "result=\"failed\"");
  out.Begin("paddle_mini_requests_in_progress", "gauge", "Requests that are running or waiting.")
      .Add(present.requests);
  out.Begin("paddle_mini_rows_total", "counter", "Rows, texts and users in requests.")
      .Add(rows_.load());
  out.Begin("paddle_mini_surprises_total", "counter",
            "Values unlike the training data, since this model was loaded.")
      .Add(present.surprises);
  out.Begin("paddle_mini_encoder_batches_total", "counter", "Batches that an encoder has run.")
      .Add(batches_.load());
  out.Begin("paddle_mini_encoder_batch_requests_total", "counter",
            "The requests in each of those batches, summed.")
      .Add(batched_requests_.load());
  out.Begin("process_resident_memory_bytes", "gauge", "Resident memory.").Add(ResidentBytes());

  const std::lock_guard lock(mutex_);
  out.Begin("paddle_mini_requests_total", "counter", "Requests that have been answered.");
  for (const auto& [name, route] : routes_) {
    for (const auto& [status, count] : route.by_status)
      out.Add(count, Cat("route=", Json(name), ",status=\"", status, "\""));
  }
  out.Begin("paddle_mini_request_seconds", "histogram",
            "From a request's first byte until its reply is ready.");
  for (const auto& [name, route] : routes_) {
    const std::string label = "route=" + Json(name);
    int64_t count = 0;
    for (size_t i = 0; i < route.by_bucket.size(); ++i) {
      const std::string bound = i < kBucketSeconds.size() ? Short(kBucketSeconds[i]) : "+Inf";
      out.Add(count += route.by_bucket[i], Cat(label, ",le=", Json(bound)), "_bucket");
    }
    out.Add(route.seconds, label, "_sum").Add(count, label, "_count");
  }
  return out.text();
}

}  // namespace paddle_mini
