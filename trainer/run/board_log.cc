#include "trainer/run/board_log.h"

#include <bit>
#include <chrono>
#include <filesystem>

#include "paddle_mini/base/files.h"
#include "proto/tensorboard.pb.h"

namespace paddle_mini {
namespace {

// TensorBoard reads files in the order of their names, so the time comes between these.
constexpr std::string_view kPrefix = "events.out.tfevents.", kSuffix = ".paddle_mini";

template <class T>
std::string RawBytes(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// The bytes, and then their CRC-32C, masked as TFRecord does. zlib has only the other polynomial.
std::string WithChecksum(const std::string& bytes) {
  uint32_t crc = ~0u;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return bytes + RawBytes<uint32_t>(std::rotr(~crc, 15) + 0xa282ead8);
}

std::string Record(const BoardEvent& event) {
  const std::string bytes = event.SerializeAsString();
  return WithChecksum(RawBytes<uint64_t>(bytes.size())) + WithChecksum(bytes);
}

BoardEvent EventOfNow() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  BoardEvent event;
  event.set_wall_time(std::chrono::duration<double>(now).count());
  return event;
}

}  // namespace

void BoardLog::RemoveEarlierFiles() const {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kPrefix) && name.ends_with(kSuffix))
      std::filesystem::remove(entry.path(), ignored);
  }
}

void BoardLog::StartAt(int64_t step) {
  if (file_.is_open()) return;
  if (step == 1) RemoveEarlierFiles();
  BoardEvent version = EventOfNow(), start = version;
  const auto micros = static_cast<int64_t>(version.wall_time() * 1e6);
  file_.open(path_ = std::filesystem::path(folder_) / Cat(kPrefix, micros, kSuffix));
  version.set_file_version("brain.Event:2");
  start.set_step(step);
  start.mutable_session_log()->set_status(1);
  Append(Record(version) + Record(start));
}

void BoardLog::Add(const PassReport& report, int64_t step) {
  StartAt(step);
  BoardEvent event = EventOfNow();
  event.set_step(step);
  const auto add = [&](std::string_view chart, std::string_view data, double value) {
    BoardEvent::Scalar& scalar = *event.mutable_summary()->add_value();
    scalar.set_tag(Cat(chart, report.refit ? "/refit_" : "/", data));
    scalar.set_simple_value(static_cast<float>(value));
  };
  for (const Metric& metric : report.train) add(metric.name, "train", metric.value);
  for (const Metric& metric : report.valid) add(metric.name, "valid", metric.value);
  for (const Metric& metric : report.test) add(metric.name, "test", metric.value);
  add("seconds", "train", report.train_seconds);
  Append(Record(event));
}

void BoardLog::Append(const std::string& records) {
  if (!(file_ << records << std::flush)) {
    Fail(path_, ": cannot write the metrics: ", LastSystemError(),
         ". Free some space, and continue with --resume.");
  }
}

}  // namespace paddle_mini
