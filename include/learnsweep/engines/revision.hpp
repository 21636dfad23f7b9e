#pragma once

#include <string>

#include "learnsweep/engines/setup.hpp"
#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// The revision at which every model starts.
inline constexpr int kAlgorithmRevision = 1;

/// Within one build's rounding, trajectories of one point and revision have the same bits. Call
/// `Catalog::revise` with any change that alters them: a run that adds to a file of
/// another revision then warns that old and new numbers are mixed.
int algorithm_revision(const Catalog& catalog, const Protocol& protocol, const Point& point);

/// What stands for the results of several revisions, of which this is one. They are all from after
/// the same corrections.
inline int mixed_revision(int revision) {
  return revision / kCorrection * kCorrection;
}

/// What is wrong with the point's results of that revision; empty if they are valid.
std::string fault_of(const Catalog& catalog, const Protocol& protocol, const Point& point,
                     int revision);

}  // namespace learnsweep
