#include "paddle_mini/base/files.h"

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <system_error>

#include "paddle_mini/base/error.h"

namespace paddle_mini {

std::string ReadSmallFile(const std::string& path, const std::string& what) {
  constexpr size_t kMostMebibytes = 256;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string contents;
  char block[1 << 14];
  for (size_t count = 0; file && (count = std::fread(block, 1, sizeof block, file.get())) > 0;) {
    contents.append(block, count);
    if (contents.size() > kMostMebibytes << 20) {
      Fail(path, ": a ", what, " may hold up to ", kMostMebibytes, " MiB. Is this the right file?");
    }
  }
  if (!file || std::ferror(file.get())) {
    Fail(path, ": cannot read the ", what, ": ", LastSystemError(), ". Check the path.");
  }
  return std::string(WithoutByteOrderMark(contents));
}

void WriteTextFile(const std::string& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush())
    Fail(path, ": cannot write it: ", LastSystemError(), ". Check the folder and the disk.");
}

std::string LastSystemError() { return std::generic_category().message(errno); }

}  // namespace paddle_mini
