// Radau's collocation: the values S_i at the five places obey S_i = S_0 + h Σ_j q_ij F_j, where F_j
// is the equation's right side. As one linear system that would take n⁶ operations. So each sweep
// solves for one S_i after another, with a lower triangle in place of q, and takes the difference
// from the last sweep. The lower factor of q = L U makes that converge for stiff modes too.
#include "numerics/lyapunov.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Core>
#include <Eigen/LU>

namespace learnsweep {
namespace {

using Square = Eigen::MatrixXd;
constexpr int kStages = kRadauPlaces.size();
using StageWeights = Eigen::Matrix<double, kStages, kStages>;

struct RadauWeights {
  RadauWeights() {
    // q integrates each power of the time exactly.
    StageWeights powers;
    StageWeights integrals;
    for (int i = 0; i < kStages; ++i) {
      for (int k = 0; k < kStages; ++k) {
        powers(i, k) = std::pow(kRadauPlaces[i], k);
        integrals(i, k) = powers(i, k) * kRadauPlaces[i] / (k + 1);
      }
    }
    whole = integrals * Square(powers).inverse();
    lower = whole;
    for (int k = 0; k < kStages; ++k) {
      for (int j = k + 1; j < kStages; ++j)
        lower.col(j) -= lower(k, j) / lower(k, k) * lower.col(k);
    }
  }

  StageWeights whole;
  StageWeights lower;
};

/// Solves B X + X Bᵀ = R by Smith's method. With G = (p + B)⁻¹ and M = G (p − B), that is
/// X = 2p G R Gᵀ + M X Mᵀ, whose series doubles in length with each square of M.
class SmithSolver {
 public:
  SmithSolver(const Square& b, double tolerance) {
    // The best p lies midway between the logarithms of B's eigenvalues, of which the least is ½.
    const double p = std::sqrt(0.5 * (0.5 + (b.diagonal().array() - 0.5).abs().maxCoeff()));
    const Square shift = p * Square::Identity(b.rows(), b.rows());
    first_ = (shift + b).inverse();
    Square power = first_ * (shift - b);
    first_ *= std::sqrt(2 * p);
    while (power.squaredNorm() > tolerance / 100 && powers_.size() < 60) {
      powers_.push_back(power);
      power.noalias() = powers_.back() * powers_.back();
    }
    if (!(power.squaredNorm() <= tolerance)) first_.fill(NAN);
  }

  void solve(const Square& right, Square& x, Square& room) const {
    room.noalias() = first_ * right;
    x.noalias() = room * first_.transpose();
    for (const Square& power : powers_) {
      room.noalias() = power * x;
      x.noalias() += room * power.transpose();
    }
  }

 private:
  Square first_;
  std::vector<Square> powers_;
};

}  // namespace

LyapunovStep lyapunov_step(std::span<const double> start, std::span<const LyapunovTerms> terms,
                           double length, std::span<const double> floors, double tolerance) {
  constexpr int kMostSweeps = 20;
  static const RadauWeights weights;
  const Eigen::Index size = std::ssize(floors);
  const auto read = [size](std::span<const double> rows) -> Square {
    return Eigen::Map<const Square>(rows.data(), size, size).transpose();
  };
  // Coordinates may differ by many powers of ten, so each is counted in units of its own spread.
  const Eigen::Map<const Eigen::VectorXd> least(floors.data(), size);
  const Eigen::VectorXd units =
      least + (read(start) + length * read(terms.back().source)).diagonal().cwiseAbs().cwiseSqrt();
  const Square entry_units = units * units.transpose();
  const Square first = read(start).cwiseQuotient(entry_units);

  std::vector<SmithSolver> solvers;
  std::array<Square, kStages> sources;
  for (int i = 0; i < kStages; ++i) {
    const double part = length * weights.lower(i, i);
    const Square slope =
        units.cwiseInverse().asDiagonal() * read(terms[i].slope) * units.asDiagonal();
    solvers.emplace_back(0.5 * Square::Identity(size, size) - part * slope, tolerance);
    sources[i] = part * read(terms[i].source).cwiseQuotient(entry_units);
  }

  std::array<Square, kStages> values;
  std::array<Square, kStages> pushes;  // h F_i
  values.fill(first);
  pushes.fill(Square::Zero(size, size));
  std::array<Square, kStages> earlier_pushes;
  Square known;
  Square right;
  Square room;
  Square change;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    earlier_pushes = pushes;
    change = values.back();
    for (int i = 0; i < kStages; ++i) {
      known = first;
      for (int j = 0; j < kStages; ++j) {
        known += (weights.whole(i, j) - weights.lower(i, j)) * earlier_pushes[j];
        if (j < i) known += weights.lower(i, j) * pushes[j];
      }
      right = known + sources[i];
      solvers[i].solve(right, values[i], room);
      pushes[i] = (values[i] - known) / weights.lower(i, i);
    }
    change = (change - values.back()).cwiseAbs();
    const Eigen::VectorXd spreads =
        values.back().diagonal().cwiseAbs().cwiseSqrt() + least.cwiseQuotient(units);
    room.noalias() = tolerance * spreads * spreads.transpose();
    if (sweep > 0 && !(change.array() > room.array()).any()) break;
  }

  static constexpr std::array kPlaces{
      0.0, kRadauPlaces[0], kRadauPlaces[1], kRadauPlaces[2], kRadauPlaces[3], kRadauPlaces[4]};
  std::vector<std::vector<double>> solution{{start.begin(), start.end()}};
  for (const Square& value : values) {
    room = (value + value.transpose()).cwiseProduct(entry_units) / 2;
    solution.emplace_back(room.data(), room.data() + room.size());
  }
  LyapunovStep step{{kPlaces, std::move(solution)}};
  change = change.cwiseProduct(entry_units);
  // On [0, 1], Chebyshev's polynomial of degree 5 has the highest coefficient 2⁹.
  for (const double highest : step.solution.highest_coefficient())
    step.error.push_back(highest / 512 + std::copysign(change(std::ssize(step.error)), highest));
  return step;
}

}  // namespace learnsweep
