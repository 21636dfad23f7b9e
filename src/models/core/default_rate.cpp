// The default of `eta` on a data file with real labels.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "learnsweep/models/schedule.hpp"
#include "models/catalog/formulas.hpp"
#include "models/core/linear_update.hpp"
#include "models/core/target.hpp"
#include "models/data/shelf.hpp"

namespace learnsweep {
namespace {

/// Σ v_k² at the start. With slopes of at most 1, a network's answer moves at most this many times
/// as far as that of one field.
double gain_of_units(Keys& keys) {
  if (!keys.has_read("output_weights")) return 1;
  const auto units = static_cast<std::size_t>(keys.number("K"));
  if (keys.choice("output_weights") == "1") return static_cast<double>(units);
  const Expression weight = read_formula(keys, "output_weights", kOutputVariables);
  double sum = 0;
  for (std::size_t k = 1; k <= units; ++k) {
    // Random weights may be larger than usual in some replicas.
    const auto square = [&](double z) {
      return std::pow(
          weight.graph.evaluate(weight.root, std::array{static_cast<double>(k), z, 1.0}), 2);
    };
    sum += std::max({0.0, square(-2), square(0), square(2)});
  }
  // Output weights that learn do not stay small.
  return keys.is_set("eta_output") ? std::max(sum, static_cast<double>(units)) : sum;
}

/// By how much the optimiser multiplies a steady force, where that is known to exceed 1.
double gain_of_optimiser(Keys& keys, double batch, double size) {
  const Stepping stepping{.batch = static_cast<std::int64_t>(batch),
                          .optimiser = Optimiser::read(keys)};
  return stepping.is_linear() ? std::max(LinearUpdate(stepping, size).gain(), 1.0) : 1;
}

/// Half the rate up to which descent on the squared error is sure to be stable in the mean square.
/// With single steps it is N/max|x|², at which no example is overshot.
double stable_rate(Keys& keys, const DataFacts& data) {
  const double batch = keys.optional_number("batch").value_or(1);
  const auto size = static_cast<double>(data.features);
  const double curvature =
      gain_of_units(keys) * (data.largest_squared_length + (batch - 1) * data.mean_squared_length) +
      batch * keys.optional_number("weight_decay").value_or(0);
  const double rate = size / (gain_of_optimiser(keys, batch, size) * curvature);
  // Two digits make a good label, and the same point on every machine.
  return rate < 1 ? std::strtod(fmt::format("{:.2g}", rate).c_str(), nullptr) : 1;
}

}  // namespace

double read_eta(Keys& keys) {
  if (keys.is_set("eta") || !keys.is_set_to("task", "data") || !keys.has_read(shelf::kChecksumKey))
    return keys.number("eta");
  const std::optional<DataFacts> data = shelf::facts_of(keys.choice(shelf::kChecksumKey));
  return data && data->classes == 0 ? keys.number("eta", stable_rate(keys, *data))
                                    : keys.number("eta");
}

}  // namespace learnsweep
