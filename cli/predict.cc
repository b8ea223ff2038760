#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/prediction_loop.h"

namespace paddle_mini {
namespace {

// Adds the cells of the answers for `row`, which are at `next` if there are any, each with a tab.
void AddCells(const Prediction& prediction, const Answers& answers, int row, size_t& next,
              std::string& text) {
  for (; next < answers.rows.size() && answers.rows[next] == row; ++next) {
    for (size_t at = next * answers.width; at < (next + 1) * answers.width; ++at) {
      if (!answers.classes.empty() && answers.classes[at] != Decoder::kNoLabel)
        text += AsCell(prediction.ClassName(answers.classes[at])) + '\t';
      if (answers.scores.empty()) continue;
      Append(text, answers.scores[at]);
      text += '\t';
    }
  }
}

// Queries that a .query file makes have no ids, so each goes by the line that it starts on.
Column FirstLinesOfQueries(const Table& piece) {
  TextColumn lines;
  std::string line;
  for (int row = 0; row < piece.num_rows; ++row) {
    if (row == 0 || piece.queries[row] != piece.queries[row - 1]) line = piece.PlaceOf(row);
    lines.Add(line);
  }
  return lines;
}

// A line for each row that has answers, with those of each output in turn.
std::string LinesOf(const PredictionLoop& loop, std::span<const Answers> outputs,
                    std::span<const Column* const> ids) {
  constexpr int kNoRow = std::numeric_limits<int>::max();
  std::string text, room;
  for (std::vector<size_t> next(outputs.size());;) {
    int row = kNoRow;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (next[i] < outputs[i].rows.size()) row = std::min(row, outputs[i].rows[next[i]]);
    }
    if (row == kNoRow) return text;
    for (const Column* column : ids) text += AsCell(SpellCell(*column, row, room)) + '\t';
    const size_t start = text.size();
    for (size_t i = 0; i < outputs.size(); ++i)
      AddCells(loop.prediction(static_cast<int>(i)), outputs[i], row, next[i], text);
    if (text.size() > start) text.pop_back();
    text += '\n';
  }
}

}  // namespace

int PredictVerb(const Arguments& arguments) {
  const std::string data_path = Required("data");
  const int top_k = TopKOr(0);
  PredictingModel opened(arguments, data_path);
  const Model& model = opened.model;
  const CpuDevice& team = opened.settings().team;
  const std::vector<int> nodes =
      PredictionNodes(model.config, model.network.graph(), arguments.All("output_layer"));
  std::vector<int> targets;
  for (const int node : nodes)
    std::ranges::copy(TargetsFor(model.network, node), std::back_inserter(targets));
  PredictionLoop loop(model, nodes, PreprocessorOf(model, targets), opened.settings());
  const Question::Kind kind = top_k > 0 ? Question::Kind::kTop : Question::Kind::kOwn;

  const std::vector<std::string> id_names = arguments.All("id_column");
  const auto print = [&](const Table& piece, std::span<const Answers> parts) {
    std::vector<const Column*> ids;
    std::optional<Column> first_lines;
    for (const std::string& name : id_names) {
      const bool lacks_ids = name == kQueryColumn && !piece.IndexOf(name) && !piece.queries.empty();
      if (lacks_ids && !first_lines) first_lines = FirstLinesOfQueries(piece);
      ids.push_back(lacks_ids ? &*first_lines : IdColumnsOf(piece, {&name, 1})[0]);
    }
    std::vector<std::string> texts(parts.size() / nodes.size());
    ForEachPart(team, static_cast<int>(texts.size()), [&](int part, int /*worker*/) {
      texts[part] = LinesOf(loop, parts.subspan(part * nodes.size(), nodes.size()), ids);
    });
    for (const std::string& text : texts) std::cout << text;
    RequireOutput();
  };
  const VerbProgress progress(/*prints_meanwhile=*/true);
  const Phase phase("predicting");
  // A pipe may never end, and a guess about its first rows should not wait for that.
  std::vector<std::string> printed;
  int pieces = 0;
  loop.Run(data_path, {kind, top_k}, print, [&](const Notes& notes) {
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
