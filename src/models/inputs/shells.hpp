#pragma once

#include <functional>
#include <span>
#include <vector>

#include "learnsweep/models/input_law.hpp"

namespace learnsweep {

/// A replica's world, with each shell cut down to the `width` directions that matter. Its teachers,
/// and the students that start in it, have the same overlaps in each shell as those in all N
/// dimensions, in distribution. Vector i, counting the teachers first, lies in the first i + 1
/// directions of each shell.
World shell_world(const StreamKey& key, std::span<const Shell> shells, std::size_t teachers,
                  std::size_t width);

/// The law's shells, or else one for each component. It must have variances.
std::vector<Shell> shells_or_components(const InputLaw& inputs, std::size_t size);

/// The mean share of each shell in uᵀΣu, for a teacher or else for a uniform direction.
std::vector<double> mean_shares(
    std::span<const Shell> shells, bool of_teacher,
    const std::function<void()>& interruption = [] {});

/// The same for a uniform direction from which its part along one teacher has been removed. It is
/// good to about 10⁻³.
std::vector<double> mean_shares_across_teacher(std::span<const Shell> shells);

}  // namespace learnsweep
