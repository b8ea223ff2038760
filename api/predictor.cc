#include "api/include/paddle_mini/predictor.h"

#include "api/service.h"
#include "trainer/run/import.h"

namespace paddle_mini {

void ImportModel(const std::string& pretrained, const std::string& save_dir) {
  ImportInto(pretrained, save_dir, {}, /*overwrite=*/false);
}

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
  service_->TopItems(&request, {.exclude = exclude}, k, items);
}

void Predictor::Recommend(std::span<const Input> user, const ItemLists& lists, int k,
                          std::vector<Choice>& items) const {
  Request request("the request");
  request.Set(user);
  service_->TopItems(user.empty() ? nullptr : &request, lists, k, items);
}

void Predictor::SimilarItems(const std::string& item, std::optional<ItemNames> only, int k,
                             std::vector<Choice>& items) const {
  service_->SimilarItems(item, only, k, items);
}

int Predictor::embedding_width() const { return service_->EmbeddingWidth(); }

void Predictor::Embed(std::span<const Input> inputs, PmSide side,
                      std::vector<float>& vectors) const {
  service_->Embed(inputs, side == PM_QUERY ? Side::kQuery : Side::kDocument, vectors);
}

std::shared_ptr<const Index> Predictor::OpenIndex(std::span<const Input> documents,
                                                  const std::string& file) const {
  std::optional<Service::Data> corpus;
  if (!documents.empty() || file.empty()) corpus = documents;
  return std::make_shared<Index>(service_->MakeIndex(corpus, file));
}

void Predictor::Search(const Index& index, std::span<const Input> queries, int k,
                       std::vector<Choice>& documents) const {
  documents.clear();
  for (const Hit& hit : service_->Search(index, queries, k))
    documents.push_back({index.ids[hit.document].c_str(), hit.score});
}

}  // namespace paddle_mini
