#include "api/include/paddle_mini/predictor.h"

#include "api/service.h"

namespace paddle_mini {

Predictor::Predictor(const std::string& model, const std::string& output_layer)
    : service_(std::make_shared<Service>(model, output_layer)) {}

const std::vector<std::string>& Predictor::columns() const { return service_->columns(); }

int Predictor::width() const { return service_->width(); }

int64_t Predictor::surprises() const { return service_->num_surprises(); }

void Predictor::Scores(std::span<const Input> inputs, std::vector<float>& scores) const {
  service_->Scores(inputs, scores);
}

void Predictor::TopLabels(std::span<const Input> inputs, int k, std::vector<Choice>& labels) const {
  service_->TopLabels(inputs, k, labels);
}

void Predictor::TopItems(std::span<const Input> user, std::span<const char* const> exclude, int k,
                         std::vector<Choice>& items) const {
  Request request("the request");
  request.Set(user);
  service_->TopItems(request, exclude, k, items);
}

}  // namespace paddle_mini
