#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace paddle_mini {

struct Tensor {
  std::string name;
  std::vector<int64_t> shape;
  std::vector<float> values = {};  // Row-major.
};

// The tensors of a folder's model.safetensors, or of the files that its index lists.
class Safetensors {
 public:
  explicit Safetensors(const std::string& folder);

  const std::string& path() const { return path_; }
  bool Has(const std::string& name) const { return entries_.contains(name); }
  // These fail unless the tensor is there, with that shape. 16-bit values are widened.
  void Require(const std::string& name, std::span<const int64_t> shape) const;
  std::vector<float> Read(const std::string& name, std::span<const int64_t> shape) const;

 private:
  struct Entry {
    std::string file;
    std::string type;
    std::vector<int64_t> shape;
    int64_t begin;  // In the file.
    int64_t end;
  };

  void AddFile(const std::string& file);

  std::string path_;
  std::map<std::string, Entry> entries_;
};

// In 32 bits.
void WriteSafetensors(std::span<const Tensor> tensors, const std::string& path);

// As in [384, 1536].
std::string ShapeText(std::span<const int64_t> shape);

}  // namespace paddle_mini
