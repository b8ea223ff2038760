#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/embeddings.h"
#include "model/legacy/legacy_weights.h"
#include "model/model_file.h"
#include "model/onnx/onnx_export.h"
#include "model/pretrained/text_encoder.h"

namespace paddle_mini {

namespace {

void ExportAsOnnx(const Arguments& arguments, CpuDevice& host) {
  if (IsGiven("layer") || IsGiven("save_dir"))
    Fail("--format=onnx takes --output and --output_layer, in place of --save_dir and --layer.");
  const std::vector<std::string> layers = arguments.All("output_layer");
  if (layers.size() + (IsGiven("side") ? 1 : 0) > 1)
    Fail("an ONNX file has one output. Give either --side or one --output_layer.");
  const std::string path = Required("output");
  const auto side = IsGiven("side") ? std::optional(SideNamed(FLAGS_side)) : std::nullopt;
  std::cerr << ExportOnnx(LoadModel(Required("model"), host), layers.empty() ? "" : layers[0], side,
                          path);
}

}  // namespace

int ExportVerb(const Arguments& arguments) {
  CpuDevice host;
  if (FLAGS_format == "onnx") {
    ExportAsOnnx(arguments, host);
    return 0;
  }
  for (const char* flag : {"output", "output_layer", "side"}) {
    if (IsGiven(flag)) Fail("--", flag, " is only for --format=onnx. Add that, or leave it out.");
  }
  if (FLAGS_format == "huggingface") {
    const auto model = std::make_shared<Model>(LoadModel(Required("model"), host));
    WriteHuggingFaceFolder(TextEncoderOf(model, FLAGS_layer), Required("save_dir"),
                           FLAGS_overwrite);
    return 0;
  }
  if (FLAGS_format != "word2vec" && FLAGS_format != "tsv" && FLAGS_format != "legacy")
    Fail("--format is ", Quote(FLAGS_format),
         ", but needs onnx, word2vec, tsv, huggingface or legacy.");
  if (FLAGS_format != "legacy" && !IsGiven("save_dir")) {
    ExportTable(LoadModel(Required("model"), host), FLAGS_layer,
                FLAGS_format == "tsv" ? VectorFormat::kTsv : VectorFormat::kWord2Vec, std::cout);
    return 0;
  }
  if (IsGiven("layer") || (IsGiven("format") && FLAGS_format != "legacy"))
    Fail(
        "--save_dir writes all the weights as a legacy pass folder, but an embedding table is "
        "printed to standard output. Leave out --save_dir, or --layer and --format.");
  const std::string folder = Required("save_dir");
  Model model = LoadModel(Required("model"), host);
  RestoreEveryBucket(model);
  PrintNotes(WritePassFolder(model, folder));
  return 0;
}

}  // namespace paddle_mini
