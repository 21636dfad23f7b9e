// The inputs whose class is m and whose answer is n form a polyhedron. A line meets that in one
// interval, whose chance is known. The lines run across the boundary between the two classes, so
// that even a thin polyhedron is met by many, and they pass through quasi-random points.
#include "models/targets/class_pairs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "learnsweep/numerics/vector_math.hpp"
#include "models/targets/test_examples.hpp"
#include "models/update/space.hpp"
#include "numerics/lane_algebra.hpp"
#include "numerics/sobol.hpp"

namespace learnsweep {
namespace {

/// Fields count from the teachers' to the students'.
struct FieldGap {
  std::size_t high;
  std::size_t low;
};

/// It holds where the gap between two fields, plus the offset, is positive.
struct HalfSpace {
  FieldGap gap;
  double offset;
  double inverse_slope;  ///< of the gap along the line
};

struct Polyhedron {
  FieldGap across;  ///< the lines' direction
  double inverse_length;
  std::vector<HalfSpace> sides;
};

/// `rows` has each field's loadings on independent normal variables.
Polyhedron polyhedron_of(const Setting& setting, const RuleState& state, const Matrix& rows,
                         std::size_t truth, std::size_t answer) {
  const std::size_t classes = setting.student.classes;
  const auto product = [&](FieldGap a, FieldGap b) {
    double sum = 0;
    for (std::size_t j = 0; j < rows.columns(); ++j)
      sum += (rows(a.high, j) - rows(a.low, j)) * (rows(b.high, j) - rows(b.low, j));
    return sum;
  };
  const FieldGap across =
      setting.mixture ? FieldGap{classes + answer, classes + truth} : FieldGap{truth, answer};
  Polyhedron region{across, 1 / std::sqrt(product(across, across))};
  const auto add = [&](FieldGap gap, double offset) {
    const double slope = product(gap, across) * region.inverse_length;
    region.sides.push_back(
        {gap, offset, 1 / std::copysign(std::max(std::abs(slope), 1e-200), slope)});
  };
  const auto mean_output = [&](std::size_t c) {
    return state.scalars.bias(c) +
           (setting.mixture ? setting.mixture->signal * rows(classes + c, truth) : 0);
  };
  for (std::size_t c = 0; c < classes; ++c) {
    if (c != answer) add({classes + answer, classes + c}, mean_output(answer) - mean_output(c));
    if (c != truth && !setting.mixture)
      add({truth, c}, setting.class_biases[truth] - setting.class_biases[c]);
  }
  return region;
}

/// For the line through each lane's point.
Pack chance_on_line(const Polyhedron& region, std::span<const Lanes> fields, std::size_t i) {
  constexpr double kFarthest = 34;
  constexpr double kRounding = 1e-13;
  const auto gap = [&](FieldGap of) { return get(fields[of.high], i) - get(fields[of.low], i); };
  const Pack here = gap(region.across) * region.inverse_length;
  Pack low(-kFarthest);
  Pack high(kFarthest);
  for (const HalfSpace& side : region.sides) {
    const Pack edge = here - (gap(side.gap) + side.offset) * side.inverse_slope;
    if (side.inverse_slope > 0) {
      low = max(low, edge);
    } else {
      high = min(high, edge);
    }
  }
  // Mirrored into the lower tail, a small chance keeps its digits.
  const auto is_upper = low > Pack(0.0);
  const Pack chance =
      normal_cdf(select(is_upper, -low, high)) - normal_cdf(select(is_upper, -high, low));
  return select(high - low > Pack(kRounding), chance, Pack(0.0));
}

double line_nanoseconds(std::size_t classes) {
  const auto count = static_cast<double>(classes);
  return count * (10 + count * (8 + 0.5 * count));
}

}  // namespace

double error_by_class_pairs(const Setting& setting, const RuleState& state) {
  const std::size_t classes = setting.student.classes;
  const Matrix rows = state.overlaps.loadings();
  std::vector<Polyhedron> regions;
  bool may_tie = false;
  const OrderParameters order = state.overlaps.order_parameters();
  for_each_pair(classes, [&](auto m, auto n) {
    may_tie |= m != n && order.twins(m, n);
    if (m == n || may_tie) return;
    regions.push_back(polyhedron_of(setting, state, rows, m, n));
    regions.push_back(polyhedron_of(setting, state, rows, n, m));
  });
  if (may_tie) return NAN;

  constexpr std::size_t kSets = 16;
  ScalarStream random({}, Purpose::real_inputs);
  std::vector shifts(kSets, std::vector<std::uint64_t>(rows.rows()));
  for (auto& own : shifts) std::ranges::generate(own, [&] { return random.bits(); });
  const SobolNormals normals(rows.rows());
  const std::vector<double> loadings = rows.by_rows();
  std::vector<Lanes> points(rows.rows());
  std::vector<Lanes> fields(rows.rows());
  std::array<double, kSets> sums{};
  for (std::size_t done = 0, count = kMaxLanes; count <= kSobolPoints; done = count, count *= 2) {
    for (std::size_t set = 0; set < kSets; ++set) {
      if (state.interruption) state.interruption();
      for (std::size_t first = done; first < count; first += kMaxLanes) {
        normals.fill(shifts[set], first, points);
        for (std::size_t k = 0; k < fields.size(); ++k) {
          fields[k] = {};
          add_combination(std::span(loadings).subspan(k * rows.columns(), k + 1), points.data(),
                          fields[k]);
        }
        Lanes chances;
        for (const Polyhedron& region : regions) {
          for (std::size_t i = 0; i < kMaxLanes; i += kPackSize)
            put(chances, i, get(chances, i) + chance_on_line(region, fields, i));
        }
        sums[set] = std::accumulate(&chances[0], &chances[0] + kMaxLanes, sums[set]);
      }
    }
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / kSets;
    double scatter = 0;
    for (const double sum : sums) scatter = std::hypot(scatter, sum - mean);
    const double error = mean > 0 ? scatter / std::sqrt(kSets * (kSets - 1.0)) / mean : mean;
    if (is_accurate_enough(error, static_cast<double>(kSets * count) * line_nanoseconds(classes)))
      return mean / static_cast<double>(count * (setting.mixture ? classes : 1));
  }
  return NAN;
}

double class_pair_seconds(std::size_t classes) {
  return 1e-9 * 2e4 * line_nanoseconds(classes);
}

}  // namespace learnsweep
