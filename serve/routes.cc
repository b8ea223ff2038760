#include "serve/routes.h"

#include "model/model_file.h"

namespace paddle_mini {
namespace {

struct Route {
  std::string_view path;
  std::string (ServedModel::*post)(std::string&, Turns::Turn) = nullptr;  // Null: it is for GET.
};

constexpr Route kRoutes[] = {{"/predict", &ServedModel::Predict},
                             {"/recommend", &ServedModel::Recommend},
                             {"/v1/embeddings", &ServedModel::Embed},
                             {"/rerank", &ServedModel::Rerank},
                             {"/health"},
                             {"/info"},
                             {"/metrics"}};

const Route* RouteAt(std::string_view path) {
  const Route* found = std::ranges::find(kRoutes, path, &Route::path);
  return found == std::end(kRoutes) ? nullptr : found;
}

struct CountDown {
  void operator()(std::atomic<int>* count) const { --*count; }
};

HttpReply WithHeader(HttpReply reply, const std::string& name, const std::string& value) {
  reply.headers[name] = value;
  return reply;
}

}  // namespace

Routes::Routes(ServedModel::Settings settings, std::string token, WatchedModel::Log log)
    : settings_(std::move(settings)),
      token_(std::move(token)),
      turns_(settings_.threads, settings_.limits),
      model_(settings_, metrics_, std::move(log)) {}

bool Routes::IsAuthorized(std::string_view header) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (!SameName(header.substr(0, kScheme.size()), kScheme)) return false;
  const std::string_view given = Trim(header.substr(kScheme.size()));
  // It looks at every byte, so that its time does not tell how many were right.
  size_t differences = given.size() ^ token_.size();
  for (size_t i = 0; i < given.size(); ++i) differences |= given[i] ^ token_[i % token_.size()];
  return differences == 0;
}

std::optional<HttpReply> Routes::Refuse(const HttpHead& head) const {
  if (!token_.empty() && head.path != "/health" && !IsAuthorized(head.authorization)) {
    return WithHeader(
        ErrorReply(
            401, "the token is missing or wrong. Send the header \"Authorization: Bearer TOKEN\"."),
        "WWW-Authenticate", "Bearer");
  }
  const Route* route = RouteAt(head.path);
  if (route == nullptr) {
    return ErrorReply(
        404, Cat("there is no such route. This model takes POST at ", Join(model()->routes(), ", "),
                 ", and GET at /health, /info and /metrics."));
  }
  const char* method = route->post ? "POST" : "GET";
  if (head.method == method || (!route->post && head.method == "HEAD")) return std::nullopt;
  return WithHeader(ErrorReply(405, Cat(route->path, " takes ", method, ".")), "Allow", method);
}

HttpReply Routes::AnswerOrThrow(std::string_view path, std::string& body) {
  if (path == "/health") return {.body = "{\"status\": \"ok\"}\n"};
  const std::shared_ptr<ServedModel> model = model_.Get();
  if (path == "/info") return {.body = model->Info() + '\n'};
  if (path == "/metrics") {
    return {.body = metrics_.Text(
                {model->kind(), model->checksum(), model->num_surprises(), in_progress_}),
            .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (std::ranges::count(model->routes(), path) == 0)
    Fail("this ", model->kind(), " does not answer ", path, ". Use ", Join(model->routes(), " or "),
         ".");
  const std::unique_ptr<std::atomic<int>, CountDown> counted(&in_progress_);
  if (++in_progress_ > settings_.threads + settings_.limits.most_waiting) {
    return ErrorReply(
        503, Cat("the server is busy, with ", Count(settings_.limits.most_waiting, "request"),
                 " waiting. Try again soon."));
  }
  return {.body = (*model.*RouteAt(path)->post)(body, turns_.Take()) + '\n'};
}

HttpReply Routes::Answer(const HttpHead& head, std::string body) try {
  return AnswerOrThrow(head.path, body);
} catch (const TooLarge& error) {
  return ErrorReply(413, error.what());
} catch (const JsonCells::TooDeep& error) {
  return ErrorReply(413, error.what());
} catch (const Error& error) {
  // A client has no use for the server's paths.
  const std::string_view message = error.what();
  for (const std::string& path : {ModelFileIn(settings_.path), settings_.path}) {
    if (message.starts_with(path + ':'))
      return ErrorReply(400, Cat("the model", message.substr(path.size())));
  }
  return ErrorReply(400, message);
} catch (const std::bad_alloc&) {
  return ErrorReply(503, "the server is out of memory. Send fewer rows at a time.");
} catch (const std::exception& error) {
  return ErrorReply(500, error.what());
}

void Routes::CountReply(std::string_view path, int status, double seconds) {
  metrics_.CountReply(RouteAt(path) ? RouteAt(path)->path : "other", status, seconds);
}

}  // namespace paddle_mini
