#pragma once

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "paddle_mini/distributed/ranks.h"

namespace paddle_mini {

// Turns values into bytes and back, between ranks of one program. A class takes part by having
// Transfer(wire) call wire(field, field, ...), which serves both directions.
class Wire {
 public:
  template <class T>
  static std::string Pack(T& value) {
    Wire wire;
    wire(value);
    return std::move(wire.written_);
  }

  template <class T>
  static T Unpack(std::string_view bytes) {
    Wire wire;
    wire.unread_ = bytes.data();
    T value{};
    wire(value);
    return value;
  }

  template <class... T>
  void operator()(T&... values) {
    (Carry(values), ...);
  }

 private:
  template <class T>
  void Carry(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      CarryBytes(&value, sizeof value);
    } else if constexpr (requires { value.Transfer(*this); }) {
      value.Transfer(*this);
    } else {
      size_t size = value.size();
      Carry(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        if (size > 0) CarryBytes(value.data(), size * sizeof value[0]);
      } else {
        for (auto& item : value) Carry(item);
      }
    }
  }

  void CarryBytes(void* data, size_t bytes) {
    if (unread_ == nullptr) {
      written_.append(static_cast<char*>(data), bytes);
      return;
    }
    std::memcpy(data, unread_, bytes);
    unread_ += bytes;
  }

  std::string written_;
  const char* unread_ = nullptr;
};

// Each rank's value, in order.
template <class T>
std::vector<T> GatherValues(Ranks& ranks, T own) {
  std::vector<T> all;
  const std::string packed = Wire::Pack(own);
  own = T();
  for (const std::string_view part : ranks.Gather(packed)) all.push_back(Wire::Unpack<T>(part));
  return all;
}

// The same, merged into the first.
template <class T>
T MergeValues(Ranks& ranks, T own) {
  if (ranks.all.count == 1) return own;
  std::vector<T> all = GatherValues(ranks, std::move(own));
  for (size_t i = 1; i < all.size(); ++i) all[0].Merge(std::move(all[i]));
  return std::move(all[0]);
}

}  // namespace paddle_mini
