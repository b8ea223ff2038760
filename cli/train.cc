#include "trainer/run/train.h"

#include <csignal>
#include <iostream>

#include "cli/launcher.h"
#include "cli/setup.h"
#include "cli/verbs.h"

namespace paddle_mini {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

// While data loads there is nothing to save, so these signals end the program at once, as usual.
class SignalCatcher final : public Callback {
 public:
  void OnTrainBegin(TrainState& /*state*/) override {
    for (const int signal : {SIGINT, SIGTERM})
      std::signal(signal, [](int caught) { caught_signal = caught; });
  }

  void OnTrainEnd(TrainState& /*state*/) override {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  }
};

int TrainAsRank(const Arguments& arguments, Ranks& ranks) {
  const Config config = ConfigFromFlags(arguments);
  Devices devices(config, ranks.local);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then an error, as a full disk is.
  SignalCatcher catcher;
  try {
    const PassReport kept = Train(config, devices.main(), devices.host(),
                                  {.overwrite = FLAGS_overwrite,
                                   .log = &std::cerr,
                                   .terminal_columns = TerminalColumns(),
                                   .callbacks = {&catcher},
                                   .resume = FLAGS_resume,
                                   .interrupted = [] { return caught_signal != 0; },
                                   .ranks = &ranks});
    if (ranks.leads()) std::cout << kept.ToJson() << '\n';
    return 0;
  } catch (const Interrupted& stop) {
    if (ranks.leads()) std::cerr << stop.what() << '\n';
    return 128 + (caught_signal != 0 ? caught_signal : SIGTERM);
  }
}

}  // namespace

int TrainVerb(const Arguments& arguments) {
  return RunAmongRanks([&](Ranks& ranks) { return TrainAsRank(arguments, ranks); });
}

}  // namespace paddle_mini
