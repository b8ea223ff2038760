#pragma once

#include <functional>
#include <memory>

#include "data/io/input_file.h"

namespace paddle_mini {

class CpuDevice;

// Turns a text format's lines into rows. Threads parse later lines with forks of it, which it then
// joins in order. Where a fork failed, or began in the middle of a row, it parses those lines
// itself. So the rows and the first error are the same for any number of threads.
class LineParser {
 public:
  virtual ~LineParser() = default;

  virtual void Add(std::string_view line, int64_t number) = 0;

  // Whether it has seen all that a fork needs to know, such as how many cells a row has.
  virtual bool CanFork() const = 0;

  // One that has no rows yet. Add and Join may be running meanwhile, so this may read only what
  // they no longer change.
  virtual std::unique_ptr<LineParser> Fork() const = 0;

  // Takes the rows of a fork that was given the next lines. False if its own last row is
  // unfinished.
  virtual bool Join(LineParser& fork) = 0;
};

// Gives a parser that can fork at least one more line, and continues until `is_enough`. False if
// the file ended first.
bool ParseOnThreads(const CpuDevice& host, InputFile& file, const std::function<bool()>& is_enough,
                    LineParser& parser);

}  // namespace paddle_mini
