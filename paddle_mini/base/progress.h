#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "paddle_mini/base/stopwatch.h"

// How long work shows its progress, and how it is stopped. A caller that wants either keeps a
// ProgressWatch on its thread. The work names each Phase and reports how far it has come, which
// costs next to nothing when nobody is watching.
namespace paddle_mini {

// Thrown through work that was asked to stop. It is no Error, as nothing was wrong with the input.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "stopped on request."; }
};

// A bar that is drawn over itself on a terminal, and elsewhere a line now and then.
class StatusLine {
 public:
  // `terminal_columns` is 0 where `out` is not a terminal.
  StatusLine(std::ostream& out, int terminal_columns)
      : out_(out), terminal_columns_(terminal_columns) {}
  StatusLine(const StatusLine&) = delete;
  ~StatusLine() { Erase(); }

  bool is_terminal() const { return terminal_columns_ > 0; }
  // Has IsDue wait for the usual time between two showings.
  void Postpone();
  bool IsDue() const { return waited_.seconds() >= wait_; }
  // A `share` below 0 is unknown.
  void Show(const std::string& name, double share, const std::string& figures);
  void Erase();

 private:
  std::ostream& out_;
  int terminal_columns_;
  bool is_drawn_ = false;
  Stopwatch waited_;
  double wait_ = 0;
};

// "45 s", "3 min 20 s" or "2 h 5 min".
std::string Duration(double seconds);

class ProgressWatch {
 public:
  // `line` may be null. `should_stop` is asked on this thread, many times a second, during a Phase.
  explicit ProgressWatch(StatusLine* line, std::function<bool()> should_stop = {});
  ProgressWatch(const ProgressWatch&) = delete;
  ~ProgressWatch();

  // The calling thread's, or null.
  static ProgressWatch* Current();

  // While it lives, a helper thread's work stops when that of the watched thread does.
  class Helper {
   public:
    explicit Helper(const ProgressWatch* watch);
    Helper(const Helper&) = delete;
    ~Helper();

   private:
    const ProgressWatch* outer_;
  };

 private:
  friend class Phase;

  StatusLine* line_;
  std::function<bool()> should_stop_;
  ProgressWatch* outer_;
  class Phase* phase_ = nullptr;
  std::atomic<bool> is_cancelled_ = false;
};

// Names what the calling thread is doing, as in "reading train.csv", for as long as it lives.
class Phase {
 public:
  explicit Phase(std::string name);
  Phase(const Phase&) = delete;
  ~Phase();

  // Long loops call one of these. Both may throw Cancelled.
  static void Report(double done, double total);
  static void Poll();

  // Takes the bar off the terminal, so that something else can be printed.
  static void Erase();

  // While it lives, reports are of a small part of the phase, and so are not shown.
  class Detail {
   public:
    Detail();
    Detail(const Detail&) = delete;
    ~Detail();
  };

 private:
  static Phase* Current();

  const std::string name_;
  ProgressWatch* const watch_;
  Phase* outer_ = nullptr;
  Stopwatch age_;
  double wait_ = 0;  // Before it is first shown.
  bool is_shown_ = false;
  double share_ = -1;
  int details_ = 0;
  int64_t last_tick_ = 0;
};

// Prints each line after `kind`, such as "note", and takes any progress bar out of their way.
void PrintEach(std::ostream& out, std::string_view kind, const std::vector<std::string>& lines);

}  // namespace paddle_mini
