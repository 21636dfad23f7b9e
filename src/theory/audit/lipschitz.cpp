#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "theory/audit/conditions.hpp"

namespace learnsweep {
namespace {

constexpr std::array kRadii{1e-3, 1e-5, 1e-7};
/// A square-root singularity makes the quotient grow tenfold from one radius to the next.
constexpr double kSingularGrowth = 3;
/// Quotients below this are the error of the flow's quadrature, divided by a small distance.
constexpr double kNegligibleQuotient = 0.05;

double distance(const Order& first, Order second) {
  for (std::size_t i = 0; i < first.size(); ++i) second[i] -= first[i];
  return norm(second);
}

/// The largest |G(Q′) − G(Q)|/|Q′ − Q| over random states Q′ within about `radius` of Q.
double steepest_quotient(const Flow& flow, const Situation& centre, double radius, StepProbe& probe,
                         std::uint64_t seed) {
  constexpr std::size_t kNeighbours = 24;
  constexpr int kAttempts = 2000;
  const auto drift = [&](const Order& order) {
    Order rate(order.size());
    flow.order_drift(centre.alpha, order, rate);
    return rate;
  };
  const Order rate = drift(centre.order);
  const double reach = radius * std::max(norm(centre.order), 1.0);
  // The same directions at every radius, so that a smooth flow gives the same quotients.
  ScalarStream stream({seed}, Purpose::test_sample);
  double steepest = 0;
  std::size_t found = 0;
  for (int attempt = 0; attempt < kAttempts && found < probe.affordable(kNeighbours) + 4;
       ++attempt) {
    // On the edge of the set of states few directions lead inwards, so try sparse ones as well.
    const double share = attempt % 2 == 0 ? 1 : 1 / static_cast<double>(rate.size());
    Order moved = centre.order;
    for (double& value : moved) value += stream.uniform() <= share ? reach * stream.normal() : 0;
    const std::optional<Order> neighbour = probe.nearest(moved);
    if (!neighbour || distance(*neighbour, centre.order) < 0.1 * reach) continue;
    const double quotient = distance(drift(*neighbour), rate) / distance(*neighbour, centre.order);
    if (std::isnan(quotient)) continue;
    steepest = std::max(steepest, quotient);
    ++found;
  }
  return steepest;
}

}  // namespace

Verdict judge_lipschitz(const Flow& flow, std::span<const Situation> path, StepProbe& probe,
                        std::uint64_t seed) {
  Verdict::Numbers times{"alpha"};
  Verdict::Numbers constants{"constant"};
  Verdict verdict{.holds = true};
  for (const Situation& centre : path) {
    std::vector<double> quotients;
    quotients.reserve(kRadii.size());
    for (const double radius : kRadii) {
      quotients.push_back(steepest_quotient(flow, centre, radius, probe, seed));
    }
    times.values.push_back(centre.alpha);
    constants.values.push_back(quotients[2]);
    if (*verdict.holds &&
        quotients[2] > std::max(kSingularGrowth * quotients[1], kNegligibleQuotient)) {
      verdict.holds = false;
      verdict.explanation = fmt::format(
          "At alpha = {:.4g} the flow has no Lipschitz constant: its difference quotient is "
          "{:.3g}, "
          "{:.3g} and {:.3g} within {:g}, {:g} and {:g}.",
          centre.alpha, quotients[0], quotients[1], quotients[2], kRadii[0], kRadii[1], kRadii[2]);
      verdict.evidence = {{"radius", {kRadii.begin(), kRadii.end()}}, {"quotient", quotients}};
    }
  }
  if (*verdict.holds) {
    verdict.explanation = fmt::format(
        "From alpha = 0 to {:.4g} the flow's difference quotients settle as the neighbourhood "
        "shrinks. The largest is {:.3g}.",
        path.back().alpha, std::ranges::max(constants.values));
  }
  verdict.evidence.push_back(std::move(times));
  verdict.evidence.push_back(std::move(constants));
  return verdict;
}

}  // namespace learnsweep
