#include "trainer/run/run_state.h"

#include <google/protobuf/util/message_differencer.h>

#include "model/model_file.h"

namespace paddle_mini {
namespace {

using StoredMetrics = google::protobuf::RepeatedPtrField<StoredMetric>;

[[noreturn]] void Changed(const std::string& what) {
  throw ChangedRun(Cat(what,
                       " Undo the change to resume, or start again with --overwrite, or give the "
                       "checkpoint to --init_model_path, with another --save_dir."));
}

StoredMetrics Store(const Metrics& metrics) {
  StoredMetrics all;
  for (const Metric& metric : metrics) {
    StoredMetric& stored = *all.Add();
    stored.set_name(metric.name);
    stored.set_value(metric.value);
    stored.set_better(static_cast<StoredMetric::Better>(metric.better));
  }
  return all;
}

Metrics MetricsOf(const StoredMetrics& all) {
  Metrics metrics;
  for (const StoredMetric& stored : all)
    metrics.push_back(
        {stored.name(), stored.value(), static_cast<Metric::Better>(stored.better())});
  return metrics;
}

// A resumed run has no more need of its starting weights, but may not name others.
TrainerConfig SettingsOf(const Config& config, const RunState& run) {
  TrainerConfig settings = WithoutPathsOrRunSettings(config.proto);
  const std::string& start = config.proto.init_model_path();
  settings.set_init_model_path(start.empty() ? run.settings().init_model_path() : start);
  if (config.proto.has_pretrained()) settings.set_pretrained(config.proto.pretrained());
  return settings;
}

}  // namespace

StoredReport Store(const PassReport& report) {
  StoredReport stored;
  stored.set_pass(report.pass);
  stored.set_train_seconds(report.train_seconds);
  stored.set_refit(report.refit);
  *stored.mutable_train() = Store(report.train);
  *stored.mutable_valid() = Store(report.valid);
  *stored.mutable_test() = Store(report.test);
  return stored;
}

PassReport ReportOf(const StoredReport& stored) {
  return {stored.pass(),
          stored.train_seconds(),
          stored.refit(),
          MetricsOf(stored.train()),
          MetricsOf(stored.valid()),
          MetricsOf(stored.test())};
}

bool HasSettings(const RunState& run, const Config& config) {
  return google::protobuf::util::MessageDifferencer::Equals(run.settings(),
                                                            SettingsOf(config, run));
}

void RecordSettings(const Config& config, RunState& run) {
  const TrainerConfig settings = SettingsOf(config, run);
  if (!run.has_settings()) *run.mutable_settings() = settings;
  std::string changes;
  {
    google::protobuf::util::MessageDifferencer differencer;  // It finishes writing as it goes.
    differencer.ReportDifferencesToString(&changes);
    if (differencer.Compare(run.settings(), settings)) return;
  }
  // Each line reads like "modified: opt_config.batch_size: 32 -> 64".
  const std::string_view first = Split(changes, '\n')[0];
  Changed(Cat(config.source.At(std::string(Trim(Split(first, ':')[1]))),
              "the config has changed since the checkpoint in ", Quote(config.proto.save_dir()),
              " was saved (", first.substr(0, 200), ")."));
}

void RecordData(const std::string& field, const std::string& path, uint64_t hash, RunState& run) {
  if (run.mutable_data()->insert({field, hash}).first->second == hash) return;
  Changed(path.empty()
              ? Cat("the run that is being resumed had ", field, ", but this one has none.")
              : Cat(path, ": this is not the ", field,
                    " of the run that is being resumed, or it has changed since."));
}

}  // namespace paddle_mini
