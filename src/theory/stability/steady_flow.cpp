#include "theory/stability/steady_flow.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "models/core/update_facts.hpp"
#include "models/likelihoods/tail_caveat.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep::stability {
namespace {

/// The eigenvalues of a larger Jacobian take too long.
constexpr std::size_t kMostCoordinates = 600;
constexpr double kLatestProbe = 1e15;
constexpr double kModestDistance = 0.03;
constexpr double kFastRelaxation = 30;

/// Evenly between −1 and 1, and the same in every run.
std::vector<double> scattered_numbers(std::size_t count, unsigned variant) {
  std::mt19937 random(variant);
  std::vector<double> numbers(count);
  for (double& number : numbers) number = static_cast<double>(random()) / 0x1p31 - 1;
  return numbers;
}

}  // namespace

SteadyFlow::SteadyFlow(std::unique_ptr<Flow> flow, Allowance& allowance)
    : flow_(std::move(flow)),
      allowance_(allowance),
      start_(flow_->start()),
      grams_(flow_->grams()),
      held_(flow_->invariants(start_)) {}

std::unique_ptr<SteadyFlow> SteadyFlow::of(const Process& process, Allowance& allowance,
                                           std::string& obstacle) {
  const auto decline = [&](std::string sentence) {
    obstacle = std::move(sentence);
    return nullptr;
  };
  std::unique_ptr<Flow> flow = has_true_drift(process) ? grouped_flow(process) : nullptr;
  if (!flow) {
    const std::string reason = process.why_no_flow();
    return decline("No flow: " + (reason.empty() ? "the model defines none" : reason) + ".");
  }
  if (process.theory_caveat().find(kNoiseSpoilsTheory) != std::string::npos)
    return decline(kNoiseSpoilsTheory);
  auto steady = std::make_unique<SteadyFlow>(std::move(flow), allowance);
  if (steady->depends_on_time()) return decline("No fixed point: the flow depends on time.");
  if (steady->start().size() > kMostCoordinates) {
    return decline(fmt::format("The flow has over {} variables, too many for its eigenvalues.",
                               kMostCoordinates));
  }
  return steady;
}

bool SteadyFlow::depends_on_time() const {
  if (!flow_->jumps(kLatestProbe).empty()) return true;
  // At the start itself, a rate may vanish at all times.
  const Place at = moved(start_, kModestDistance, askew(0));
  const std::vector<double> first = rates(at);
  const auto agree = [](double a, double b) {
    return std::isnan(a) == std::isnan(b) && !(std::abs(a - b) > 1e-9 * std::abs(a) + 1e-300);
  };
  for (double alpha = 0.0137; alpha < kLatestProbe; alpha *= alpha < 1e4 ? 1.7 : 17) {
    if (!std::ranges::equal(first, rates(at, alpha), agree)) return true;
  }
  return false;
}

const SteadyFlow* SteadyFlow::with_other_nodes() const {
  if (!other_ && flow_->roughness().relative > 0) {
    if (std::unique_ptr<Flow> other = flow_->with_other_nodes())
      other_ = std::make_unique<SteadyFlow>(std::move(other), allowance_);
  }
  return other_.get();
}

std::vector<double> SteadyFlow::rates(const Place& at, double alpha) const {
  allowance_.spend(flow_->drift_seconds());
  std::vector<double> rate(at.size());
  flow_->drift(alpha, at, rate);
  return rate;
}

std::vector<double> SteadyFlow::violations(const Place& at) const {
  if (held_.empty()) return {};
  std::vector<double> values = flow_->invariants(at);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = (values[i] - held_[i]) / (held_[i] != 0 ? held_[i] : 1);
  return values;
}

double SteadyFlow::observable(const char* name, const Place& at) const {
  const std::array wanted{Quantity{.name = name}};
  Columns columns = blank_columns(wanted, 1);
  flow_->report(0, at, Recorder(wanted, columns, 0));
  return columns[0][0];
}

std::vector<double> SteadyFlow::units(const Place& at) const {
  std::vector<double> sizes(at.size());
  flow_->magnitudes(at, sizes);
  for (std::size_t i = 0; i < at.size(); ++i) {
    sizes[i] = std::max(sizes[i], std::abs(at[i]));
    if (!(sizes[i] > 0)) sizes[i] = 1;
  }
  return sizes;
}

double SteadyFlow::distance(const Place& from, const Place& to) const {
  const std::vector<double> sizes = units(from);
  double largest = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double gap = std::abs(to[i] - from[i]) / sizes[i];
    largest = std::max(largest, std::isnan(gap) ? HUGE_VAL : gap);
  }
  return largest;
}

std::vector<double> SteadyFlow::inward(unsigned variant) const {
  const std::vector<double> spread =
      variant > 0 ? scattered_numbers(start_.size(), variant) : std::vector<double>(start_.size());
  std::vector<double> direction(start_.size());
  for (const auto [first, size] : grams_) {
    for (std::size_t k = 0; k < size; ++k) {
      const std::size_t diagonal = first + k * (k + 3) / 2;
      direction[diagonal] = std::exp2(spread[diagonal]);
    }
  }
  return direction;
}

std::vector<double> SteadyFlow::askew(unsigned variant) const {
  std::vector<double> direction = inward(0);
  const std::vector<double> spread = scattered_numbers(direction.size(), 100 + variant);
  for (std::size_t i = 0; i < direction.size(); ++i)
    direction[i] += std::copysign(0.2, spread[i]) + 0.5 * spread[i];
  return direction;
}

Place SteadyFlow::moved(const Place& at, double size, std::span<const double> direction) const {
  Place place = units(at);
  for (std::size_t i = 0; i < at.size(); ++i) place[i] = at[i] + size * direction[i] * place[i];
  return nearest_state(std::move(place));
}

Place SteadyFlow::nearest_state(Place at) const {
  for (const Flow::Gram gram : grams_) {
    const auto for_each_entry = [&](const auto& body) {
      for (std::size_t k = 0, i = gram.first; k < gram.size; ++k) {
        for (std::size_t l = 0; l <= k; ++l) body(k, l, at[i++]);
      }
    };
    Matrix matrix(gram.size, gram.size);
    for_each_entry([&](auto k, auto l, double entry) { matrix(k, l) = entry; });
    if (Cholesky(matrix).positive()) continue;
    const Matrix root = semidefinite_root(matrix, 0);
    for_each_entry([&](auto k, auto l, double& entry) { entry = root.gram(k, l); });
  }
  return at;
}

const std::vector<double>& SteadyFlow::mobilities() const {
  if (!mobilities_.empty()) return mobilities_;
  std::vector<double> shares(start_.size(), 1);
  if (flow_->stride() > 0) {
    Place at = moved(start_, kModestDistance, inward(0));
    const std::vector<double> sizes = units(at);
    const std::vector<double> here = rates(at);
    for (std::size_t i = 0; i < at.size(); ++i) {
      const double step = 1e-3 * sizes[i];
      const double kept = std::exchange(at[i], at[i] + step);
      const double relaxation = std::abs(rates(at)[i] - here[i]) / step;
      if (relaxation > kFastRelaxation) shares[i] = kFastRelaxation / relaxation;
      at[i] = kept;
    }
  }
  return mobilities_ = std::move(shares);
}

std::vector<double> SteadyFlow::paces(const Place& at) const {
  const std::vector<double> sizes = units(at);
  const std::vector<double> here = rates(at);
  std::vector<double> fastest(at.size());
  for (unsigned variant = 0; variant < 3; ++variant) {
    Place place = moved(at, kModestDistance, askew(variant));
    for (std::size_t i = 0; i < at.size(); ++i)
      place[i] = std::lerp(at[i], place[i], mobilities()[i]);
    const std::vector<double> there = rates(place);
    for (std::size_t i = 0; i < at.size(); ++i) {
      const double pace = std::abs(there[i] - here[i]) / (kModestDistance * sizes[i]);
      if (std::isfinite(pace)) fastest[i] = std::max(fastest[i], pace);
    }
  }
  return fastest;
}

bool TieCheck::loosen(Ties& ties, const Place& at) {
  if (!ties.ties_any()) return false;
  const std::vector<double> rates = flow_.rates(at);
  std::vector<double> tolerances = flow_.units(at);
  for (std::size_t i = 0; i < at.size(); ++i)
    tolerances[i] = tolerances[i] * paces_[i] + std::abs(rates[i]);
  if (const SteadyFlow* other = flow_.with_other_nodes()) {
    const std::vector<double> others = other->rates(at);
    for (std::size_t i = 0; i < at.size(); ++i) {
      if (tolerances[i] > 0)
        noise_ = std::max(noise_, 4 * std::abs(others[i] - rates[i]) / tolerances[i]);
    }
  }
  const double noise = std::max(10 * flow_.flow().roughness().relative, noise_);
  for (double& tolerance : tolerances) tolerance *= std::min(noise, 0.03);
  return ties.loosen(rates, tolerances);
}

}  // namespace learnsweep::stability
