#pragma once

#include "cli/flags.h"

// Each prints its result on standard output, and returns the exit status.

namespace paddle_mini {

struct TestResult;

int InitVerb(const Arguments& arguments);
int TrainVerb(const Arguments& arguments);
int TestVerb(const Arguments& arguments);
int PredictVerb(const Arguments& arguments);
int RecommendVerb(const Arguments& arguments);
int SimilarVerb(const Arguments& arguments);
int ImportVerb(const Arguments& arguments);
int EmbedVerb(const Arguments& arguments);
int SearchVerb(const Arguments& arguments);
int ServeVerb(const Arguments& arguments);
int ExportVerb(const Arguments& arguments);
int CheckgradVerb(const Arguments& arguments);
int ProbeVerb(const Arguments& arguments);
int TimeVerb(const Arguments& arguments);
int ShowVerb(const Arguments& arguments);
int LayersVerb(const Arguments& arguments);
int FieldsVerb(const Arguments& arguments);

// What `test` does with --qrels.
int TestSearch(const Arguments& arguments);
// The names that --metrics lists, each once.
std::vector<std::string> AskedMetrics(const Arguments& arguments);
void PrintTestResult(const TestResult& result);
void WritePerQuery(const TestResult& result);

}  // namespace paddle_mini
