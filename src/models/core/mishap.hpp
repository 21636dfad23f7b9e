#pragma once

#include <cmath>
#include <cstddef>
#include <string_view>

#include <fmt/format.h>

#include "learnsweep/models/archive.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "models/catalog/formulas.hpp"
#include "models/core/rule.hpp"

namespace learnsweep {

/// The first example on which a typed rule gave NaN. A lane cannot stop by itself, so the reason
/// waits for the next recording.
struct Mishap {
  static constexpr double kArchived = 3;

  double alpha = -1;
  double field = 0;
  double label = 0;

  void look_for(const Exchange& exchange, std::size_t lane, double now) {
    // Past this the weights have diverged already, and are the cause.
    constexpr double kLargestField = 1e12;
    for (std::size_t k = 0; k < exchange.force.size(); ++k) {
      if (!(std::abs(exchange.field[k][lane]) + std::abs(exchange.output[k][lane]) < kLargestField))
        return;
    }
    for (std::size_t k = 0; k < exchange.force.size() && alpha < 0; ++k) {
      if (std::isnan(exchange.force[k][lane]))
        *this = {now, exchange.field[k][lane], exchange.label[lane]};
    }
  }

  void throw_if_met(std::string_view key) const {
    if (alpha < 0) return;
    throw UndefinedFormula(
        key, fmt::format("alpha = {:.6g}, with h = {:.6g} and y = {:.6g}", alpha, field, label));
  }

  void archive(Archive& archive) {
    for (double* number : {&alpha, &field, &label}) archive(*number);
  }
};

/// `look_for` in all lanes.
inline void watch_for_nan(const Exchange& exchange, std::span<Mishap> mishaps, std::int64_t step,
                          double size) {
  xsimd::batch_bool<double> found(false);
  for (const Lanes& force : exchange.force) {
    for_each_pack(exchange.count,
                  [&](std::size_t i) { found = found || xsimd::isnan(load(&force[i])); });
  }
  if (!xsimd::any(found)) [[likely]]
    return;
  for (std::size_t lane = 0; lane < exchange.count; ++lane)
    mishaps[lane].look_for(exchange, lane, static_cast<double>(step) / size);
}

}  // namespace learnsweep
