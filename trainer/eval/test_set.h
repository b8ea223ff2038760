#pragma once

#include "model/model.h"
#include "trainer/eval/tester.h"

namespace paddle_mini {

// Validation or test data. If it is held it is encoded once, and otherwise each time.
class TestSet {
 public:
  TestSet(const Model& model, Tester& tester, Source source, Purpose purpose,
          const CpuDevice& host);

  Metrics Measure();

  // A stream has them only once it has been measured.
  const Notes& notes() const { return data_.notes; }

 private:
  Tester& tester_;
  const CpuDevice& host_;
  Dataset data_;
  std::optional<Stream> stream_;
  std::shared_ptr<const Preprocessor> preprocessor_;
};

}  // namespace paddle_mini
