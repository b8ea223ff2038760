#pragma once

#include <ostream>
#include <set>

#include "paddle_mini/base/progress.h"
#include "trainer/run/train.h"

namespace paddle_mini {

// A run's messages to the user. Only the first rank prints, and it gives each note and warning
// once.
class RunNotes {
 public:
  explicit RunNotes(const TrainOptions& options)
      : options_(options), out_(options.log && options.ranks->leads() ? *options.log : nowhere_) {}

  std::ostream& out() {
    Phase::Erase();
    return out_;
  }

  void Note(const std::vector<std::string>& notes) {
    for (const std::string& note : notes) {
      if (said_.insert(note).second) out() << "note: " << note << '\n';
    }
  }

  void Warn(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (!said_.insert(warning).second) continue;
      out() << kWarning << warning << '\n';
      if (options_.warn) options_.warn(warning);
    }
  }

  // A line that may be a warning.
  void Say(const std::string& line) {
    if (line.starts_with(kWarning)) return Warn({line.substr(kWarning.size())});
    out() << line << std::endl;
  }

 private:
  static constexpr std::string_view kWarning = "warning: ";

  const TrainOptions& options_;
  std::ostream nowhere_{nullptr};
  std::ostream& out_;
  std::set<std::string> said_;
};

}  // namespace paddle_mini
