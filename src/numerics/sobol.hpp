#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "learnsweep/numerics/lanes.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

inline constexpr std::size_t kSobolPoints = std::size_t{1} << 14;

/// Quasi-random standard normal points. Their first 2ⁿ are spread evenly, for any n.
class SobolNormals {
 public:
  explicit SobolNormals(std::size_t dimensions);

  /// Sets each row to one coordinate of the points from `first` on. Sets of points with other
  /// `shifts`, one for each coordinate, have errors of their own.
  void fill(std::span<const std::uint64_t> shifts, std::size_t first, std::span<Lanes> rows) const;

 private:
  const std::vector<std::uint16_t>& cells_;
};

/// All points of one such set, one in each row. They are computed once.
const Matrix& sobol_normals(std::size_t dimensions, unsigned variant = 0);

}  // namespace learnsweep
