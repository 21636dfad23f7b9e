// Opper's (4) and (5), for a likelihood of K fields. Let X be the KN × K matrix that shows the
// input to each unit, so that the fields h = Xᵀw have the covariance V = XᵀCX = L Lᵀ. Write the
// fields as h + Lξ, and let the label give ξ the mean m and the covariance G Gᵀ. With T = C X L⁻ᵀ,
//   w += T m,    C += (TG)(TG)ᵀ − T Tᵀ.
// This equals the form with derivatives of ln Z, and is 2K moves of the kind that one field makes.

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/posterior/belief.hpp"
#include "models/posterior/field_problem.hpp"

namespace learnsweep {
namespace {

/// The Cholesky factor of the part that is in use.
Triples lower_factor(Triples covariance, Eigen::Index units) {
  covariance.diagonal().tail(kMaxFields - units).setOnes();
  const Eigen::LLT<Triples> cholesky(covariance);
  Triples factor = cholesky.matrixL();
  if (cholesky.info() != Eigen::Success || !factor.allFinite()) lose_positivity();
  factor.diagonal().tail(kMaxFields - units).setZero();
  return factor;
}

}  // namespace

void Belief::absorb(std::span<const double> input,
                    const std::function<Moments(FieldProblem&)>& posterior, const Fading& fading) {
  const auto units = std::ssize(directions_);
  const auto field = [&](std::span<const double> vector, Eigen::Index unit) {
    return dot(vector.subspan(unit * input.size(), input.size()), input);
  };
  for (std::size_t j = 0; j < covariance_.columns(); ++j) {
    for (Eigen::Index k = 0; k < units; ++k)
      directions_[k][place(j)] = field(covariance_.column(j), k);
  }
  FieldProblem problem{.units = units};
  Triples variance = Triples::Zero();
  for (Eigen::Index k = 0; k < units; ++k) {
    problem.field[k] = field(mean_, k);
    for (Eigen::Index l = 0; l <= k; ++l) variance(k, l) = field(directions_[k], l);
  }
  problem.factor = lower_factor(variance, units);
  const Moments moments = posterior(problem);
  const Triples remaining = lower_factor(moments.covariance(), units);

  for (Eigen::Index k = 0; k < units; ++k) {
    for (Eigen::Index j = 0; j < k; ++j)
      scale_and_add(1, directions_[k], -problem.factor(k, j), directions_[j]);
    scale(directions_[k], 1 / problem.factor(k, k));
    move_along(directions_[k], {moments.mean()[k], -1});
  }
  for (Eigen::Index j = 0; j < units; ++j) {
    scale(directions_[j], remaining(j, j));
    for (Eigen::Index k = j + 1; k < units; ++k)
      scale_and_add(1, directions_[j], remaining(k, j), directions_[k]);
    move_along(directions_[j], {0, 1}, j + 1 == units ? fading : Fading());
  }
}

}  // namespace learnsweep
