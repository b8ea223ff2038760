#include "serve/http/connection.h"

#include <poll.h>

namespace paddle_mini {

using namespace std::chrono_literals;

Connection::~Connection() { close(socket_); }

void Connection::SetDeadline(Clock::duration from_now) {
  waiting_since_ = Clock::now();
  deadline_ = Clock::now() + from_now;
}

bool Connection::Await(short event, int stop) {
  for (pollfd watched[] = {{socket_, event}, {stop, POLLIN}};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    if (left <= 0ms) break;
    if (poll(watched, 2, static_cast<int>(left.count())) <= 0) continue;
    if (watched[0].revents != 0) return true;
    // A request may be on its way as the server stops.
    deadline_ = std::min(deadline_, Clock::now() + 250ms);
    watched[1].fd = -1;
  }
  failure_ = Failure::kTooSlow;
  return false;
}

bool Connection::Fill() {
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(kBufferBytes);
  for (;;) {
    const ssize_t count = recv(socket_, buffer_.get(), kBufferBytes, MSG_DONTWAIT);
    if (count > 0) unread_ = {buffer_.get(), static_cast<size_t>(count)};
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) return count > 0;
    if (!Flush() || !Await(POLLIN)) return false;
  }
}

bool Connection::AwaitRequest(Clock::duration most, int stop) {
  SetDeadline(most);
  return !unread_.empty() || (Await(POLLIN, stop) && Fill());
}

ssize_t Connection::read(char* to, size_t most) {
  if (bytes_left_ == 0) failure_ = Failure::kTooLong;
  if (bytes_left_ == 0 || (unread_.empty() && !Fill())) return -1;
  const size_t count = unread_.copy(to, std::min(most, bytes_left_));
  unread_.remove_prefix(count);
  bytes_left_ -= count;
  return static_cast<ssize_t>(count);
}

bool Connection::Send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if ((errno != EAGAIN && errno != EINTR) || !Await(POLLOUT)) {
      return false;
    }
  }
  return true;
}

bool Connection::Flush() {
  const bool sent = Send(unsent_);
  unsent_.clear();
  return sent;
}

// A small reply leaves in one packet with its headers.
ssize_t Connection::write(const char* from, size_t count) {
  if (unsent_.size() + count <= kBufferBytes) {
    unsent_.append(from, count);
  } else if (!Flush() || !Send({from, count})) {
    return -1;
  }
  return static_cast<ssize_t>(count);
}

void Connection::Finish(bool has_unread_bytes) {
  shutdown(socket_, SHUT_WR);
  SetDeadline(2s);
  while (has_unread_bytes && Clock::now() < deadline_ && Fill()) continue;
  Abort();
}

void Connection::Abort() {
  StopWaiting();
  shutdown(socket_, SHUT_RDWR);
}

}  // namespace paddle_mini
