#pragma once

#include <ostream>

#include "model/model.h"

// Moving a table's rows in and out of a model, by the words or ids that they stand for.

namespace paddle_mini {

enum class VectorFormat { kWord2Vec, kTsv };

struct Embeddings {
  std::vector<std::string> names;
  int width;
  std::vector<float> values;  // A row for each name.
};

// `layer` names a layer or a parameter; it may be empty if the model has only one table. Rows that
// have no name, as hashed ones do, are left out, unless none has: then they are numbered.
Embeddings ReadEmbeddings(const Model& model, const std::string& layer);

void ExportTable(const Model& model, const std::string& layer, VectorFormat format,
                 std::ostream& out);

// Applies each parameter's initial_file. Returns notes for the user.
std::vector<std::string> ImportTables(Model& model);

// Gives each hash bucket that has no row one of zeros, for a format that cannot list the buckets.
// The feeds' idf is then of no more use.
void RestoreEveryBucket(Model& model);

}  // namespace paddle_mini
