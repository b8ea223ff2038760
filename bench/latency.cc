// Times pm_scores on one row at a time. latency.py runs it.

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "paddle_mini/base/stopwatch.h"
#include "paddle_mini/c_api.h"

// usage: latency_bench MODEL ROWS_FILE WIDTH CALLS. It prints the mean seconds of a call.
int main(int argc, char** argv) {
  if (argc != 5) return 1;
  const int width = std::stoi(argv[3]), calls = std::stoi(argv[4]);
  std::ifstream file(argv[2], std::ios::binary);
  std::vector<std::vector<float>> rows;
  for (std::vector<float> row(width);
       file.read(reinterpret_cast<char*>(row.data()), width * sizeof(float));)
    rows.push_back(row);

  PmPredictor* predictor = pm_open(argv[1], nullptr);
  double seconds = 0;
  for (int round = 0; round < 2; ++round) {  // The first warms up.
    const paddle_mini::Stopwatch watch;
    for (int call = 0; call < calls; ++call) {
      const PmInput input{.rows = 1, .values = rows[call % rows.size()].data(), .width = width};
      if (float score = 0; pm_scores(predictor, &input, 1, &score, 1) == 1) continue;
      std::cerr << pm_last_error() << '\n';
      return 1;
    }
    seconds = watch.seconds();
  }
  pm_close(predictor);
  std::cout << seconds / calls << '\n';
}
