#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// The store's binary records: little-endian words of eight bytes, with a length before each list.

namespace learnsweep {

static_assert(std::endian::native == std::endian::little, "ranks write their doubles as they are");

inline constexpr std::size_t kWord = 8;

template <class Container>
std::string_view bytes_of(const Container& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(*items.data())};
}

inline std::string_view bytes_of_word(const std::uint64_t& word) {
  return bytes_of(std::span(&word, 1));
}

template <class Container>
std::span<char> room_of(Container&& items) {
  return {reinterpret_cast<char*>(items.data()), items.size() * sizeof(*items.data())};
}

/// CRC-32. Pass the checksum of what came before to go on from there.
std::uint32_t checksum(std::string_view bytes, std::uint32_t before = 0);

class DamagedRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ByteWriter {
 public:
  void word(std::uint64_t value) { bytes_ += bytes_of_word(value); }
  void number(double value) { word(std::bit_cast<std::uint64_t>(value)); }
  void text(std::string_view value) {
    word(value.size());
    bytes_ += value;
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Throws DamagedRecord rather than read, or make room for, more than there is.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t word();
  double number() { return std::bit_cast<double>(word()); }
  std::string text();
  /// The length of a list whose items take a word or more.
  std::size_t length();
  std::vector<double> numbers(std::uint64_t count);
  void expect_end() const;

 private:
  std::string_view take(std::uint64_t count, std::size_t item_bytes);

  std::string_view rest_;
};

}  // namespace learnsweep
