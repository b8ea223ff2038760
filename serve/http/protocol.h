#pragma once

#include "serve/http.h"
#include "serve/http/connection.h"

namespace paddle_mini {

// Has cpp-httplib parse a connection's requests and write its replies, within the server's limits.
class HttpProtocol final : private httplib::Server {
 public:
  HttpProtocol(const HttpSettings& settings, HttpHandler& handler);

  // The socket to accept clients on, which the caller then owns.
  int Listen();

  // Answers its requests until it closes. Each connection has a thread for this.
  void Serve(Connection& connection);

  // From now on a reply closes its connection.
  void BeginStopping() { is_stopping_ = true; }

 private:
  struct Exchange;

  std::optional<HttpReply> RefusalOf(const httplib::Request& request) const;
  HttpReply AnswerWithBody(const httplib::Request& request, const httplib::ContentReader& read);
  HttpReply ReplyToBrokenRequest(int status) const;
  HttpReply ReplyToLargeBody() const;
  void Put(HttpReply reply, httplib::Response& response);
  void BeforeSending(const httplib::Request& request, httplib::Response& response);
  bool Process(auto& connection, bool& client_closes);
  bool Hold(size_t bytes);

  // The library's handlers are not told which connection they are for.
  static thread_local Exchange* exchange;

  const HttpSettings& settings_;
  HttpHandler& handler_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<size_t> held_bytes_ = 0;
};

}  // namespace paddle_mini
