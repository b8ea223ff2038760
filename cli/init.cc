#include "model/init/init.h"

#include <unistd.h>

#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/init/opening.h"

namespace paddle_mini {

int InitVerb(const Arguments& arguments) {
  Config config = ApplyFlags(Config(), arguments);
  for (const std::string& field : ChangedFields(config.proto)) {
    const bool is_kept = field == "data_config" || field == "save_dir" || field == "threads";
    if (!is_kept || config.proto.data_config().feeds_size() > 0)
      Fail(
          "--set: init takes only fields of data_config, such as separator. Pass other settings to "
          "`train`.");
  }
  config.proto.mutable_data_config()->set_train_data(Required("data"));
  const VerbProgress progress(/*prints_meanwhile=*/false);
  Devices devices(config);
  const Source data = OpenForInit(config, devices.host());
  const std::string text = SuggestConfig(config, data, FLAGS_task, devices.host());
  PrintNotes(data.table.notes.Lines());
  std::cout << text;
  // When stdout is redirected, repeat the leading comments on stderr so that the user sees them.
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with("# ") || isatty(STDOUT_FILENO) != 0) break;
    std::cerr << line.substr(2) << '\n';
  }
  return 0;
}

}  // namespace paddle_mini
