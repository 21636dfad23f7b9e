// For relu, the averages over two fields are arc-cosine kernels. That over four,
//
//     E[θ(u_k) θ(u_l) relu(u_a) relu(u_b)],
//
// factorises if the covariances between the pairs (k, l) and (a, b) are multiplied by t = 0. By
// Price's theorem its derivative in t is an average over three fields, which has a closed form.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "learnsweep/numerics/simd.hpp"
#include "models/units/gradient_averages.hpp"
#include "numerics/four_sums.hpp"

namespace learnsweep {
namespace {

constexpr double kOverTwoPi = 0.5 / std::numbers::pi;

struct ArcCosine {
  ArcCosine(const Matrix& c, std::size_t a, std::size_t b)
      : area(a == b ? 0 : std::sqrt(std::max(c(a, a) * c(b, b) - c(a, b) * c(a, b), 0.0))),
        steps(c(a, a) * c(b, b) > 0 ? kOverTwoPi * std::atan2(area, -c(a, b)) : 0.25),
        ramps(kOverTwoPi * area + c(a, b) * steps) {}

  double area;
  double steps;  ///< E[θ θ], with θ(0) = ½
  double ramps;  ///< E[relu relu]
};

/// Nodes that crowd towards t = 1, where repeated fields make the integrand steep.
struct Path {
  explicit Path(std::span<const double> edges) {
    std::vector<Node> nodes;
    for (std::size_t i = 1; i < edges.size(); ++i) add_panel(nodes, edges[i - 1], edges[i]);
    for (const auto& [x, weight] : nodes) {
      times.push_back(1 - x * x * x * x);
      weights.push_back(4 * x * x * x * weight);
    }
    count = nodes.size();
    times.resize(padded(count));
    weights.resize(padded(count));
  }

  std::size_t count;
  std::vector<double> times;
  std::vector<double> weights;
};

/// The part of the integral over t in which u_i = 0, and p is the other of k and l.
double path_integral(const Matrix& c, std::size_t i, std::size_t p, std::size_t a, std::size_t b,
                     const Path& path) {
  if (!(c(i, i) > 0)) return 0;
  const auto given = [&](std::size_t u, std::size_t v) { return c(i, u) * c(i, v) / c(i, i); };
  const bool is_open = c(p, p) - given(p, p) > 1e-14 * c(p, p);
  const auto with_p = [&](std::size_t u) { return is_open ? c(p, u) - given(p, u) : 0; };
  const Pack pp(with_p(p));
  const std::array shares{with_p(a), with_p(b), given(a, a), given(a, b), given(b, b)};
  FourSums sum;
  for (std::size_t n = 0; n < path.count; n += kPackSize) {
    const Pack t = load(&path.times[n]);
    const Pack pa = t * shares[0];
    const Pack pb = t * shares[1];
    const Pack aa = c(a, a) - t * t * shares[2];
    const Pack ab = c(a, b) - t * t * shares[3];
    const Pack bb = c(b, b) - t * t * shares[4];
    const Pack determinant =
        pp * (aa * bb - ab * ab) - pa * (pa * bb - pb * ab) + pb * (pa * ab - pb * aa);
    const Pack volume = a == b ? Pack(0.0) : sqrt(max(determinant, Pack(0.0)));
    // One field is 0 too, and the other two are positive.
    const auto face = [&](const Pack& variance, const Pack& partial, const Pack& with_a,
                          const Pack& with_b) {
      const Pack deviation = sqrt(max(variance, Pack(1e-200)));
      const Pack both =
          0.25 + kOverTwoPi * xsimd::atan(partial / fma(deviation, volume, Pack(1e-150)));
      return (c(i, a) * with_b + c(i, b) * with_a) / deviation * both;
    };
    sum.add(n, load(&path.weights[n]) *
                   (face(pp, ab * pp - pa * pb, pa, pb) + face(aa, pb * aa - pa * ab, aa, ab) +
                    face(bb, pa * bb - pb * ab, ab, bb)));
  }
  return kOverTwoPi * sum.total() / std::sqrt(c(i, i));
}

}  // namespace

GradientAverages relu_averages(const UnitFields& fields, Precision precision) {
  static const std::array paths{Path(std::array{0.0, 1.0}), Path(std::array{0.0, 0.45, 1.0}),
                                Path(std::array{0.0, 0.15, 0.35, 0.65, 1.0})};
  const Path& path = paths.at(static_cast<std::size_t>(precision));
  const Matrix& c = fields.covariance;
  GradientAverages averages(fields);
  double mean_square = fields.noise * fields.noise;
  for (std::size_t a = 0; a < fields.count(); ++a) {
    for (std::size_t b = 0; b < fields.count(); ++b) {
      const ArcCosine pair(c, a, b);
      mean_square += fields.weight(a) * fields.weight(b) * pair.ramps;
      if (a >= fields.students) continue;
      averages.slopes(a, b) += fields.weight(b) * pair.steps;
      if (pair.area > 0)
        averages.slopes(a, a) += fields.weight(b) * kOverTwoPi * pair.area / c(a, a);
      averages.with_output[a] += fields.weight(b) * pair.ramps;
    }
  }
  for (std::size_t k = 0; k < fields.students; ++k) {
    for (std::size_t l = 0; l <= k; ++l) {
      double& sum = averages.with_force(k, l) = ArcCosine(c, k, l).steps * mean_square;
      for (std::size_t a = 0; a < fields.count(); ++a) {
        for (std::size_t b = 0; b <= a; ++b) {
          const double first = path_integral(c, k, l, a, b, path);
          const double second = k == l ? first : path_integral(c, l, k, a, b, path);
          sum += (a == b ? 1 : 2) * fields.weight(a) * fields.weight(b) * (first + second);
        }
      }
    }
  }
  return averages;
}

}  // namespace learnsweep
