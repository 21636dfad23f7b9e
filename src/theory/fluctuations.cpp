#include "theory/fluctuations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace learnsweep {
namespace {

/// Derivatives are differences over this fraction of a coordinate's smooth scale.
constexpr double kDifferenceStep = 1e-6;

}  // namespace

std::vector<double> sizes_of(const Flow& flow, std::span<const double> at) {
  std::vector<double> sizes(at.size());
  flow.magnitudes(at, sizes);
  for (std::size_t i = 0; i < at.size(); ++i) sizes[i] = std::max(sizes[i], std::abs(at[i]));
  return sizes;
}

std::vector<Stencil> narrow_stencils(const Flow& flow, std::span<const double> at,
                                     double coarseness) {
  std::vector<double> scales(at.size());
  flow.smooth_scales(at, scales);
  std::vector<Stencil> stencils;
  stencils.reserve(at.size());
  for (const double scale : scales)
    stencils.push_back({.ahead = coarseness * kDifferenceStep * scale});
  return stencils;
}

std::vector<Stencil> wide_stencils(const Flow& flow, std::span<const double> at, double share) {
  std::vector<double> scales(at.size());
  std::vector<double> sizes(at.size());
  flow.smooth_scales(at, scales);
  flow.magnitudes(at, sizes);
  std::vector<Stencil> stencils;
  stencils.reserve(at.size());
  for (std::size_t j = 0; j < at.size(); ++j) {
    const double step = share * (scales[j] + 1e-4 * sizes[j]);
    // A variance may be too small to step down from.
    stencils.push_back({scales[j] > 2 * step ? step : 0, step});
  }
  return stencils;
}

void report_variances(const Flow& flow, double alpha, std::span<const double> at,
                      std::span<const double> covariance, const Setup& setup,
                      const Recorder& recorder, double coarseness) {
  constexpr std::string_view kPrefix = "theory_var_";
  std::vector<Quantity> observables;
  for (const Quantity& quantity : setup.observables) {
    if (recorder.wants(std::string(kPrefix) + quantity.name)) observables.push_back(quantity);
  }
  Columns values = blank_columns(observables, 1);
  const auto observe = [&](std::span<const double> where, std::span<double> out) {
    setup.record(Recorder(observables, values, 0), alpha,
                 [&](const Recorder& into) { flow.report(alpha, where, into); });
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = values[i][0];
  };
  std::vector<double> centre(observables.size());
  observe(at, centre);
  const std::size_t size = at.size();
  const auto variances_by = [&](const std::vector<Stencil>& stencils) {
    const std::vector<double> slope = jacobian(observe, centre.size(), at, stencils, centre);
    std::vector<double> variances(observables.size());
    for (std::size_t i = 0; i < observables.size(); ++i) {
      for (std::size_t j = 0; j < size; ++j) {
        for (std::size_t k = 0; k < size; ++k)
          variances[i] += slope[i * size + j] * covariance[j * size + k] * slope[i * size + k];
      }
    }
    return variances;
  };
  std::vector<double> variances(observables.size(), std::numeric_limits<double>::quiet_NaN());
  if (!flow.has_costly_diffusion()) {
    variances = variances_by(narrow_stencils(flow, at, coarseness));
  } else {
    // A wide step may cross the edge of the possible states, so it shrinks until two agree.
    std::vector<double> wider = variances;
    for (const double share : {1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8}) {
      const std::vector<double> found = variances_by(wide_stencils(flow, at, share));
      for (std::size_t i = 0; i < found.size(); ++i) {
        if (std::isnan(variances[i]) && std::abs(found[i] - wider[i]) <=
                                            5e-3 * found[i] + 1e-10 * centre[i] * centre[i] + 1e-30)
          variances[i] = found[i];
      }
      if (std::ranges::none_of(variances, [](double x) { return std::isnan(x); })) break;
      wider = found;
    }
  }
  for (std::size_t i = 0; i < observables.size(); ++i)
    recorder.set(std::string(kPrefix) + observables[i].name, std::max(variances[i], 0.0));
}

}  // namespace learnsweep
