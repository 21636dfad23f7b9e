// Pontryagin's adjoint λ(α) is the gradient of the final ln eg with respect to the coordinates at
// time α. For dx/dα = G(x, η) it obeys dλ/dα = −(∂G/∂x)ᵀ λ, and the rate at α acts through λ·∂G/∂η.
#include "theory/control/adjoint.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/LU>

#include "numerics/jacobian.hpp"
#include "theory/follower.hpp"

namespace learnsweep::control {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Parts of a coordinate's smooth scale, and of the rate. The second can be large, since a drift is
/// quadratic in the rate.
constexpr double kCoordinateShift = 1e-3;
constexpr double kRoughShift = 3e-2;
constexpr double kRateShift = 0.02;

/// Central differences, with a row for each coordinate. One on a singular boundary has zeros.
template <class Function>
MatrixXd transposed_slopes(const Flow& flow, const std::vector<double>& at, Eigen::Index outputs,
                           const Function& function, double share = kCoordinateShift) {
  std::vector<double> scales(at.size());
  flow.smooth_scales(at, scales);
  std::vector<Stencil> stencils;
  stencils.reserve(at.size());
  for (const double scale : scales) stencils.push_back({share * scale, share * scale});
  const std::vector<double> rows =
      jacobian([&](auto moved, auto values) { std::ranges::copy(function(moved), values.begin()); },
               outputs, at, stencils);
  MatrixXd slopes = Eigen::Map<const MatrixXd>(rows.data(), std::ssize(at), outputs);
  for (auto row : slopes.rowwise()) {
    if (!row.allFinite()) row.setZero();
  }
  return slopes;
}

/// The drift; or for a single leap, the coordinates after it.
VectorXd motion(const Flow& flow, double time, std::span<const double> at, bool is_leap,
                bool is_sketch = false) {
  VectorXd result(std::ssize(at));
  const std::span out(result.data(), at.size());
  if (is_leap) {
    flow.drift(time * (1 + 1e-15), at, out);
    for (std::size_t i = 0; i < at.size(); ++i) out[i] = at[i] + flow.stride() * out[i];
  } else if (is_sketch && flow.stride() == 0) {
    flow.sketch_drift(time, at, out);
  } else {
    smooth_drift(flow, time, at, out);
  }
  return result;
}

class BackwardPass {
 public:
  BackwardPass(Problem& problem, const RateCurve& curve, const std::vector<double>& at_end)
      : problem_(problem),
        curve_(curve),
        own_(problem.flow_under(curve)),
        faster_(problem.flow_under(curve, 1 + kRateShift)),
        slower_(problem.flow_under(curve, 1 - kRateShift)) {
    const auto error = [&](std::span<const double> at) -> VectorXd {
      return VectorXd::Constant(1, problem.error_at(*own_.flow, problem.horizon(), at));
    };
    adjoint_ = transposed_slopes(*own_.flow, at_end, 1, error,
                                 problem.may_be_rough() ? kRoughShift : kCoordinateShift) /
               error(at_end)[0];
  }

  std::vector<Sensitivity> through(std::span<const Path::Piece> pieces) {
    for (std::size_t i = pieces.size(); i-- > 0;) {
      is_leap_ = pieces[i].is_leap;
      if (is_leap_) {
        sample(pieces[i].begin, pieces[i].at_begin, adjoint_);
        adjoint_ = transposed_jacobian(pieces[i].begin, pieces[i].at_begin) * adjoint_;
      } else {
        step(pieces[i]);
      }
    }
    std::ranges::reverse(samples_);
    return std::move(samples_);
  }

 private:
  /// Radau's implicit method of two stages, since the flow may be stiff.
  void step(const Path::Piece& piece) {
    const double length = piece.end - piece.begin;
    const double late = (piece.begin + 2 * piece.end) / 3;
    const double early = piece.begin + 1e-6 * length;  // on this side of a jump
    const MatrixXd first = length * transposed_jacobian(late, piece.at_two_thirds);
    const MatrixXd second = length * transposed_jacobian(early, piece.at_begin);
    const Eigen::Index size = adjoint_.size();
    MatrixXd system(2 * size, 2 * size);
    system << -5.0 / 12 * first, second / 12, -0.75 * first, -0.25 * second;
    system.diagonal().array() += 1;
    const VectorXd stages = system.partialPivLu().solve(adjoint_.replicate(2, 1).eval());
    adjoint_ = stages.tail(size);
    sample(late, piece.at_two_thirds, 0.75 * length * stages.head(size));
    sample(early, piece.at_begin, 0.25 * length * adjoint_);
  }

  MatrixXd transposed_jacobian(double time, const std::vector<double>& at) {
    problem_.spend(2 * static_cast<double>(at.size()));
    return transposed_slopes(*own_.flow, at, std::ssize(at), [&](std::span<const double> moved) {
      return motion(*own_.flow, time, moved, is_leap_, true);
    });
  }

  void sample(double time, std::span<const double> at, const VectorXd& weights) {
    problem_.spend(3);
    const VectorXd middle = motion(*own_.flow, time, at, is_leap_);
    const double rise = weights.dot(motion(*faster_.flow, time, at, is_leap_) - middle);
    const double fall = weights.dot(motion(*slower_.flow, time, at, is_leap_) - middle);
    const double shift = kRateShift * curve_.at(time);
    if (std::isfinite(rise + fall))
      samples_.push_back(
          {time, (rise - fall) / (2 * shift), std::abs(rise + fall) / shift / shift});
  }

  Problem& problem_;
  const RateCurve& curve_;
  HeldFlow own_;
  HeldFlow faster_;
  HeldFlow slower_;
  VectorXd adjoint_;
  bool is_leap_ = false;  ///< of the current piece
  std::vector<Sensitivity> samples_;
};

}  // namespace

std::vector<Sensitivity> sensitivities(Problem& problem, const RateCurve& curve, const Path& path) {
  return BackwardPass(problem, curve, path.at_end).through(path.pieces);
}

}  // namespace learnsweep::control
