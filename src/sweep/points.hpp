#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/sweep/sweep.hpp"
#include "sweep/grid_source.hpp"

namespace learnsweep::sweep_file {

/// A key that `--set` put into a grid whose points do not use it, while another grid's do.
struct IdleOverride {
  std::size_t grid;
  std::string key;
};

/// Where a sweep names a point.
struct Mention {
  std::size_t grid;
  Position position;
  KeyFormulas formulas;
};

struct Points {
  std::vector<Request> requests;
  std::vector<Mention> first_mentions;  ///< one for each request
  std::vector<KeyFormulas> formulas;    ///< likewise, from all mentions
  std::vector<std::string> warnings;
  std::set<std::string> derived_keys;
  std::vector<IdleOverride> idle_overrides;
};

/// The union of the grids. It means nothing if there are faults afterwards.
Points collect_points(const Catalog& catalog, std::span<const Grid> grids,
                      std::span<const std::string> record, Faults& faults);

}  // namespace learnsweep::sweep_file
