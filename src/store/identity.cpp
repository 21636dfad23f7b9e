#include "store/identity.hpp"

#include <fmt/format.h>

namespace learnsweep {

std::string identity_of(const Layout& layout, std::size_t point) {
  std::string identity = fmt::format("seed={}", layout.protocol.seed);
  for (const std::string& name : layout.protocol.record) identity += " record=" + name;
  for (const std::string& name : layout.protocol.omit) identity += " omit=" + name;
  for (const auto& [key, value] : layout.requests.at(point).point.values()) {
    identity += fmt::format(" {}={}", key, to_text(value));
  }
  return identity;
}

std::uint64_t hash_of(std::string_view identity) {
  // FNV-1a, since std::hash may differ between builds.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : identity) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

std::uint64_t state_seal(const Layout& layout, std::size_t point) {
  return (hash_of(identity_of(layout, point)) >> 32U | 1U) << 32U;
}

}  // namespace learnsweep
