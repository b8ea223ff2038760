#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/embeddings.h"
#include "model/legacy/legacy_weights.h"
#include "model/model_file.h"
#include "model/pretrained/text_encoder.h"

namespace paddle_mini {

int ExportVerb(const Arguments& /*arguments*/) {
  CpuDevice host;
  if (FLAGS_format == "huggingface") {
    const auto model = std::make_shared<Model>(LoadModel(Required("model"), host));
    WriteHuggingFaceFolder(TextEncoderOf(model, FLAGS_layer), Required("save_dir"),
                           FLAGS_overwrite);
    return 0;
  }
  if (FLAGS_format != "word2vec" && FLAGS_format != "tsv" && FLAGS_format != "legacy")
    Fail("--format is ", Quote(FLAGS_format), ", but needs word2vec, tsv, huggingface or legacy.");
  if (FLAGS_format != "legacy" && !IsGiven("save_dir")) {
    ExportTable(LoadModel(Required("model"), host), FLAGS_layer,
                FLAGS_format == "tsv" ? VectorFormat::kTsv : VectorFormat::kWord2Vec, std::cout);
    return 0;
  }
  if (IsGiven("layer") || (IsGiven("format") && FLAGS_format != "legacy"))
    Fail(
        "--save_dir gets a pass folder with all the weights, and a table goes to standard output. "
        "Leave out --save_dir, or --layer and --format.");
  const std::string folder = Required("save_dir");
  Model model = LoadModel(Required("model"), host);
  RestoreEveryBucket(model);
  PrintNotes(WritePassFolder(model, folder));
  return 0;
}

}  // namespace paddle_mini
