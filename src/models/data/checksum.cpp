#include "models/data/checksum.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

namespace learnsweep {
namespace {

template <class Number>
std::uint64_t zlib_crc(std::uint64_t before, std::span<Number> values) {
  return crc32_z(before, reinterpret_cast<const Bytef*>(values.data()), values.size_bytes());
}

}  // namespace

// The CRC's polynomial divides x³⁰⁰ + x¹⁵⁵ + x¹¹⁷ + x⁸⁹ + 1, and so that one's 64th power too. A
// word may therefore be dropped once it has been XORed onto those 145, 183, 211 and 300 places
// later. That leaves only the last 300 words for zlib.
std::uint64_t add_to_crc(std::uint64_t before, std::span<const double> values) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::size_t kKept = 300;
  constexpr std::size_t kRun = 2048;
  constexpr std::uint64_t kInverted = 0xffff'ffff;
  if (values.size() < 2 * kKept) return zlib_crc(before, values);
  // The latest words that were dropped, and then room for more.
  std::array<std::uint64_t, kKept + kRun> words{};
  const auto folded = [&](double value, std::size_t i) {
    return std::bit_cast<std::uint64_t>(value) ^ words[i] ^ words[i + 89] ^ words[i + 117] ^
           words[i + 155];
  };
  // Only the first word meets this place.
  words[0] = before ^ kInverted;
  while (values.size() > kKept) {
    const std::size_t count = std::min(kRun, values.size() - kKept);
    for (std::size_t i = 0; i < count; ++i) words[kKept + i] = folded(values[i], i);
    std::copy_n(&words[count], kKept, words.begin());
    values = values.subspan(count);
  }
  std::fill_n(&words[kKept], kKept, 0);
  for (std::size_t i = 0; i < kKept; ++i) words[i] = folded(values[i], i);
  return zlib_crc(kInverted, std::span(words).first(kKept));
}

// A sum of folded products, whose terms do not wait for each other.
std::uint64_t hash_of_row(std::span<const double> row) {
  std::uint64_t hash = 0;
  std::uint64_t first_key = 0;
  std::uint64_t second_key = 0;
  const auto add = [&](double first, double second) {
    first_key += 0x9e37'79b9'7f4a'7c15;
    second_key += 0xc2b2'ae3d'27d4'eb4f;
    const __uint128_t product = __uint128_t{std::bit_cast<std::uint64_t>(first + 0.0) ^ first_key} *
                                (std::bit_cast<std::uint64_t>(second + 0.0) ^ second_key);
    hash += static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  };
  for (std::size_t i = 0; i + 1 < row.size(); i += 2) add(row[i], row[i + 1]);
  if (row.size() % 2 == 1) add(row.back(), 0);
  return hash;
}

}  // namespace learnsweep
