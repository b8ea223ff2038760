#include <map>
#include <sstream>

#include "api/request.h"
#include "model/init/init.h"
#include "model/pretrained/pretrained.h"
#include "paddle_mini/base/stopwatch.h"
#include "python/inputs.h"
#include "trainer/run/train.h"
#include "trainer/run/training_checks.h"
#include "trainer/run/trial.h"

namespace paddle_mini {
namespace {

// Everything that a run asks of Python. The run does not hold the GIL, so each step takes it.
// An exception is kept until the run has saved its checkpoint.
class Bridge final : public Callback, public std::stringbuf {
 public:
  // `hooks` has a function for each of Callback's methods that some callback defines.
  Bridge(const nb::dict& hooks, nb::handle write) : write_(write) {
    for (const auto [name, hook] : hooks) hooks_[nb::cast<std::string>(name)] = hook;
  }

  void OnTrainBegin(TrainState& state) override { Call("on_train_begin", state); }
  void OnPassBegin(TrainState& state) override { Call("on_pass_begin", state); }
  void OnBatchEnd(TrainState& state) override { Call("on_batch_end", state); }
  void OnPassEnd(TrainState& state) override { Call("on_pass_end", state); }
  void OnTrainEnd(TrainState& state) override { Call("on_train_end", state); }

  bool ShouldStop() {
    constexpr double kSecondsBetweenChecks = 0.1;  // Taking the GIL can mean a wait of 5 ms.
    if (since_check_.seconds() >= kSecondsBetweenChecks) {
      InPython([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
      since_check_ = {};
    }
    return raised_ != nullptr;
  }

  void Rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  template <class Step>
  void InPython(const Step& step) {
    if (raised_) return;
    const nb::gil_scoped_acquire held;
    try {
      step();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
    }
  }

  void Call(std::string_view name, TrainState& state) {
    const auto hook = hooks_.find(name);
    if (hook == hooks_.end()) return;
    const double cost = state.samples_done > 0 ? state.running_cost() : NAN;
    InPython([&] {
      const bool ended = !state.report.train.empty();
      state.stop |= nb::cast<bool>(hook->second(
          state.report.pass, state.num_passes, state.batch, state.num_batches, state.learning_rate,
          ended ? state.report.train[0].value : cost, Text(ended ? state.report.ToJson() : "{}")));
    });
  }

  int sync() override {
    InPython([&] { write_(Text(view())); });
    str("");
    return 0;
  }

  std::map<std::string, nb::handle, std::less<>> hooks_;
  nb::handle write_;
  Stopwatch since_check_;
  std::exception_ptr raised_;
};

Config MakeConfig(const std::string& source, bool is_text) {
  return is_text ? ParseConfig(source) : ReadConfig(source);
}

// A libsvm file with no feature 0 is taken to count from 1, but a matrix never does.
void CountFromZero(Config& config, const Table& table) {
  const auto is_sparse = [](const Column& column) { return std::holds_alternative<Rows>(column); };
  if (std::ranges::none_of(table.columns, is_sparse)) return;
  CheckTrainingConfig(config);
  Source rows{table};
  const Blueprint blueprint = DrawBlueprint(config, rows, nullptr, CallerOnly());
  for (const FeedChoice& choice : blueprint.reading.feeds) {
    const FeedConfig& feed = choice.config;
    const std::optional<int> column =
        feed.column().empty() ? std::nullopt : table.IndexOf(feed.column(0));
    if (column && is_sparse(table.columns[*column]))
      Override(config, Cat("feeds.", feed.layer(), ".first_index=0"), table.path);
  }
}

// `arrays` holds columns, by the name that the config has in place of a file's.
nb::tuple TrainFromPython(Config config, const nb::dict& arrays, const nb::dict& hooks,
                          nb::handle write, bool overwrite, bool resume) {
  ApplyPretrained(config);
  std::map<std::string, Table> tables;
  for (const auto [key, columns] : arrays) {
    const auto name = nb::cast<std::string>(key);
    tables.emplace(name, TableOf(name, nb::cast<nb::list>(columns), config));
  }
  const auto read = [&](const std::string& name) -> std::optional<Table> {
    const auto found = tables.find(name);
    if (found == tables.end()) return std::nullopt;
    // Training data is asked for once, so it need not be copied.
    return name == config.proto.data_config().train_data() ? std::exchange(found->second, {})
                                                           : found->second;
  };
  Bridge bridge(hooks, write);
  std::ostream log(&bridge);
  PassReport kept;
  std::vector<std::string> warnings;
  try {
    const nb::gil_scoped_release released;
    if (const std::string path = config.proto.data_config().train_data(); tables.contains(path))
      CountFromZero(config, tables.at(path));
    Devices devices(config);
    kept = Train(config, devices.main(), devices.host(),
                 {.overwrite = overwrite,
                  .log = &(log << std::unitbuf),
                  .callbacks = {&bridge},
                  .resume = resume,
                  .interrupted = [&] { return bridge.ShouldStop(); },
                  .read = read,
                  .warn = [&](const std::string& warning) { warnings.push_back(warning); }});
  } catch (const Interrupted&) {
    // The bridge holds the Python exception.
  }
  bridge.Rethrow();
  return nb::make_tuple(Text(kept.ToJson()), Texts(warnings));
}

nb::str SuggestFromPython(const Config& config, const nb::list& columns, const std::string& task) {
  const Source source{TableOf("<train_data>", columns, config)};
  std::string text;
  {
    const nb::gil_scoped_release released;
    Devices devices(config);
    text = SuggestConfig(config, source, task, devices.host());
  }
  return Text(text);
}

nb::list CheckFromPython(Config config, nb::handle write) {
  ApplyPretrained(config);
  std::ostringstream log;
  GradientReport report;
  {
    const nb::gil_scoped_release released;
    report = CheckGradients(config, log);
  }
  write(Text(log.view()));
  nb::list items;
  for (const GradientReport::Item& item : report.items) {
    items.append(
        nb::make_tuple(Text(item.name), item.checked, item.worst_error, Text(item.problem)));
  }
  return items;
}

}  // namespace

Table TableOf(const std::string& name, const nb::list& columns, const Config& config) {
  Request request(name);
  AddColumns(columns, request);
  Table table = std::move(request.Finish());
  if (table.num_rows == 0) Fail(name, ": it has no rows.");
  if (std::ranges::count(table.names, kQueryColumn) > 0) GroupRows(kQueryColumn, table);
  table.user_named = ReaderOf(config).is_table;
  return table;
}

void BindTraining(nb::module_& module) {
  nb::class_<Config>(module, "Config")
      .def_static("read", MakeConfig)
      .def("set", [](Config& config, const std::string& field,
                     const std::string& value) { Override(config, Cat(field, "=", value), field); })
      .def("format", [](const Config& config) { return config.proto.data_config().format(); })
      .def("reads_tables", [](const Config& config) { return ReaderOf(config).is_table; });
  module.def("suggest_config", SuggestFromPython);
  module.def("train", TrainFromPython);
  module.def("check_gradients", CheckFromPython);
}

}  // namespace paddle_mini
