#include "trainer/run/run_log.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "paddle_mini/base/files.h"
#include "trainer/run/run_state.h"

namespace paddle_mini {

void RunLog::Add(const PassReport& report) {
  *run_.add_recent() = Store(report);
  run_.set_metrics_lines(run_.metrics_lines() + 1);
}

void RunLog::Write() {
  if (!is_held_back_ && written_ < run_.recent_size()) WriteRest(/*sync=*/false);
}

void RunLog::Commit() {
  is_held_back_ = false;
  if (run_.recent().empty() && run_.metrics_lines() > 0) return;
  WriteRest(/*sync=*/true);
  run_.set_metrics_bytes(run_.metrics_bytes() + std::exchange(written_bytes_, 0));
  run_.clear_recent();
  written_ = 0;
}

void RunLog::CatchUp() {
  std::error_code missing;
  const uint64_t size = std::filesystem::file_size(path_, missing);
  // Lines that someone has removed stay removed.
  run_.set_metrics_bytes(missing ? 0 : std::min(run_.metrics_bytes(), size));
  const std::string found = RestOfFile(), expected = RecentLines();
  if (found.starts_with(expected)) {
    written_ = run_.recent_size();
    written_bytes_ = expected.size();
  }
  if (found != expected) WriteRest(/*sync=*/true);
}

std::string RunLog::RecentLines() const {
  std::string lines;
  for (const StoredReport& report : run_.recent()) lines += ReportOf(report).ToJson() + '\n';
  return lines;
}

std::string RunLog::RestOfFile() const {
  std::ifstream file(path_);
  file.seekg(static_cast<std::streamoff>(run_.metrics_bytes()));
  return {std::istreambuf_iterator<char>(file), {}};
}

void RunLog::Remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
  board_.RemoveEarlierFiles();
}

void RunLog::WriteRest(bool sync) {
  int64_t step = run_.metrics_lines() - run_.recent_size() + written_ + 1;
  board_.StartAt(step);
  std::string lines;
  for (; written_ < run_.recent_size(); ++written_) {
    const PassReport report = ReportOf(run_.recent(written_));
    board_.Add(report, step++);
    lines += report.ToJson() + '\n';
  }
  const auto open = [&] {
    const auto length = static_cast<off_t>(run_.metrics_bytes() + written_bytes_);
    file_.reset(std::fopen(path_.c_str(), "ae"));
    return file_ && ftruncate(fileno(file_.get()), length) == 0;
  };
  if ((!file_ && !open()) ||
      std::fwrite(lines.data(), 1, lines.size(), file_.get()) != lines.size() ||
      std::fflush(file_.get()) != 0 || (sync && fdatasync(fileno(file_.get())) != 0)) {
    Fail(path_, ": cannot write the metrics: ", LastSystemError(),
         ". Free some space, and continue with --resume.");
  }
  written_bytes_ += lines.size();
}

}  // namespace paddle_mini
