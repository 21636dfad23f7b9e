#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "learnsweep/models/input_law.hpp"

namespace learnsweep {

/// Components of one variance, as the theory sees them.
struct ComponentGroup {
  double size;  ///< need not be whole, and is 0 for a group that only carries the teachers
  double variance;
  double teacher_share;  ///< of a teacher's uᵀΣu
  double start_share;    ///< the same for a uniform direction
  double carriers;       ///< over how many components those shares are spread
};

struct Grouping {
  std::vector<ComponentGroup> groups;
  /// Whether they are shells or single variances, and not the nodes of a quadrature.
  bool is_exact = true;
  /// Whether a teacher's components all have the same variance.
  bool has_even_teacher = true;
};

/// The quadrature has so many nodes in each panel, which spans at most this much of ln λ.
struct GroupFineness {
  std::size_t nodes = 6;
  double widest_panel = 1.5;
};

/// Without shells, each component's variance must be looked at.
inline constexpr std::uint64_t kMostGroupedComponents = 10'000'000;

inline bool has_fixed_teacher(const InputLaw& inputs) {
  return inputs.shells().empty() ? !inputs.fixed_teacher(1, 0).empty()
                                 : inputs.shells()[0].has_fixed_teacher;
}

/// Whether the inputs are fresh and normal with a spectrum, which `group_components` can take.
bool has_groups(const InputLaw& inputs, std::uint64_t size);

/// The law's own shells if it has any, and one group if it is isotropic. Otherwise a smooth
/// function of the variance has nearly the same sums over the groups as over the components.
Grouping group_components(const InputLaw& inputs, std::uint64_t size, GroupFineness fineness = {});

/// Runs differ by about the root of this `concentration`, which is one over the number of
/// components that carry a sum. Whether that is beyond both 1% and what any system of this `size`
/// has.
inline bool has_few_carriers(double concentration, double size) {
  return concentration > 0.01 && concentration > 4 / size;
}

}  // namespace learnsweep
