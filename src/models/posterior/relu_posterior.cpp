// Where a given set of units is active, the output is linear and the posterior is a Gaussian,
// however narrow the likelihood. So the whole is a sum over 2^K orthants of Gaussians cut off by
// K walls. Walls too far away to matter are dropped, and the last one is integrated in closed form.

#include <algorithm>
#include <cmath>
#include <vector>

#include "learnsweep/numerics/vector_math.hpp"
#include "models/posterior/field_problem.hpp"

namespace learnsweep {
namespace {

/// Weight that is this much smaller than the total, as a logarithm, is left out.
constexpr double kNegligibleOrthant = 20;
/// A cut this far below the mean takes less than a rounding error.
constexpr double kFarEdge = 9;

/// The posterior for a linear output: ξ = centre + root·η, with η standard normal.
struct Gaussian {
  double log_mass = 0;
  Triple centre = Triple::Zero();
  Triples root = Triples::Zero();  ///< symmetric

  /// `active` is 1 for the units that make the output, and 0 for the others.
  static Gaussian given(const FieldProblem& problem, const Triple& active) {
    const Triple gradient = Triples(problem.factor.transpose()) * active;
    const double spread = std::sqrt(problem.noise * problem.noise + gradient.squaredNorm());
    const double misfit = (problem.label - active.dot(problem.field)) / spread;
    Gaussian result{-misfit * misfit / 2 - std::log(spread), misfit / spread * gradient};
    for (Eigen::Index k = 0; k < problem.units; ++k) {
      result.root.row(k) = -gradient[k] / (spread * (spread + problem.noise)) * gradient;
      result.root(k, k) += 1;
    }
    return result;
  }
};

/// Standard normal coordinates from number `first` on.
Moments unbounded(Eigen::Index first, Eigen::Index units) {
  Moments moments{.log_scale = 0, .mass = 1};
  for (Eigen::Index k = first; k < units; ++k) moments.second(k, k) = 1;
  return moments;
}

/// Admits margin + normal·η > 0, where `normal` has length 1.
struct Wall {
  double margin;
  Triple normal;
};

class Orthant {
 public:
  /// Bit k of `pattern` says whether unit k is active.
  Orthant(const FieldProblem& problem, unsigned pattern) : units_(problem.units) {
    Triple active = Triple::Zero();
    for (Eigen::Index k = 0; k < units_; ++k) active[k] = (pattern >> k) & 1U;
    gaussian_ = Gaussian::given(problem, active);
    walls_.fill({std::numeric_limits<double>::infinity(), Triple::Zero()});
    for (Eigen::Index k = 0; k < units_; ++k) {
      const Triple normal = gaussian_.root * problem.factor.row(k).transpose();
      const double factor = (2 * active[k] - 1) / normal.norm();
      walls_[k] = {factor * (problem.field[k] + problem.factor.row(k).dot(gaussian_.centre)),
                   factor * normal};
    }
    std::ranges::sort(walls_, {}, &Wall::margin);
    log_bound_ = gaussian_.log_mass + log_normal_cdf(walls_[0].margin);
  }

  /// The mass is at most this.
  [[nodiscard]] double log_bound() const { return log_bound_; }

  /// The moments, apart from mass whose logarithm is below `log_floor`.
  Moments moments(double log_floor) {
    if (log_bound_ < log_floor) return {};
    reach_ = std::sqrt(2 * (gaussian_.log_mass - log_floor));
    near_walls_ =
        std::ranges::count_if(walls_, [&](const Wall& wall) { return wall.margin < reach_; });
    // In these axes, wall k bounds coordinate k once the earlier ones are given.
    Triples axes = Triples::Zero();
    Triple margins = Triple::Zero();
    for (Eigen::Index k = 0; k < units_; ++k) {
      axes.row(k) = orthonormal(walls_[k].normal, axes, k);
      slopes_.row(k) = Triple(axes * walls_[k].normal);
      margins[k] = walls_[k].margin;
    }
    Moments result = over(0, margins)
                         .mapped(Triple::Zero(), axes.transpose())
                         .mapped(gaussian_.centre, gaussian_.root);
    result.log_scale += gaussian_.log_mass;
    return result;
  }

 private:
  [[nodiscard]] Moments over(Eigen::Index axis, const Triple& margins) const {
    if (near_walls_ == 0) return unbounded(0, units_);
    const double edge = -margins[axis] / slopes_(axis, axis);
    if (axis + 1 == near_walls_) return beyond(axis, edge);
    const double from = std::max(edge, -reach_);
    const Range range =
        Range::between(axis, from, std::max(from + 1, reach_), steps(axis, margins));
    const Triple change = slopes_.col(axis);
    return integrate(range, [&](double x) { return over(axis + 1, margins + x * change); });
  }

  [[nodiscard]] Moments beyond(Eigen::Index axis, double edge) const {
    Moments moments = unbounded(axis, units_);
    if (edge > 0) {
      const auto [above, below] = mills_excess(std::min(edge, kMillsLimit));
      moments.first[axis] = edge + above / below;
      moments.log_scale = -edge * edge / 2 - kLogSqrtTwoPi - std::log(moments.first[axis]);
    } else if (edge > -kFarEdge) {
      const double mass = portable_normal_cdf(-edge);
      moments.log_scale = std::log(mass);
      moments.first[axis] = normal_density(edge) / mass;
    }
    moments.second(axis, axis) += edge * moments.first[axis];
    return moments;
  }

  /// A later wall that is nearly parallel to this one makes a step in the integrand.
  [[nodiscard]] std::vector<Feature> steps(Eigen::Index axis, const Triple& margins) const {
    std::vector<Feature> features;
    for (Eigen::Index k = axis + 1; k < near_walls_; ++k) {
      double blur = 0;
      for (Eigen::Index j = axis + 1; j <= k; ++j) blur += std::abs(slopes_(k, j));
      const double slope = slopes_(k, axis);
      if (2 * blur < std::abs(slope))
        features.push_back({-margins[k] / slope, blur / std::abs(slope)});
    }
    return features;
  }

  Eigen::Index units_;
  Gaussian gaussian_;
  std::array<Wall, kMaxFields> walls_{};  ///< nearest first
  double log_bound_ = 0;

  // For the floor in use.
  double reach_ = 0;
  Eigen::Index near_walls_ = 0;
  Triples slopes_ = Triples::Zero();  ///< each wall's normal, in the rotated axes
};

}  // namespace

Moments relu_posterior(const FieldProblem& problem) {
  std::vector<Orthant> orthants;
  for (unsigned pattern = 0; pattern < (1U << problem.units); ++pattern) {
    orthants.emplace_back(problem, pattern);
  }
  // What is negligible depends on the total, which may prove far below the bounds.
  double log_total = std::ranges::max(orthants, {}, &Orthant::log_bound).log_bound();
  Moments total;
  for (int attempt = 0; attempt < 20; ++attempt) {
    total = {};
    for (Orthant& orthant : orthants) total.add(orthant.moments(log_total - kNegligibleOrthant));
    if (total.log_mass() >= log_total - 3) break;
    log_total = std::max(total.log_mass(), log_total - kNegligibleOrthant * std::exp2(attempt));
  }
  return total;
}

Moments linear_posterior(const FieldProblem& problem) {
  const Gaussian gaussian = Gaussian::given(problem, {1, 1, 1});
  return unbounded(0, problem.units).mapped(gaussian.centre, gaussian.root);
}

}  // namespace learnsweep
