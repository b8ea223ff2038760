#pragma once

#include "model/model.h"
#include "trainer/eval/tester.h"

namespace paddle_mini {

struct TestRequest {
  std::vector<std::string> metrics = {};  // In place of the model's own.
  bool names_samples = false;
};

// Validation or test data for a model, which it borrows. If the data is in memory it is encoded
// once, and otherwise each time.
class TestSet {
 public:
  TestSet(const Model& model, Source source, Purpose purpose, CpuDevice& host,
          Ranks& ranks = Ranks::Alone(), TestRequest request = {});

  // If any rank is cancelled, all of them throw that.
  Metrics Measure();

  // Visits what this rank has of the data, with no help from the others.
  void ForEachPart(const std::function<void(const Dataset&)>& visit);

  // The one that the parts are encoded for. It may read weights that the original does not.
  const Model& model() const { return model_; }
  Meter& meter() { return tester_.meter(); }
  const TestRequest& request() const { return request_; }
  // If they were asked for: the ids of the queries, users or rows, in the order of Measure.
  const std::vector<std::string>& sample_names() const { return sample_names_; }
  int64_t num_rows() const { return num_rows_; }
  bool has_some_users() const { return data_.has_some_users; }

  // A stream has them only once it has been measured.
  const Notes& notes() const { return data_.notes; }

 private:
  Dataset Encode(Table table) const;
  void RequireSomethingToScore(bool has_rows, bool has_known_labels) const;

  const TestRequest request_;
  const std::optional<Model> weighed_;
  const Model& model_;
  CpuDevice& host_;
  Ranks& ranks_;
  Tester tester_;
  const Weighing weighing_;
  const std::string path_;
  const bool is_held_out_;  // Of the training data, and so cannot be misspelled.
  int64_t num_rows_;
  Dataset data_;
  std::vector<std::string> sample_names_;
  std::optional<Stream> stream_;
  std::shared_ptr<const Preprocessor> preprocessor_;
};

}  // namespace paddle_mini
