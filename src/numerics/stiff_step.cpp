#include "numerics/stiff_step.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include <Eigen/Eigenvalues>
#include <Eigen/LU>

#include "numerics/jacobian.hpp"

namespace learnsweep {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kDifference = 1e-7;
/// Differences do not resolve rates below this part of the fastest.
constexpr double kRateResolution = 1e-6;
/// The extrapolation magnifies the rate's rounding errors by less than this.
constexpr double kRoundingGain = 100;
constexpr double kWildSlope = 1e12;

Eigen::Map<const VectorXd> as_vector(const OdeState& state) {
  return {state.data(), std::ssize(state)};
}

/// A system seen from one state, with all components in their units.
struct ScaledSystem {
  const OdeSystem& system;
  const OdeState& origin;
  const OdeState& units;

  [[nodiscard]] OdeState unscaled(const VectorXd& change) const {
    OdeState result(units.size());
    Eigen::Map<VectorXd>(result.data(), change.size()) = change.cwiseProduct(as_vector(units));
    return result;
  }
  [[nodiscard]] VectorXd scaled(const OdeState& change) const {
    return as_vector(change).cwiseQuotient(as_vector(units));
  }
  [[nodiscard]] OdeState moved(const VectorXd& change) const {
    OdeState state = unscaled(change);
    for (std::size_t i = 0; i < state.size(); ++i) state[i] += origin[i];
    return state;
  }
  [[nodiscard]] VectorXd rate(double time, const VectorXd& change) const {
    OdeState result(units.size());
    system(moved(change), result, time);
    return scaled(result);
  }
  /// Of the rate, by each of the `count` numbers from which `change` makes a change of the state.
  template <class Change>
  [[nodiscard]] MatrixXd slopes(const OdePoint& point, std::size_t count,
                                const Change& change) const {
    const VectorXd value = scaled(point.rate);
    const auto over = [&](const std::vector<Stencil>& stencils) -> MatrixXd {
      const std::vector<double> rows = jacobian(
          [&](auto steps, auto rates) {
            std::ranges::copy(rate(point.time, change(steps)), rates.begin());
          },
          units.size(), std::vector<double>(count), stencils, {value.data(), units.size()});
      return Eigen::Map<const MatrixXd>(rows.data(), std::ssize(stencils), value.size())
          .transpose();
    };
    MatrixXd ahead = over(std::vector(count, Stencil{.ahead = kDifference}));
    // A state on the edge of those that exist has a slope on one side only.
    for (Eigen::Index j = 0; j < ahead.cols(); ++j) {
      if (ahead.col(j).norm() < kWildSlope) continue;
      std::vector<Stencil> stencils(count);
      stencils[j].back = kDifference;
      const VectorXd behind = over(stencils).col(j);
      if (behind.norm() < kWildSlope) ahead.col(j) = behind;
    }
    return ahead;
  }
};

double fastest_growth(const MatrixXd& jacobian) {
  if (!jacobian.allFinite()) return std::numeric_limits<double>::infinity();
  const Eigen::EigenSolver<MatrixXd> solver(jacobian, false);
  if (solver.info() != Eigen::Success) return std::numeric_limits<double>::infinity();
  const double growth = solver.eigenvalues().real().maxCoeff();
  return growth > kRateResolution * solver.eigenvalues().cwiseAbs().maxCoeff() ? growth : 0;
}

/// A move of each component by up to this share of itself, and by at most `limit`.
VectorXd random_move(const OdeState& state, double share, double limit, std::minstd_rand& random) {
  VectorXd move(std::ssize(state));
  for (Eigen::Index i = 0; i < move.size(); ++i)
    move[i] = (static_cast<double>(random() % 1000) / 500 - 0.999) *
              std::min(share * std::abs(as_vector(state)[i]), limit);
  return move;
}

/// The change of the rate under a move; 0 where it is not finite.
VectorXd response(const OdeSystem& system, const OdePoint& point, const VectorXd& move) {
  const OdeState ones(point.state.size(), 1);
  const VectorXd change =
      ScaledSystem{system, point.state, ones}.rate(point.time, move) - as_vector(point.rate);
  return change.array().isFinite().select(change, 0);
}

}  // namespace

Linearisation::Linearisation(const OdeSystem& system, const OdePoint& point, OdeState units)
    : units_(std::move(units)), jacobian_(units_.size() * units_.size()) {
  allow_for_rounding(system, point);
  const Eigen::Index size = std::ssize(units_);
  const ScaledSystem scaled{system, point.state, units_};
  Eigen::Map<MatrixXd> jacobian(jacobian_.data(), size, size);
  jacobian = scaled.slopes(point, units_.size(), [size](std::span<const double> steps) -> VectorXd {
    return Eigen::Map<const VectorXd>(steps.data(), size);
  });
  growth_rate_ = fastest_growth(jacobian);
}

// A component that has decayed to almost nothing may have a rate that is a difference of large
// terms. Differences on its own scale would then show only their rounding errors.
void Linearisation::allow_for_rounding(const OdeSystem& system, const OdePoint& point) {
  std::minstd_rand random;  // NOLINT(cert-*): the same in every run
  const double largest = as_vector(point.state).lpNorm<Eigen::Infinity>();
  const VectorXd probe = random_move(point.state, kDifference, largest, random);
  const double steepness =
      response(system, point, probe).lpNorm<Eigen::Infinity>() / probe.lpNorm<Eigen::Infinity>();
  for (OdeState& errors : rounding_) {
    // Far enough to round differently, and so short that a second difference shows nothing else.
    const VectorXd move = random_move(point.state, 1e-6, 1e-9 * largest, random);
    const VectorXd bend = (response(system, point, move) + response(system, point, -move)) / 2;
    errors.assign(bend.begin(), bend.end());
    for (std::size_t i = 0; i < errors.size() && steepness > 0; ++i) {
      const double clear = 10 * std::abs(errors[i]) / (steepness * kDifference * kRateResolution);
      units_[i] = std::max(units_[i], std::min(clear, largest));
    }
  }
}

bool Linearisation::holds_at(const OdeSystem& system, const OdePoint& point) const {
  const Eigen::Index size = std::ssize(units_);
  const Eigen::Map<const MatrixXd> jacobian(jacobian_.data(), size, size);
  // Irregular, so that no symmetry hides a mode from it.
  VectorXd direction(size);
  for (Eigen::Index i = 0; i < size; ++i) direction[i] = std::abs(std::cos(static_cast<double>(i)));
  const VectorXd slope = ScaledSystem{system, point.state, units_}.slopes(
      point, 1, [&](std::span<const double> step) -> VectorXd { return step[0] * direction; });
  return (slope - jacobian * direction).norm() <= kRateResolution * slope.norm();
}

Linearisation::Step Linearisation::step(const OdeSystem& system, const OdePoint& from,
                                        double length) const {
  const Eigen::Index size = std::ssize(units_);
  const Eigen::Map<const MatrixXd> jacobian(jacobian_.data(), size, size);
  const ScaledSystem scaled{system, from.state, units_};

  // The changes after 1, 2, 3 and 4 equal parts.
  std::array<VectorXd, 4> changes;
  Eigen::PartialPivLU<MatrixXd> factors;
  for (int parts = 1; parts <= 4; ++parts) {
    const double part = length / parts;
    factors.compute(MatrixXd::Identity(size, size) - part * jacobian);
    VectorXd change = VectorXd::Zero(size);
    for (int i = 1; i <= parts; ++i) {
      const VectorXd push = part * scaled.rate(from.time + i * part, change);
      change += factors.solve(push);
    }
    changes.at(parts - 1) = change;
  }
  // Polynomials in the length of a part, taken to 0: through all four, and through the last three.
  const VectorXd fourth = (-changes[0] + 24 * changes[1] - 81 * changes[2] + 64 * changes[3]) / 6;
  const VectorXd third = 2 * changes[1] - 9 * changes[2] + 8 * changes[3];

  // A jump of the rate in the first quarter looks alike to all four. A fourth difference in time
  // shows it.
  VectorXd roughness = scaled.scaled(from.rate);
  double time = from.time;
  for (const double weight : {-4.0, 6.0, -4.0, 1.0}) {
    time += length / 4;
    roughness += weight * scaled.rate(time, VectorXd::Zero(size));
  }
  const VectorXd missed = factors.solve(roughness);
  const VectorXd error = (fourth - third).cwiseAbs() + length / 32 * missed.cwiseAbs();

  // Shorter steps would not get rid of what the rate's rounding does.
  VectorXd blur = VectorXd::Zero(size);
  for (const OdeState& errors : rounding_) {
    const VectorXd push = length / 4 * scaled.scaled(errors);
    blur = blur.cwiseMax(factors.solve(push).cwiseAbs());
  }
  Step result{scaled.moved(fourth), scaled.unscaled(error), scaled.unscaled(kRoundingGain * blur)};
  // A component that has sunk into that blur feels the rounding of the others as steps in its rate.
  const double grain = kRoundingGain * std::numeric_limits<double>::epsilon() *
                       as_vector(from.state).lpNorm<Eigen::Infinity>();
  for (std::size_t i = 0; i < result.blur.size(); ++i) {
    double& own = result.blur[i];
    if (own > 1e-6 * std::abs(from.state[i])) own = std::max(own, std::min(1e4 * own, grain));
  }
  return result;
}

}  // namespace learnsweep
