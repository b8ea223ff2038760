#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "paddle_mini/base/json_writer.h"

// What the routes and the HTTP module know of each other. The module is loaded only by `serve`, so
// that no other verb waits for cpp-httplib and OpenSSL to load.

namespace paddle_mini {

struct HttpHead {
  std::string_view method;
  std::string_view path;
  std::string_view authorization;
};

struct HttpReply {
  int status = 200;
  std::string body = {};
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers = {};
};

// It has the shape of OpenAI's errors, so that their clients show the message.
inline HttpReply ErrorReply(int status, std::string_view message) {
  JsonObject error;
  error.Add("message", Json(message));
  error.Add("type", Json(status < 500 ? "invalid_request_error" : "server_error"));
  HttpReply reply{status, JsonObject().Add("error", error.Text()).Text() + '\n'};
  if (status == 503) reply.headers.emplace("Retry-After", "1");
  return reply;
}

// Any number of threads call it at once, and it throws nothing.
class HttpHandler {
 public:
  // The room that a body should have past its end, so that parsing it need not move it.
  static constexpr size_t kBodyPadding = 128;

  // The reply to a request that is not worth reading to its end.
  virtual std::optional<HttpReply> Refuse(const HttpHead& head) const = 0;
  virtual HttpReply Answer(const HttpHead& head, std::string body) = 0;
  // For every reply, whoever made it.
  virtual void CountReply(std::string_view path, int status, double seconds) = 0;

 protected:
  ~HttpHandler() = default;
};

struct HttpSettings {
  std::string host;
  int port;  // 0 takes any that is free.
  size_t most_body_bytes;
  std::chrono::seconds timeout;  // For a whole request to arrive, and for a whole reply to leave.
  int stop;                      // A file descriptor that becomes readable, and stays so.
  std::function<void(int port, bool is_loopback)> on_listening;
};

// It returns once `stop` is readable and the requests that had begun are answered.
extern "C" void PaddleMiniServeHttp(const HttpSettings& settings, HttpHandler& handler);

}  // namespace paddle_mini
