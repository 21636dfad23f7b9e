#include "numerics/sobol.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <random>

#include <boost/math/special_functions/erf.hpp>
#include <boost/random/sobol.hpp>

namespace learnsweep {
namespace {

/// For each coordinate in turn, the one of kSobolPoints equal parts in which each point lies.
const std::vector<std::uint16_t>& sobol_cells(std::size_t dimensions) {
  static std::mutex mutex;
  static std::map<std::size_t, std::vector<std::uint16_t>> known;
  const std::lock_guard lock(mutex);
  const auto [place, is_new] = known.try_emplace(dimensions, kSobolPoints * dimensions);
  if (!is_new || dimensions == 0) return place->second;
  boost::random::sobol sobol(dimensions);
  // The sequence leaves out its first point, 0.
  for (std::size_t i = 1; i < kSobolPoints; ++i) {
    for (std::size_t j = 0; j < dimensions; ++j) {
      place->second[j * kSobolPoints + i] =
          static_cast<std::uint16_t>(sobol() / (UINT64_MAX / kSobolPoints + 1));
    }
  }
  return place->second;
}

const std::vector<double>& cell_centres() {
  static const std::vector<double> centres = [] {
    std::vector<double> normals(kSobolPoints);
    for (std::size_t cell = 0; cell < kSobolPoints; ++cell) {
      const double uniform = (static_cast<double>(cell) + 0.5) / kSobolPoints;
      normals[cell] = std::numbers::sqrt2 * boost::math::erf_inv(2 * uniform - 1);
    }
    return normals;
  }();
  return centres;
}

}  // namespace

SobolNormals::SobolNormals(std::size_t dimensions) : cells_(sobol_cells(dimensions)) {}

void SobolNormals::fill(std::span<const std::uint64_t> shifts, std::size_t first,
                        std::span<Lanes> rows) const {
  const double* const centres = cell_centres().data();
  for (std::size_t j = 0; j < rows.size(); ++j) {
    const std::uint16_t* const cells = &cells_[j * kSobolPoints + first];
    const std::uint64_t shift = shifts[j] % kSobolPoints;
    for (std::size_t i = 0; i < kMaxLanes; ++i) rows[j][i] = centres[cells[i] ^ shift];
  }
}

const Matrix& sobol_normals(std::size_t dimensions, unsigned variant) {
  static std::mutex mutex;
  static std::map<std::pair<std::size_t, unsigned>, Matrix> known;
  const std::lock_guard lock(mutex);
  const auto [place, is_new] = known.try_emplace({dimensions, variant}, kSobolPoints, dimensions);
  Matrix& points = place->second;
  if (!is_new) return points;
  std::vector<std::uint64_t> shifts(dimensions);
  std::ranges::generate(shifts, std::mt19937_64(variant));
  const SobolNormals normals(dimensions);
  std::vector<Lanes> rows(dimensions);
  for (std::size_t first = 0; first < kSobolPoints; first += kMaxLanes) {
    normals.fill(shifts, first, rows);
    for (std::size_t j = 0; j < dimensions; ++j)
      std::ranges::copy(rows[j].value, &points(first, j));
  }
  return points;
}

}  // namespace learnsweep
