// The fluctuations around the flow: S = N·Cov obeys dS/dα = A S + S Aᵀ + D, where A is the flow's
// Jacobian and D the covariance of one step's increment.
#include "theory/fluctuations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace learnsweep {
namespace {

/// Derivatives are differences over this fraction of a coordinate's smooth scale.
constexpr double kDifferenceStep = 1e-6;

/// One-sided differences, for a flow whose averages are exact.
std::vector<Stencil> narrow_stencils(const Flow& flow, std::span<const double> at,
                                     double coarseness) {
  std::vector<double> scales(at.size());
  flow.smooth_scales(at, scales);
  std::vector<Stencil> stencils;
  for (const double scale : scales)
    stencils.push_back({.ahead = coarseness * kDifferenceStep * scale});
  return stencils;
}

void covariance_rate(const Flow& flow, double alpha, std::span<const double> at,
                     std::span<const double> drift, std::span<const double> covariance,
                     double coarseness, std::span<double> rate) {
  const std::size_t size = at.size();
  flow.diffusion(alpha, at, rate);
  const std::vector<double> slope =
      jacobian([&](auto moved, auto out) { flow.drift(alpha, moved, out); }, size, at,
               narrow_stencils(flow, at, coarseness), drift);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t k = 0; k < size; ++k) {
        rate[i * size + j] += slope[i * size + k] * covariance[k * size + j] +
                              slope[j * size + k] * covariance[i * size + k];
      }
    }
  }
}

/// Extends `own`, which sizes the flow's coordinates, to the entries of S.
OdeProblem::Sizes with_covariance(const Flow& flow, std::size_t size, OdeProblem::Sizes own) {
  return [&flow, size, own = std::move(own)](auto state, auto scales) {
    own(state.first(size), scales.first(size));
    std::vector<double> sizes(size);
    flow.magnitudes(state.first(size), sizes);
    const auto spread = [&](std::size_t i) {
      return std::sqrt(std::abs(state[size + i * (size + 1)])) + 3e-3 * sizes[i];
    };
    for (std::size_t i = 0; i < size * size; ++i)
      scales[size + i] = spread(i / size) * spread(i % size);
  };
}

}  // namespace

bool is_too_large_for_variances(std::span<const double> at) {
  return std::ranges::any_of(at, [](double coordinate) { return std::abs(coordinate) > 1e20; });
}

std::vector<Stencil> wide_stencils(const Flow& flow, std::span<const double> at, double share) {
  std::vector<double> scales(at.size());
  std::vector<double> sizes(at.size());
  flow.smooth_scales(at, scales);
  flow.magnitudes(at, sizes);
  std::vector<Stencil> stencils;
  for (std::size_t j = 0; j < at.size(); ++j) {
    const double step = share * (scales[j] + 1e-4 * sizes[j]);
    // A variance may be too small to step down from.
    stencils.push_back({scales[j] > 2 * step ? step : 0, step});
  }
  return stencils;
}

void add_fluctuations(const Flow& flow, OdeProblem& problem, double coarseness) {
  const std::size_t size = problem.start.size();
  const std::vector<double> start_covariance = flow.start_covariance();
  problem.start.insert(problem.start.end(), start_covariance.begin(), start_covariance.end());
  problem.start.resize(size + size * size);
  problem.rate = [&flow, size, coarseness, drift = problem.rate](double alpha, auto state,
                                                                 auto rate) {
    const auto at = state.first(size);
    drift(alpha, at, rate.first(size));
    std::ranges::fill(rate.subspan(size), 0.0);
    if (is_too_large_for_variances(at)) return;
    covariance_rate(flow, alpha, at, rate.first(size), state.subspan(size), coarseness,
                    rate.subspan(size));
  };
  problem.scales = with_covariance(flow, size, problem.scales);
  problem.reaches = with_covariance(flow, size, problem.reaches);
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
  if (flow.diffusion_seconds() == 0) {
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
