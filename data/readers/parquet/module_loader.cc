#include "data/readers/parquet/module_loader.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <vector>

#include "paddle_mini/base/error.h"

namespace paddle_mini {
namespace {

// Beside the library, or beside a program that has this code linked in.
std::filesystem::path ParquetModulePath() {
  Dl_info symbol{};
  link_map* binary = nullptr;
  dladdr1(reinterpret_cast<void*>(&ParquetModulePath), &symbol, reinterpret_cast<void**>(&binary),
          RTLD_DL_LINKMAP);
  const bool is_library = binary != nullptr && binary->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(is_library ? binary->l_name : "/proc/self/exe", ignored)
      .replace_filename("libpaddle_mini_parquet.so");
}

// Arrow's jemalloc, which we do not use, starts a thread as it loads unless the environment forbids
// it. setenv could free the list under a host's other threads, so this swaps in a lasting copy.
void* LoadWithoutThreads(const char* path) {
  static char setting[] = "JE_ARROW_MALLOC_CONF=background_thread:false";
  static auto& copies = *new std::deque<std::vector<char*>>;
  char** const original = environ;
  std::vector<char*>& copy = copies.emplace_back();
  for (char** entry = original; entry != nullptr && *entry != nullptr; ++entry)
    copy.push_back(*entry);
  copy.insert(copy.end(), {setting, nullptr});
  environ = copy.data();
  // Its symbols stay local, so that Python may hold another release of Arrow.
  void* module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (environ == copy.data()) environ = original;
  return module;
}

// Another release whose symbols are global would stand in for parts of ours, and crash.
void RequireNoRivalArrow(const char* data_path) {
  Dl_info symbol{};
  if (dladdr(dlsym(RTLD_DEFAULT, "_ZN5arrow12GetBuildInfoEv"), &symbol) == 0) return;
  std::error_code ignored;
  const std::string file = std::filesystem::canonical(symbol.dli_fname, ignored).filename();
  if (file.starts_with(PM_ARROW_LIBRARY)) return;
  Fail(data_path, ": reading Parquet needs release " PM_ARROW_RELEASE " of Apache Arrow, but ",
       symbol.dli_fname, " has given the whole process another. Use that release there too, or ",
       "load it without RTLD_GLOBAL.");
}

void* LoadParquetEntry(const char* data_path) {
  if (!HasParquetModule()) {
    Fail(data_path, ": this build cannot read Parquet, as it was made without Apache Arrow. Build ",
         "again by ./dev build or pip install '.[parquet]', which fetch Arrow, or with "
         "conda-forge's "
         "libparquet; see docs/tables.md. Or save the data as csv or JSON Lines.");
  }
  RequireNoRivalArrow(data_path);
  void* module = LoadWithoutThreads(ParquetModulePath().c_str());
  void* entry = module ? dlsym(module, "PaddleMiniOpenParquet") : nullptr;
  if (entry == nullptr) {
    Fail(data_path, ": reading Parquet needs release " PM_ARROW_RELEASE " of Apache Arrow, which ",
         "cannot be loaded: ", dlerror(), ". If pip installed paddle_mini, run pip install ",
         "'pyarrow==" PM_ARROW_RELEASE
         ".*' in the same environment, or pass the data as a "
         "DataFrame. Otherwise build and install again; see docs/tables.md.");
  }
  return entry;
}

}  // namespace

bool HasParquetModule() {
  std::error_code ignored;
  return PM_ARROW_RELEASE[0] != '\0' && std::filesystem::exists(ParquetModulePath(), ignored);
}

void OpenParquetStream(PaddleMiniParquetCall& call, ArrowArrayStream& out) {
  static void* const kEntry = LoadParquetEntry(call.path);
  reinterpret_cast<decltype(&PaddleMiniOpenParquet)>(kEntry)(&call, &out);
}

}  // namespace paddle_mini
