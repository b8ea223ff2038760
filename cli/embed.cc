#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "model/search/embedder.h"

namespace paddle_mini {

int EmbedVerb(const Arguments& arguments) {
  const std::string data_path = Required("data");
  const Side side = SideNamed(FLAGS_side);
  PredictingModel opened(arguments, data_path);
  Embedder embedder(opened.model, side, opened.settings());
  const VerbProgress progress(/*prints_meanwhile=*/true);
  const Phase phase("embedding");
  embedder.Run(
      data_path, [&](const Table& piece, std::span<const int> rows, ConstMatrixView vectors) {
        const std::vector<const Column*> ids = IdColumnsOf(piece, arguments.All("id_column"));
        std::string text, room;
        for (int i = 0; i < vectors.rows; ++i) {
          for (const Column* column : ids) text += AsCell(SpellCell(*column, rows[i], room)) + '\t';
          for (int col = 0; col < vectors.cols; ++col) {
            Append(text, vectors(i, col));
            text += col + 1 < vectors.cols ? '\t' : '\n';
          }
        }
        std::cout << text << std::flush;
        RequireOutput();
      });
  PrintNotes(embedder.loop().notes().Lines());
  return 0;
}

}  // namespace paddle_mini
