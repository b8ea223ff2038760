#include "trainer/run/callbacks/best_pass.h"

namespace paddle_mini {

const Metric& BestPass::Judged(const PassReport& report) const {
  const std::string& name = config_.proto.early_stopping().metric();
  if (name.empty()) return Headline(report.valid);
  std::vector<std::string> names;
  for (const Metric& metric : report.valid) {
    if (metric.better == Metric::Better::kNeither) continue;
    if (metric.name == name) return metric;
    names.push_back(metric.name);
  }
  Fail(config_.source.At("early_stopping.metric"), "no metric is named ", Quote(name), ". ",
       Suggest(name, names));
}

bool BestPass::IsOutOfPatience(int passes_done) const {
  const int patience = config_.proto.early_stopping().patience();
  return patience > 0 && passes_done - best_.pass >= patience;
}

bool BestPass::IsBeatenBy(const PassReport& report) const {
  if (report.valid.empty()) return true;
  const Metric& metric = Judged(report);
  if (best_.valid.empty() || metric.Beats(Judged(best_))) return true;
  // A metric such as accuracy can reach its ceiling long before the model is done.
  return metric.value == Judged(best_).value && report.valid[0].Beats(best_.valid[0]);
}

void BestPass::OnPassEnd(TrainState& state) {
  if (IsBeatenBy(state.report)) best_ = state.report;
  state.stop |= IsOutOfPatience(state.report.pass);
}

}  // namespace paddle_mini
