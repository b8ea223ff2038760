#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "paddle_mini/base/error.h"
#include "paddle_mini/base/type_names.h"
#include "paddle_mini/plugin_abi.h"

namespace paddle_mini {

// The known kinds of one thing, such as layers or readers, by their `type`. Entries are added
// as the program or a plugin loads, and only read afterwards.
template <class Spec>
class PM_PLUGIN_ABI Registry {
 public:
  static void Add(Spec spec) {
    std::string type = spec.type;
    // Throwing during static initialisation would abort with no message, so a clash is reported on
    // use.
    ++Entries().try_emplace(std::move(type), Entry{std::move(spec)}).first->second.times_added;
  }

  static std::vector<std::string> Types() {
    std::vector<std::string> types;
    for (const auto& [type, entry] : Entries()) types.push_back(type);
    return types;
  }

  // `complaint` starts the error for an unknown type, as in "net.pbtxt:3: unknown layer type".
  static const Spec& Find(std::string_view type, std::string_view complaint) {
    const auto found = Entries().find(std::string(type));
    if (found == Entries().end())
      Fail(complaint, " ", Quote(type), ". ", SuggestType(type, Types()),
           "\nIf a plugin adds it, build that against this release and load it first, as with "
           "--plugin=lib.so.");
    if (found->second.times_added > 1) {
      Fail("the type ", Quote(type),
           " is registered more than once. A plugin needs a name that no built-in type or other "
           "plugin has.");
    }
    return found->second.spec;
  }

 private:
  struct Entry {
    Spec spec;
    int times_added = 0;
  };

  static std::map<std::string, Entry>& Entries() {
    static std::map<std::string, Entry> entries;
    return entries;
  }
};

}  // namespace paddle_mini
