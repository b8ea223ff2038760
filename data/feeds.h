#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/data_files.h"
#include "data/dataset.h"
#include "data/vocabulary.h"
#include "paddle_mini/config.h"
#include "paddle_mini/network.h"
#include "proto/model_file.pb.h"

// From a file to a network's input: read it into a Table, fit feeds on the training data's, and
// encode any table with them.

namespace paddle_mini {

class Stream;

using FittedFeeds = std::vector<FittedFeed>;

// Finds the mistakes in the data section that need no data to find.
void CheckDataConfig(const Config& config, const Graph& graph);

// Whether the training data has to be held in memory, however large it is.
bool NeedsWholeData(const Config& config, const Graph& graph);

// One for each data layer, in order. With a `stream`, `table` is only its first piece.
FittedFeeds FitFeeds(const Config& config, const Graph& graph, const Table& table,
                     Stream* stream = nullptr);

std::vector<Vocabulary> VocabulariesOf(const FittedFeeds& feeds);

std::map<std::string, Shape> ShapesOf(const FittedFeeds& feeds);

// Reads only the data layers that `targets` are computed from. A caller that encodes often can keep
// each feed's classes as a Vocabulary, and pass them.
Dataset Encode(const Network& network, const FittedFeeds& feeds, Table table,
               const std::vector<int>& targets, std::span<const Vocabulary> vocabularies = {});

}  // namespace paddle_mini
