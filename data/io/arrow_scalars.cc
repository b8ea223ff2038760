#include "data/io/arrow_scalars.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "data/io/cell_text.h"
#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

// What a NumberColumn's pointers lead to.
struct ArrowMemory {
  std::vector<std::shared_ptr<const void>> values;
  std::vector<uint8_t> present;
};

// Attaches the validity bitmap. `values` keeps `data` alive.
template <class T>
NumberColumn NumbersAt(const T* data, std::vector<std::shared_ptr<const void>> values,
                       ArrowChunks chunks) {
  using enum NumberColumn::Storage;
  const auto memory = std::make_shared<ArrowMemory>(ArrowMemory{std::move(values)});
  NumberColumn numbers{.data = data,
                       .storage = std::is_same_v<T, double>    ? kDouble
                                  : std::is_same_v<T, float>   ? kFloat
                                  : std::is_same_v<T, int64_t> ? kInt64
                                  : std::is_same_v<T, int32_t> ? kInt32
                                                               : kByte,
                       .count = static_cast<int>(CountRows(chunks)),
                       .owner = memory};
  if (std::ranges::none_of(chunks, &ArrowChunk::MayHaveNulls)) return numbers;
  if (chunks.size() == 1 && chunks[0].null_parents.empty() &&
      memory->values[0] == chunks[0].owner) {
    numbers.present = chunks[0].validity();
    numbers.first_bit = chunks[0].first;
    return numbers;
  }
  memory->present.resize(numbers.count / 8 + 1);
  int64_t bit = 0;
  ForEachCell(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    memory->present[bit >> 3] |= (chunk.IsNull(row) ? 0 : 1) << (bit & 7);
    ++bit;
  });
  numbers.present = memory->present.data();
  return numbers;
}

template <class T>
NumberColumn ConvertCells(ArrowChunks chunks, const auto& value_at) {
  const std::shared_ptr<T[]> values(new T[CountRows(chunks)]);
  T* next = values.get();
  ForEachCell(chunks,
              [&](const ArrowChunk& chunk, int64_t row) { *next++ = value_at(chunk, row); });
  return NumbersAt(values.get(), {values}, chunks);
}

template <class From, class To>
NumberColumn ConvertValues(ArrowChunks chunks) {
  return ConvertCells<To>(chunks, [](const ArrowChunk& chunk, int64_t row) {
    return static_cast<To>(chunk.At<From>(row));
  });
}

// Batches that were sliced from one array still lie end to end, and need no copy either.
template <class T>
NumberColumn BorrowValues(ArrowChunks chunks) {
  const auto start = [](const ArrowChunk& chunk) {
    return chunk.Bytes(1) + chunk.first * sizeof(T);
  };
  const auto are_apart = [&](const ArrowChunk& a, const ArrowChunk& b) {
    return a.Bytes(1) != b.Bytes(1) || a.first + a.count != b.first;
  };
  if (chunks.empty() || reinterpret_cast<uintptr_t>(start(chunks[0])) % alignof(T) != 0 ||
      std::ranges::adjacent_find(chunks, are_apart) != chunks.end())
    return ConvertValues<T, T>(chunks);
  std::vector<std::shared_ptr<const void>> owners;
  for (const ArrowChunk& chunk : chunks) owners.push_back(chunk.owner);
  return NumbersAt(reinterpret_cast<const T*>(start(chunks[0])), std::move(owners), chunks);
}

TextColumn SpellCells(ArrowChunks chunks, const auto& text_at) {
  TextColumn text;
  ForEachCell(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    chunk.IsNull(row) ? text.Add("") : text.Add(text_at(chunk, row));
  });
  return text;
}

bool WouldRound(const NumberColumn& numbers) {
  for (int row = 0; row < numbers.count; ++row) {
    if (std::abs(numbers(row)) >= kExactWholeNumbers) return true;
  }
  return false;
}

Column ImportUint64(ArrowChunks chunks) {
  NumberColumn numbers = ConvertValues<uint64_t, double>(chunks);
  if (!WouldRound(numbers)) return numbers;
  return SpellCells(
      chunks, [](const ArrowChunk& chunk, int64_t row) { return Cat(chunk.At<uint64_t>(row)); });
}

float HalfAt(const ArrowChunk& chunk, int64_t row) {
  const auto bits = chunk.At<uint16_t>(row);
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0
                         ? std::ldexp(static_cast<float>(fraction), -24)
                         : std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
  return bits >> 15 ? -size : size;
}

// A little-endian integer in two's complement, divided by 10^scale.
std::string SpellDecimal(const uint8_t* bytes, int num_words, int scale) {
  std::array<uint32_t, 8> all{};
  const std::span words = std::span(all).first(num_words);
  std::memcpy(words.data(), bytes, words.size_bytes());
  const bool is_negative = words.back() >> 31 != 0;
  for (bool carry = true; uint32_t & word : words.first(is_negative ? num_words : 0)) {
    word = ~word + (carry ? 1 : 0);
    carry &= word == 0;
  }
  std::string text(std::max(-scale, 0), '0');  // From the last digit to the first.
  for (int used = num_words; used > 0 || std::ssize(text) <= scale;) {
    uint64_t rest = 0;
    for (int i = used - 1; i >= 0; --i) {
      rest = rest << 32 | words[i];
      words[i] = static_cast<uint32_t>(rest / 10);
      rest %= 10;
    }
    text += static_cast<char>('0' + rest);
    while (used > 0 && words[used - 1] == 0) --used;
  }
  if (scale > 0) {
    text.insert(scale, ".");
    text.erase(0, text.find_first_not_of('0'));
    if (text[0] == '.') text.erase(0, 1);
  }
  if (is_negative) text += '-';
  std::ranges::reverse(text);
  return text;
}

// By way of their digits, so that they round as those of a text file do.
std::optional<Column> ImportDecimals(std::string_view precision_scale_bits, ArrowChunks chunks) {
  constexpr int kLargestScale = 300;
  const std::vector<std::string_view> parts = Split(precision_scale_bits, ',');
  const std::optional<int> scale = parts.size() > 1 ? Parse<int>(parts[1]) : std::nullopt;
  const int words = (parts.size() > 2 ? Parse<int>(parts[2]).value_or(0) : 128) / 32;
  if (!scale || *scale < -kLargestScale || *scale > kLargestScale || words < 1 || words > 8)
    return std::nullopt;
  TextColumn digits = SpellCells(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    return SpellDecimal(chunk.Bytes(1) + (chunk.first + row) * words * 4, words, *scale);
  });
  std::vector<double> values(digits.size());
  for (int row = 0; row < digits.size(); ++row)
    values[row] = Parse<double>(digits[row]).value_or(digits[row].empty() ? NAN : INFINITY);
  NumberColumn numbers = NumberColumn::Of(std::move(values));
  if (WouldRound(numbers)) return digits;
  return numbers;
}

int64_t TicksPerSecond(char unit) {
  return unit == 'm' ? 1'000 : unit == 'u' ? 1'000'000 : unit == 'n' ? 1'000'000'000 : 1;
}

// It adds the day, the second and its fraction in ParseTime's order, and so rounds alike.
template <class T>
NumberColumn ImportTimes(ArrowChunks chunks, int64_t ticks_per_day) {
  constexpr int64_t kDay = 86400;
  const int64_t per_second = std::max<int64_t>(ticks_per_day / kDay, 1);
  NumberColumn times = ConvertCells<double>(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    auto [day, tick] = std::div(int64_t{chunk.At<T>(row)}, ticks_per_day);
    if (tick < 0) --day, tick += ticks_per_day;
    const auto [second, rest] = std::div(tick, per_second);
    return static_cast<double>(day) * kDay +
           (static_cast<double>(second) +
            static_cast<double>(rest) / static_cast<double>(per_second));
  });
  times.is_time = true;
  return times;
}

std::string_view TextAt(const uint8_t* bytes, int64_t first, int64_t size) {
  return size == 0 ? "" : std::string_view(reinterpret_cast<const char*>(bytes) + first, size);
}

template <class Offset>
std::string_view StringAt(const ArrowChunk& chunk, int64_t row) {
  const auto first = chunk.At<Offset>(row);
  return TextAt(chunk.Bytes(2), first, chunk.At<Offset>(row + 1) - first);
}

// A view is a size and then up to 12 bytes of text; or a size, a prefix, a buffer and an offset.
std::string_view StringViewAt(const ArrowChunk& chunk, int64_t row) {
  const auto [size, prefix, buffer, first] = chunk.At<std::array<int32_t, 4>>(row);
  return size <= 12 ? TextAt(chunk.Bytes(1), (chunk.first + row) * 16 + 4, size)
                    : TextAt(chunk.Bytes(2 + buffer), first, size);
}

// Later code assumes that cells are UTF-8, so other bytes are written in hexadecimal.
std::string SpellBytes(std::string_view cell) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(cell.data());
  if (cell.empty() || (cell.find('\0') == cell.npos &&
                       utf8proc_decompose(bytes, std::ssize(cell), nullptr, 0, {}) >= 0))
    return std::string(cell);
  std::string hex = "0x";
  for (const uint8_t byte : std::span(bytes, cell.size())) {
    for (const int digit : {byte >> 4, byte & 15}) hex += "0123456789abcdef"[digit];
  }
  return hex;
}

TextColumn ImportBytes(ArrowChunks chunks, const auto& bytes_at) {
  return SpellCells(chunks, [&](const ArrowChunk& chunk, int64_t row) {
    return SpellBytes(bytes_at(chunk, row));
  });
}

}  // namespace

std::optional<Column> ImportArrowScalars(std::string_view format, ArrowChunks chunks) {
  if (format == "g") return BorrowValues<double>(chunks);
  if (format == "f") return BorrowValues<float>(chunks);
  if (format == "l" || format == "tDs") return WithEveryDigit(BorrowValues<int64_t>(chunks));
  if (format == "i") return BorrowValues<int32_t>(chunks);
  if (format == "C") return BorrowValues<uint8_t>(chunks);
  if (format == "c") return ConvertValues<int8_t, int32_t>(chunks);
  if (format == "s") return ConvertValues<int16_t, int32_t>(chunks);
  if (format == "S") return ConvertValues<uint16_t, int32_t>(chunks);
  if (format == "I") return ConvertValues<uint32_t, double>(chunks);
  if (format == "L") return ImportUint64(chunks);
  if (format == "e") return ConvertCells<float>(chunks, HalfAt);
  if (format == "b") {
    return ConvertCells<uint8_t>(
        chunks, [](const ArrowChunk& chunk, int64_t row) { return chunk.Bit(1, row); });
  }
  if (format == "n") return NumberColumn::Of(std::vector<double>(CountRows(chunks), NAN));
  if (format.starts_with("d:")) return ImportDecimals(format.substr(2), chunks);

  if (format == "tdD") return ImportTimes<int32_t>(chunks, 1);
  if (format == "tdm") return ImportTimes<int64_t>(chunks, 86'400'000);
  // A timestamp that names a zone is already in UTC.
  if (format.starts_with("ts") && format.size() > 2)
    return ImportTimes<int64_t>(chunks, 86400 * TicksPerSecond(format[2]));
  if (format.starts_with("tD") && format.size() > 2) {
    const auto per_second = static_cast<double>(TicksPerSecond(format[2]));
    return ConvertCells<double>(chunks, [&](const ArrowChunk& chunk, int64_t row) {
      return static_cast<double>(chunk.At<int64_t>(row)) / per_second;
    });
  }

  if (format == "u") return SpellCells(chunks, StringAt<int32_t>);
  if (format == "U") return SpellCells(chunks, StringAt<int64_t>);
  if (format == "vu") return SpellCells(chunks, StringViewAt);
  if (format == "z") return ImportBytes(chunks, StringAt<int32_t>);
  if (format == "Z") return ImportBytes(chunks, StringAt<int64_t>);
  if (format == "vz") return ImportBytes(chunks, StringViewAt);
  if (format.starts_with("w:")) {
    const int size = Parse<int>(format.substr(2)).value_or(0);
    return ImportBytes(chunks, [&](const ArrowChunk& chunk, int64_t row) {
      return TextAt(chunk.Bytes(1), (chunk.first + row) * size, size);
    });
  }
  return std::nullopt;
}

}  // namespace paddle_mini
