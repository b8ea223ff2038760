#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "serve/request_parser.h"

namespace paddle_mini {

// Lets only as many requests compute at once as there are cores, in the order that they came. More
// would not finish sooner, and each would need buffers of its own.
class Turns {
 public:
  Turns(int count, const ServeLimits& limits) {
    for (int i = 0; i < count; ++i) free_.push_back(&parsers_.emplace_back(limits));
  }

  struct GiveBack {
    Turns* turns;

    void operator()(RequestParser* parser) const { turns->PassOn(parser); }
  };

  // A turn comes with a parser, and ends when that is reset.
  using Turn = std::unique_ptr<RequestParser, GiveBack>;

  Turn Take() {
    std::unique_lock lock(mutex_);
    Waiter waiter;
    if (free_.empty()) {
      waiters_.push_back(&waiter);
      waiter.bell.wait(lock, [&] { return waiter.parser != nullptr; });
    } else {
      waiter.parser = free_.back();
      free_.pop_back();
    }
    return {waiter.parser, {this}};
  }

 private:
  struct Waiter {
    std::condition_variable bell;
    RequestParser* parser = nullptr;
  };

  void PassOn(RequestParser* parser) {
    const std::lock_guard lock(mutex_);
    if (waiters_.empty()) return free_.push_back(parser);
    waiters_.front()->parser = parser;
    waiters_.front()->bell.notify_one();
    waiters_.pop_front();
  }

  std::deque<RequestParser> parsers_;
  std::mutex mutex_;
  std::vector<RequestParser*> free_;
  std::deque<Waiter*> waiters_;
};

}  // namespace paddle_mini
