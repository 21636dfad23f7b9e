#pragma once

#include <memory>
#include <vector>

#include "learnsweep/engines/setup.hpp"
#include "store/header.hpp"

// Which quantities each point of a planned file needs room for, and how large they are.

namespace learnsweep {

/// Keeps one copy of each, since a sweep has few kinds of point.
class NeedsPool {
 public:
  std::shared_ptr<const Needs> of(const Setup& setup);
  std::shared_ptr<const Needs> of(Needs needs);

 private:
  std::map<Needs, std::shared_ptr<const Needs>> known_;
};

/// Completes `plan.needs` with the points that the sweep does not name, and with all values that
/// the old file holds, even if their model no longer gives them.
void add_old_needs(const Catalog& catalog, Header& plan, const Header& old);

}  // namespace learnsweep
