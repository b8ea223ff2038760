#pragma once

#include <httplib.h>

#include <atomic>
#include <chrono>
#include <string>

namespace paddle_mini {

// A client's socket, as cpp-httplib reads and writes it. That library times each read alone, so a
// client that sent a byte every few seconds could stay for ever. This has one deadline for a whole
// request or reply, and a limit on its bytes.
class Connection final : public httplib::Stream {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Failure { kNone, kTooSlow, kTooLong };

  explicit Connection(int socket) : socket_(socket) {}
  Connection(const Connection&) = delete;
  ~Connection() override;

  // Waits for a request's first byte. It is false if none comes in time, or soon after `stop`.
  bool AwaitRequest(Clock::duration most, int stop);

  void SetDeadline(Clock::duration from_now);
  void SetByteLimit(size_t bytes) { bytes_left_ = bytes; }
  Failure failure() const { return failure_; }

  bool Flush();

  // Closing a socket that has unread bytes would make the client lose the last reply. So this
  // reads them first, for a while.
  void Finish(bool has_unread_bytes);

  // Any thread may call these two. The time is the latest there is while the server is the one at
  // work, and after Abort.
  Clock::time_point waiting_since() const { return waiting_since_; }
  void Abort();

  void StopWaiting() { waiting_since_ = Clock::time_point::max(); }

  ssize_t read(char* to, size_t most) override;
  ssize_t write(const char* from, size_t count) override;
  socket_t socket() const override { return socket_; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  bool is_readable() const override { return true; }

  // Each release of the library asks for only some of these.
  // NOLINTBEGIN(modernize-use-override, readability-*, clang-diagnostic-*)
  bool is_writable() const { return true; }
  bool wait_readable() const { return true; }
  bool wait_writable() const { return true; }
  time_t duration() const { return 0; }
  // NOLINTEND(modernize-use-override, readability-*, clang-diagnostic-*)

 private:
  static constexpr size_t kBufferBytes = 1 << 16;

  bool Await(short event, int stop = -1);
  bool Fill();
  bool Send(std::string_view bytes);

  const int socket_;
  std::atomic<Clock::time_point> waiting_since_ = Clock::now();
  Clock::time_point deadline_;
  size_t bytes_left_ = 0;
  Failure failure_ = Failure::kNone;
  std::unique_ptr<char[]> buffer_;
  std::string_view unread_;
  std::string unsent_;
};

}  // namespace paddle_mini
