#include "trainer/run/import.h"

#include <filesystem>

#include "model/model_file.h"
#include "trainer/run/run_folder.h"

namespace paddle_mini {

void ImportInto(const std::string& pretrained, const std::string& save_dir,
                const ImportSettings& settings, bool overwrite) {
  Config place{.source = SourceMap("--save_dir")};
  place.proto.set_save_dir(save_dir);
  const RunFolder folder(place, /*writes=*/true);
  if (!overwrite && (Exists(folder.model()) || Exists(folder.checkpoint())))
    Fail(save_dir,
         ": a model is here already. Give --overwrite to replace it, or another --save_dir.");
  CpuDevice host;
  SaveModel(ImportPretrained(pretrained, settings, host), folder.model());
  // These were of the model that is now gone.
  std::error_code ignored;
  for (const std::string& file : {folder.checkpoint(), folder.staged_model(), folder.metrics()})
    std::filesystem::remove(file, ignored);
}

}  // namespace paddle_mini
