#include "trainer/eval/test_set.h"

#include "paddle_mini/distributed/wire.h"

namespace paddle_mini {

TestSet::TestSet(const Model& model, Tester& tester, Source source, Purpose purpose,
                 const CpuDevice& host)
    : tester_(tester),
      host_(host),
      stream_(std::move(source.stream)),
      preprocessor_(PreprocessorOf(model, tester.targets(), purpose)) {
  if (!stream_)
    data_ = std::exchange(preprocessor_, nullptr)->Encode(std::move(source.table), host);
}

Metrics TestSet::Measure() {
  if (!stream_) return tester_.Run(data_);
  Notes notes;
  stream_->Scan([&](Table piece) {
    const Dataset data = preprocessor_->Encode(std::move(piece), host_);
    notes.Merge(data.notes);
    tester_.Add(data, /*is_own=*/stream_->readers().all.count > 1);
  });
  data_.notes = stream_->survey().notes;
  data_.notes.Merge(MergeValues(stream_->readers(), notes));
  return tester_.Finish();
}

}  // namespace paddle_mini
