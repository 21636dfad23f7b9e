#include "store/identity.hpp"

#include <bit>
#include <cmath>

#include <fmt/format.h>

namespace learnsweep {
namespace {

/// SplitMix64's output function: each bit of the result depends on every bit of `x`.
std::uint64_t scrambled(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
  return x ^ (x >> 31U);
}

std::uint64_t block_terms(std::uint64_t place, std::span<const std::size_t> extents,
                          std::span<const double> values) {
  if (extents.empty()) {
    const double value = values.front();
    return std::isnan(value) ? 0 : 2 * scrambled(place ^ std::bit_cast<std::uint64_t>(value));
  }
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < extents.front(); ++i) {
    const std::size_t length = values.size() / extents.front();
    sum +=
        block_terms(scrambled(place + i), extents.subspan(1), values.subspan(i * length, length));
  }
  return sum;
}

}  // namespace

std::string identity_of(const Layout& layout, std::size_t point) {
  std::string identity = fmt::format("seed={}", layout.protocol.seed);
  for (const std::string& name : layout.protocol.record) identity += " record=" + name;
  for (const std::string& name : layout.protocol.omit) identity += " omit=" + name;
  for (const auto& [name, text] : layout.protocol.measure)
    identity += fmt::format(" measure.{}={}", name, text);
  for (const auto& [key, value] : layout.requests.at(point).point.entries()) {
    identity += fmt::format(" {}={}", key, to_text(value));
  }
  return identity;
}

std::map<std::size_t, std::string> identities_of(const Layout& layout,
                                                 std::span<const Assignment> assignments) {
  std::map<std::size_t, std::string> identities;
  for (const Assignment& assignment : assignments) {
    const std::size_t point = assignment.trajectory->point;
    if (!identities.contains(point)) identities[point] = identity_of(layout, point);
  }
  return identities;
}

std::uint64_t hash_of(std::string_view identity) {
  // FNV-1a, since std::hash may differ between builds.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : identity) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

std::uint64_t state_seal(std::string_view identity) {
  return (hash_of(identity) >> 32U | 1U) << 32U;
}

std::uint64_t trajectory_term(std::uint64_t identity, std::uint64_t replica, Status status) {
  return scrambled(scrambled(identity + replica) + static_cast<std::uint64_t>(status)) | 1U;
}

std::uint64_t theory_term(std::uint64_t identity) {
  return scrambled(identity) | 1U;
}

std::uint64_t value_terms(const Layout::Array& array, std::span<const double> times,
                          std::span<const std::size_t> extents, std::span<const double> values) {
  if (values.empty()) return 0;
  const std::uint64_t name = hash_of(array.name);
  if (array.scope == QuantitySpec::Scope::trajectory) return block_terms(name, extents, values);
  std::size_t length = 1;
  for (const std::size_t extent : extents) length *= extent;
  std::uint64_t sum = 0;
  for (std::size_t time = 0; time * length < values.size(); ++time) {
    sum += block_terms(scrambled(name ^ std::bit_cast<std::uint64_t>(times[time])), extents,
                       values.subspan(time * length, length));
  }
  return sum;
}

}  // namespace learnsweep
