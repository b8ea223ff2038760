#include "serve/http/protocol.h"

#include <utility>

#include "paddle_mini/base/error.h"
#include "paddle_mini/base/files.h"
#include "paddle_mini/base/stopwatch.h"

namespace paddle_mini {
namespace {

constexpr size_t kMostHeadBytes = 32 << 10;
// Longer than the minute that many load balancers keep a connection, so that they close it first.
constexpr std::chrono::seconds kMostIdle{75};
// Large bodies and replies share one allowance of memory. Small ones need none of it, and so cannot
// be crowded out by clients that dawdle over large ones.
constexpr size_t kSmallBytes = 512 << 10, kSharedBytes = 512 << 20;

HttpHead HeadOf(const httplib::Request& request) {
  const auto found = request.headers.find("Authorization");
  return {request.method, request.path,
          found == request.headers.end() ? std::string_view() : found->second};
}

bool IsChunked(const httplib::Request& request) { return request.has_header("Transfer-Encoding"); }

std::optional<uint64_t> LengthOf(const httplib::Request& request) {
  if (!request.has_header("Content-Length")) return 0;
  return Parse<uint64_t>(request.get_header_value("Content-Length"));
}

HttpReply ReplyToFullMemory() {
  return ErrorReply(503,
                    "the server is holding too many large requests and replies. Try again soon.");
}

}  // namespace

// One request and its reply.
struct HttpProtocol::Exchange {
  Connection& connection;
  const Stopwatch watch = {};
  size_t held_bytes = 0;
  bool is_read = false;  // To its end, so that the connection can take another request.
  bool closes = true;
};

thread_local HttpProtocol::Exchange* HttpProtocol::exchange = nullptr;

HttpProtocol::HttpProtocol(const HttpSettings& settings, HttpHandler& handler)
    : settings_(settings), handler_(handler) {
  using httplib::Request, httplib::Response;
  set_payload_max_length(SIZE_MAX);  // The library would read all of a body before refusing it.
  set_expect_100_continue_handler([this](const Request& request, Response& response) {
    std::optional<HttpReply> refusal = RefusalOf(request);
    if (refusal) Put(std::move(*refusal), response);
    return refusal ? response.status : 100;
  });
  set_pre_routing_handler([this](const Request& request, Response& response) {
    std::optional<HttpReply> reply = RefusalOf(request);
    if (!reply && request.method == "POST") return HandlerResponse::Unhandled;
    exchange->is_read = request.method != "POST" && !IsChunked(request) && LengthOf(request) == 0;
    Put(reply ? std::move(*reply) : handler_.Answer(HeadOf(request), ""), response);
    return HandlerResponse::Handled;
  });
  Post(".*",
       [this](const Request& request, Response& response, const httplib::ContentReader& read) {
         Put(AnswerWithBody(request, read), response);
       });
  set_error_handler(HandlerWithResponse([this](const Request& /*request*/, Response& response) {
    if (response.body.empty()) Put(ReplyToBrokenRequest(response.status), response);
    return HandlerResponse::Handled;
  }));
  set_post_routing_handler(
      [this](const Request& request, Response& response) { BeforeSending(request, response); });
}

int HttpProtocol::Listen() {
  // The library's default would let a second server take the same port, and half of its requests.
  set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  set_tcp_nodelay(true);
  errno = 0;
  if (!bind_to_port(settings_.host, settings_.port)) {
    const bool is_about_port = errno == EADDRINUSE || errno == EACCES;
    Fail("cannot listen on port ", settings_.port, " of ", Quote(settings_.host), ": ",
         is_about_port ? LastSystemError() + ". Choose another --port, or 0 for any that is free."
                       : "that is not an address of this machine. Give --host=127.0.0.1 for this "
                         "machine's clients alone, or 0.0.0.0 for all.");
  }
  ::listen(svr_sock_, SOMAXCONN);  // The library's backlog is 5.
  return svr_sock_;
}

HttpReply HttpProtocol::ReplyToLargeBody() const {
  return ErrorReply(
      413,
      Cat("the request's body is over the limit of ", settings_.most_body_bytes >> 20,
          " MiB. Send fewer rows at a time, or start the server with a larger --max_body_mb."));
}

HttpReply HttpProtocol::ReplyToBrokenRequest(int status) const {
  const Connection::Failure failure = exchange->connection.failure();
  if (failure == Connection::Failure::kTooSlow)
    return ErrorReply(408, Cat("the request did not arrive in full within ",
                               settings_.timeout.count(), " s. Check its Content-Length."));
  if (failure == Connection::Failure::kTooLong)
    return ErrorReply(
        431, Cat("the request's headers are over the limit of ", kMostHeadBytes >> 10, " KiB."));
  return ErrorReply(status,
                    "the request is not valid HTTP/1.1, or a part of it is too long. The server "
                    "does not speak HTTPS or HTTP/2.");
}

std::optional<HttpReply> HttpProtocol::RefusalOf(const httplib::Request& request) const {
  if (std::optional<HttpReply> refusal = handler_.Refuse(HeadOf(request))) return refusal;
  const size_t framings = request.get_header_value_count("Content-Length") +
                          request.get_header_value_count("Transfer-Encoding");
  if (framings == 0 && request.method == "POST")
    return ErrorReply(411, "the request has no body, or no Content-Length. Send a JSON object.");
  if (framings > 1 || !LengthOf(request) ||
      (IsChunked(request) &&
       strcasecmp(request.get_header_value("Transfer-Encoding").c_str(), "chunked") != 0))
    return ErrorReply(400,
                      "the request needs either one Content-Length that is a number, or "
                      "Transfer-Encoding: chunked.");
  if (*LengthOf(request) > settings_.most_body_bytes) return ReplyToLargeBody();
  return std::nullopt;
}

// Makes this the memory that the exchange holds, if there is room.
bool HttpProtocol::Hold(size_t bytes) {
  bytes = bytes > kSmallBytes ? bytes : 0;
  const size_t before = std::exchange(exchange->held_bytes, bytes);
  if (bytes == before) return true;
  return (held_bytes_ += bytes - before) <= kSharedBytes + settings_.most_body_bytes ||
         bytes < before;
}

HttpReply HttpProtocol::AnswerWithBody(const httplib::Request& request,
                                       const httplib::ContentReader& read) {
  // Chunks have framing of their own, and a compressed body grows as it is read.
  exchange->connection.SetByteLimit(2 * settings_.most_body_bytes);
  std::string body;
  body.reserve(*LengthOf(request) + HttpHandler::kBodyPadding);
  std::optional<HttpReply> refusal;
  exchange->is_read = read([&](const char* bytes, size_t count) {
    if (body.size() + count > settings_.most_body_bytes) {
      refusal = ReplyToLargeBody();
    } else if (!Hold(body.append(bytes, count).size())) {
      refusal = ReplyToFullMemory();
    }
    return !refusal;
  });
  if (refusal) return *refusal;
  if (exchange->connection.failure() == Connection::Failure::kTooLong) return ReplyToLargeBody();
  if (!exchange->is_read) return ReplyToBrokenRequest(400);
  exchange->connection.StopWaiting();
  return handler_.Answer(HeadOf(request), std::move(body));
}

void HttpProtocol::Put(HttpReply reply, httplib::Response& response) {
  if (!Hold(reply.body.size())) return Put(ReplyToFullMemory(), response);
  response.status = reply.status;
  response.body = std::move(reply.body);
  response.set_header("Content-Type", reply.content_type);
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
}

void HttpProtocol::BeforeSending(const httplib::Request& request, httplib::Response& response) {
  exchange->closes = !exchange->is_read || is_stopping_ || request.version != "HTTP/1.1" ||
                     strcasecmp(request.get_header_value("Connection").c_str(), "close") == 0;
  response.headers.erase("Keep-Alive");
  response.headers.erase("Connection");
  if (exchange->closes) response.set_header("Connection", "close");
  handler_.CountReply(request.path, response.status, exchange->watch.seconds());
  exchange->connection.SetDeadline(settings_.timeout);
}

// It is a template so that it compiles with each release's arguments.
bool HttpProtocol::Process(auto& connection, bool& client_closes) {
  // Every body is JSON, whatever curl calls it, and compressing a reply takes longer than making
  // it.
  const auto simplify = [](httplib::Request& request) {
    request.headers.erase("Content-Type");
    request.headers.erase("Accept-Encoding");
    request.ranges.clear();
  };
  if constexpr (requires { this->process_request(connection, false, client_closes, simplify); }) {
    return process_request(connection, false, client_closes, simplify);
  } else {
    return process_request(connection, "", 0, "", 0, false, client_closes, simplify);
  }
}

void HttpProtocol::Serve(Connection& connection) {
  while (connection.AwaitRequest(kMostIdle, settings_.stop)) {
    connection.SetDeadline(settings_.timeout);
    connection.SetByteLimit(kMostHeadBytes);
    Exchange own{connection};
    exchange = &own;
    bool client_closes = false, is_sent = false;
    try {
      is_sent = Process(connection, client_closes) && connection.Flush();
    } catch (const std::exception&) {
      is_sent = false;  // Only this client should suffer if the library throws, or memory runs out.
    }
    Hold(0);
    exchange = nullptr;
    if (!is_sent || own.closes) return connection.Finish(is_sent);
  }
  connection.Finish(/*has_unread_bytes=*/false);
}

}  // namespace paddle_mini
