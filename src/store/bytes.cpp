#include "store/bytes.hpp"

#include <libdeflate.h>

#include <algorithm>

namespace learnsweep {

std::uint32_t checksum(std::string_view bytes, std::uint32_t before) {
  if (bytes.empty()) return before;  // a null pointer would start it afresh
  return libdeflate_crc32(before, bytes.data(), bytes.size());
}

std::string_view ByteReader::take(std::uint64_t count, std::size_t item_bytes) {
  if (count > rest_.size() / item_bytes) throw DamagedRecord("it is cut short");
  const std::string_view taken = rest_.substr(0, count * item_bytes);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::uint64_t ByteReader::word() {
  std::uint64_t value = 0;
  std::ranges::copy(take(1, kWord), room_of(std::span(&value, 1)).data());
  return value;
}

std::string ByteReader::text() {
  return std::string(take(word(), 1));
}

std::size_t ByteReader::length() {
  const std::uint64_t count = word();
  if (count > rest_.size() / kWord) throw DamagedRecord("it is cut short");
  return count;
}

std::vector<double> ByteReader::numbers(std::uint64_t count) {
  const std::string_view taken = take(count, kWord);
  std::vector<double> values(count);
  std::ranges::copy(taken, room_of(values).data());
  return values;
}

void ByteReader::expect_end() const {
  if (!rest_.empty()) throw DamagedRecord("it is too long");
}

}  // namespace learnsweep
