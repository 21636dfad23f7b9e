#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// The revision at which every model starts.
inline constexpr int kAlgorithmRevision = 1;

/// Within one build's rounding, trajectories of one point and revision have the same bits. Call
/// `Catalog::revise` with any change that alters them: a run that adds to a file of
/// another revision then warns that old and new numbers are mixed.
inline int algorithm_revision(const Catalog& catalog, const Point& point) {
  return kAlgorithmRevision + catalog.revisions_of(point);
}

}  // namespace learnsweep
