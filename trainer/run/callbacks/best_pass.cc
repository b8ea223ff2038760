#include "trainer/run/callbacks/best_pass.h"

namespace paddle_mini {

const Metric& BestPass::Judged(const PassReport& report) const {
  const std::string& name = config_.proto.early_stopping().metric();
  // Clicks favour the order that was shown, which only the cost allows for.
  if (name.empty() && !config_.proto.data_config().position_column().empty())
    return report.valid[0];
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
  if (best_.valid.empty() || best_.pass < config_.proto.early_stopping().min_passes()) return true;
  // The pass to beat may be from before a resume, and may have had other metrics.
  const Metric& before = Judged(best_);
  const auto same = std::ranges::find(report.valid, before.name, &Metric::name);
  const Metric& metric = same == report.valid.end() ? Judged(report) : *same;
  if (metric.Beats(before)) return true;
  // While the positions' biases outweigh the scores, a ranking cost does not see those improve.
  if (metric.name == "cost" && !config_.proto.data_config().position_column().empty())
    return metric.value == before.value;
  // A metric such as accuracy can reach its ceiling long before the model is done.
  return metric.value == before.value && report.valid[0].Beats(best_.valid[0]);
}

void BestPass::OnPassEnd(TrainState& state) {
  if (IsBeatenBy(state.report)) best_ = state.report;
  state.stop |= IsOutOfPatience(state.report.pass);
}

}  // namespace paddle_mini
