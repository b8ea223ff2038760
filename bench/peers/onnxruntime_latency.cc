// Times ONNX Runtime's C++ API as latency_bench times ours. latency.py builds and runs it, because
// CMake's build has no ONNX Runtime.

#include <onnxruntime_cxx_api.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

// usage: onnxruntime_latency MODEL ROWS_FILE WIDTH CALLS. It prints the mean seconds of a call.
int main(int argc, char** argv) {
  if (argc != 5) return 1;
  const int width = std::stoi(argv[3]), calls = std::stoi(argv[4]);
  std::ifstream file(argv[2], std::ios::binary);
  std::vector<std::vector<float>> rows;
  for (std::vector<float> row(width);
       file.read(reinterpret_cast<char*>(row.data()), width * sizeof(float));)
    rows.push_back(row);

  const Ort::Env env;
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session session(env, argv[1], options);
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const int64_t input_shape[] = {1, width}, output_shape[] = {1, 1};
  std::vector<Ort::Value> inputs;
  for (std::vector<float>& row : rows)
    inputs.push_back(Ort::Value::CreateTensor(memory, row.data(), width, input_shape, 2));
  float score = 0;
  Ort::Value output = Ort::Value::CreateTensor(memory, &score, 1, output_shape, 2);
  const char *input_name = "features", *output_name = "output";
  const Ort::RunOptions run;
  std::chrono::duration<double> seconds{};
  for (int round = 0; round < 2; ++round) {  // The first warms up.
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call)
      session.Run(run, &input_name, &inputs[call % inputs.size()], 1, &output_name, &output, 1);
    seconds = std::chrono::steady_clock::now() - start;
  }
  std::cout << seconds.count() / calls << '\n';
}
