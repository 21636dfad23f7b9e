#pragma once

#include <cstddef>
#include <map>

#include "learnsweep/store/layout.hpp"

namespace learnsweep::runner {

/// The set-ups of a few points, built on first use. No rank holds them for the whole sweep.
class Setups {
 public:
  Setups(const Catalog& catalog, const Layout& layout) : catalog_(catalog), layout_(layout) {}

  const Setup& of(std::size_t point) {
    return built_.try_emplace(point, catalog_, layout_.protocol, layout_.requests.at(point))
        .first->second;
  }

 private:
  const Catalog& catalog_;
  const Layout& layout_;
  std::map<std::size_t, Setup> built_;
};

}  // namespace learnsweep::runner
