#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/prediction_loop.h"

namespace paddle_mini {
namespace {

// A line for each row that has answers.
std::string LinesOf(const Prediction& prediction, const Answers& answers, const Column* ids) {
  std::string text, room;
  for (size_t i = 0, line_start = 0; i < answers.rows.size(); ++i) {
    if (i == 0 || answers.rows[i] != answers.rows[i - 1]) {
      if (ids) text += AsCell(SpellCell(*ids, answers.rows[i], room)) + '\t';
      line_start = text.size();
    }
    for (size_t at = i * answers.width; at < (i + 1) * answers.width; ++at) {
      if (!answers.classes.empty() && answers.classes[at] != Decoder::kNoLabel)
        text += AsCell(prediction.ClassName(answers.classes[at])) + '\t';
      if (answers.scores.empty()) continue;
      Append(text, answers.scores[at]);
      text += '\t';
    }
    if (i + 1 < answers.rows.size() && answers.rows[i + 1] == answers.rows[i]) continue;
    if (text.size() > line_start) text.pop_back();
    text += '\n';
  }
  return text;
}

}  // namespace

int PredictVerb(const Arguments& arguments) {
  const std::string data_path = Required("data");
  if (IsGiven("top_k") && FLAGS_top_k < 1)
    Fail("--top_k is ", FLAGS_top_k, ", but needs to be 1 or more.");
  CpuDevice alone;
  OpenedModel opened(arguments, data_path);
  Model& model = opened.model;
  const bool is_on_host = model.network.device().is_host();
  if (is_on_host) model.network = Network(model.network.graph(), ShapesOf(model.feeds), alone);
  const CpuDevice& team = is_on_host ? opened.devices.host() : alone;
  const int node = PredictionNode(model.config, model.network.graph(), FLAGS_output_layer);
  PredictionLoop loop(model, node, PreprocessorOf(model, TargetsFor(model.network, node)),
                      {alone, team});
  const Question::Kind kind = FLAGS_top_k > 0                          ? Question::Kind::kTop
                              : loop.prediction().labels_per_row() > 0 ? Question::Kind::kLabels
                                                                       : Question::Kind::kScores;

  const auto print = [&](const Table& piece, std::span<const Answers> parts) {
    const Column* ids = FLAGS_id_column.empty()
                            ? nullptr
                            : &piece.columns[piece.Find(FLAGS_id_column, "--id_column")];
    if (ids && IsMatrix(*ids))
      piece.Text(FLAGS_id_column, "--id_column");  // It says why that cannot be.
    std::vector<std::string> texts(parts.size());
    ForEachPart(team, static_cast<int>(parts.size()), [&](int part, int /*worker*/) {
      texts[part] = LinesOf(loop.prediction(), parts[part], ids);
    });
    for (const std::string& text : texts) std::cout << text;
  };
  // A pipe may never end, and a guess about its first rows should not wait for that.
  std::vector<std::string> printed;
  int pieces = 0;
  loop.Run(data_path, {kind, FLAGS_top_k}, print, [&](const Notes& notes) {
    if (pieces++ == 1) PrintNotes(printed = notes.Lines());
    return !std::cout.flush().fail();
  });
  std::vector<std::string> rest = loop.notes().Lines();
  std::erase_if(rest,
                [&](const std::string& note) { return std::ranges::count(printed, note) > 0; });
  PrintNotes(rest);
  return 0;
}

}  // namespace paddle_mini
