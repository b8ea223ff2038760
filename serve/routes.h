#pragma once

#include "serve/http.h"
#include "serve/watched_model.h"

namespace paddle_mini {

// All that `serve` does between a request's bytes and its reply's. docs/serving.md has the routes.
class Routes final : public HttpHandler {
 public:
  // With a `token`, every route but /health needs it.
  Routes(ServedModel::Settings settings, std::string token, WatchedModel::Log log);

  std::shared_ptr<const ServedModel> model() const { return model_.Get(); }

  std::optional<HttpReply> Refuse(const HttpHead& head) const override;
  HttpReply Answer(const HttpHead& head, std::string body) override;
  void CountReply(std::string_view path, int status, double seconds) override;

 private:
  HttpReply AnswerOrThrow(std::string_view path, std::string& body);
  bool IsAuthorized(std::string_view header) const;

  const ServedModel::Settings settings_;
  const std::string token_;
  ServerMetrics metrics_;
  Turns turns_;
  std::atomic<int> in_progress_ = 0;
  const WatchedModel model_;
};

}  // namespace paddle_mini
