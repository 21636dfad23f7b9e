// Chooses how a network's averages are taken: in closed form or by series, wherever the error is a
// sum of suitable ridges, and otherwise over a grid of all fields.
#include "models/rules/network_theory.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "models/units/gradient_averages.hpp"

namespace learnsweep {
namespace {

constexpr double kLongestAverage = 0.03;

/// In the order of their accuracy.
enum class Method : std::uint8_t { closed, polynomial, series, relu, grid };

Method method_for(const Network& network, const std::optional<std::vector<Ridge>>& ridges) {
  if (!ridges) return Method::grid;
  if (const auto activation = common_activation(*ridges); activation && !network.shape().has_biases)
    return activation == Activation::relu ? Method::relu : Method::closed;
  const auto all_are = [&](auto property) {
    return std::ranges::all_of(
        *ridges, [&](const Ridge& ridge) { return std::invoke(property, *ridge.function); });
  };
  if (all_are(&UnitFunction::is_polynomial)) return Method::polynomial;
  return all_are(&UnitFunction::is_smooth) ? Method::series : Method::grid;
}

Integrand power_of(Integrand force, int power) {
  // An increment has a field as a further factor.
  return {power * std::max(force.degree, 1),
          std::min(power * force.growth, 2 * force.growth + 2) + (power > 2 ? 2 : 0),
          force.is_smooth, power * force.noise_degree};
}

/// The least accurate method at any time, and the time of one average by it.
struct Plan {
  Plan(const Network& network, const NetworkForces& forces) {
    const auto students = static_cast<double>(network.shape().students);
    const auto teachers = static_cast<double>(network.shape().teachers);
    double units = students + teachers;
    RuleState state{Overlaps::zero(network.shape().students, network.shape().teachers)};
    for (int n = 0; n < (network.teacher().changes() ? 12 : 1);
         ++n, state.alpha = 4 * state.alpha + 0.37) {
      const auto ridges = forces.is_square_gradient ? network.ridges(state) : std::nullopt;
      method = std::max(method, method_for(network, ridges));
      if (ridges) units = std::max(units, static_cast<double>(ridges->size()));
    }
    const double pairs = students * (students + 1) / 2;
    const double each = network.activation().nanoseconds(true);
    const auto grid = static_cast<double>(network.grid_copies() *
                                          ExampleGrid::count_for(network.shape().students,
                                                                 network.shape().teachers,
                                                                 power_of(forces.force, 2)));
    const double node = network.teacher().nanoseconds() + forces.nanoseconds +
                        students * (each + 3 + 0.5 * (teachers + students)) + teachers;
    const std::array nanoseconds{
        1000 + pairs * units * (12 + 1.5 * units),
        2000 * units + pairs * units * (600 + 40 * units),
        15'000 * units + (pairs - 0.9 * students) * units * (9000 + 1500 * each),
        pairs * units * units * 300, grid * node};
    seconds = 1e-9 * nanoseconds.at(static_cast<std::size_t>(method)) +
              (network.teacher().changes() ? 1e-5 : 0);
  }

  Method method = Method::closed;
  double seconds = 0;
};

UnitFields fields_of(std::span<const Ridge> ridges, const OrderParameters& split, double noise) {
  const std::size_t students = split.r.rows();
  UnitFields fields{students, ridges, Matrix(ridges.size(), ridges.size()), noise};
  for_each_pair(ridges.size(), [&](auto a, auto b) {
    double sum = a < students ? split.q(a, b) : 0;
    for (std::size_t m = 0; m < split.r.columns(); ++m)
      sum += ridges[a].loadings[m] * ridges[b].loadings[m];
    fields.covariance(a, b) = fields.covariance(b, a) = sum;
  });
  return fields;
}

std::optional<MeanForces> gradient_forces(const Network& network, const NetworkForces& forces,
                                          const FlowPlace& place, bool is_check) {
  const Precision precision = place.is_sketch ? Precision::sketch
                              : is_check      ? Precision::finer
                                              : Precision::usual;
  const OrderParameters& split = place.split;
  const std::size_t students = split.r.rows();
  // S itself serves for the covariances, so L is left at 0.
  const auto ridges =
      network.ridges({{split.r, Matrix(students, students)}, 0, place.scalars, place.alpha});
  const Method method = method_for(network, ridges);
  if (!ridges || method == Method::grid) return std::nullopt;
  const UnitFields fields = fields_of(*ridges, split, network.noise());
  const GradientAverages averages = method == Method::relu     ? relu_averages(fields, precision)
                                    : method != Method::closed ? series_averages(fields, precision)
                                    : common_activation(*ridges) == Activation::erf
                                        ? erf_averages(fields)
                                        : linear_averages(fields);
  const double fading = RateSchedule{1, forces.rate.decay, forces.rate.time}.rate(place.alpha);
  const auto gain = [&](std::size_t k) { return -fading * forces.rate.eta * fields.weight(k); };
  MeanForces mean(students, split.r.columns());
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t a = 0; a < fields.count(); ++a) {
      const double slope = gain(k) * averages.slopes(k, a);
      for (std::size_t m = 0; m < split.r.columns(); ++m)
        mean.with_teacher(k, m) += slope * (*ridges)[a].loadings[m];
      for (std::size_t l = 0; l < students && a < students; ++l)
        mean.with_across(k, l) += slope * split.q(a, l);
    }
    for (std::size_t l = 0; l <= k; ++l)
      mean.with_force(k, l) = gain(k) * gain(l) * averages.with_force(k, l);
    if (forces.output_rate > 0)
      mean.on_scalars.push_back(fading * forces.output_rate * averages.with_output[k]);
  }
  for (std::size_t k = 0; k < students && forces.bias_rate > 0; ++k)
    mean.on_scalars.push_back(-fading * forces.bias_rate * fields.weight(k) *
                              averages.with_slope[k]);
  mean.decay = forces.rate.shrinkage(place.alpha);
  return mean;
}

/// The grid is laid when it is first needed, since many flows are built only to be asked their
/// cost.
struct GridNodes {
  const Network* network;
  Integrand integrand;
  unsigned variant;
  std::optional<ExampleGrid> grid;

  Nodes operator()(double alpha, const RuleState& state) {
    if (!grid)
      grid.emplace(network->shape().students, network->shape().teachers, integrand, variant);
    return network->nodes(*grid, state.overlaps, alpha);
  }
};

Quadrature quadrature_for(const Network& network, const NetworkForces& forces, const Plan& plan,
                          bool is_check) {
  const unsigned variant = is_check ? 1 : 0;
  Quadrature quadrature{.seconds = plan.seconds};
  quadrature.nodes = GridNodes{&network, power_of(forces.force, 2), variant};
  quadrature.spread_nodes = GridNodes{&network, power_of(forces.force, 4), variant};
  if (forces.is_square_gradient) {
    quadrature.forces = [&network, forces, is_check](const FlowPlace& place) {
      return gradient_forces(network, forces, place, is_check);
    };
  }
  if (plan.method == Method::series) quadrature.roughness = {.relative = 1e-7};
  // Rounding in the angles between nearly parallel units sets a floor.
  if (plan.method == Method::relu) quadrature.roughness = {.relative = 1e-8, .absolute = 1e-11};
  if (plan.method == Method::grid) {
    quadrature.roughness =
        forces.force.is_smooth ? Flow::Roughness{3e-7, 0} : Flow::Roughness{1e-4, 1e-6};
  }
  if (!is_check)
    quadrature.with_other_nodes = [&network, forces, plan] {
      return quadrature_for(network, forces, plan, true);
    };
  return quadrature;
}

}  // namespace

std::string why_no_averages(const Network& network, const NetworkForces& forces) {
  if (network.shape().is_wide)
    return fmt::format("it needs K and M of at most {}, and N of at least K + M", kMaxUnits);
  if (network.draws_labels() && !network.shape().classifies)
    return "for several units it is worked out only with Gaussian noise on real labels";
  // Small networks are never out of reach.
  const std::size_t copies = network.shape().classes > 0 ? 1 : network.grid_copies();
  return network.shape().students + network.shape().teachers > 8 &&
                 Plan(network, forces).seconds > kLongestAverage * static_cast<double>(copies)
             ? "the averages over so many units would take too long"
             : "";
}

bool has_affordable_variances(const Network& network) {
  const Target::Shape& shape = network.shape();
  const UnitCounts counts = shape.counts();
  return RowLayout(shape.students, shape.teachers, 1, 1, counts.outputs + counts.biases).size <=
         kMostFluctuating;
}

std::unique_ptr<Flow> network_flow(const RuleProcess& process, const Network& network,
                                   const NetworkForces& forces) {
  if (!why_no_averages(network, forces).empty()) return nullptr;
  return flow_by_quadrature(process, quadrature_for(network, forces, Plan(network, forces), false));
}

}  // namespace learnsweep
