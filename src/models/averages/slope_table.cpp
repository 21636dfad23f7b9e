// g1 and g2 on a grid in |d|/s and v/width². Here d is h for a classifier and h − y otherwise, and
// s² = v + width² at the start of v's interval.
#include "models/averages/slope_table.hpp"

#include <cmath>
#include <tuple>

#include "models/averages/one_slope.hpp"

namespace learnsweep {
namespace {

constexpr DoublingAxis kDistanceAxis{4, 4};
constexpr DoublingAxis kVarianceAxis{0.25, 2};

}  // namespace

SlopeTable::SlopeTable(std::shared_ptr<const Likelihood> exact)
    : exact_(std::move(exact)),
      classifies_(exact_->classifies()),
      width_(exact_->width()),
      table_([this](GridPlace x, GridPlace y) { return exact_at(x, y); },
             {.tolerance = 3e-7, .most_halvings = 2}) {
  for (std::size_t n = 0; n < kVariances; ++n)
    inverse_scales_[n] = 1 / (width_ * std::sqrt(1 + kVarianceAxis.number({n, -1})));
}

SlopeTable::Table::Values SlopeTable::exact_at(GridPlace x, GridPlace y) const {
  const std::size_t side = x.interval / kDistances;
  const double label = !classifies_ ? 0 : side / 2 == 0 ? 1 : -1;
  const double scale = 1 / inverse_scales_[y.interval];
  const double distance = scale * kDistanceAxis.number({x.interval % kDistances, x.within});
  const auto [g1, g2] = one_slope(*exact_, label, side % 2 == 0 ? distance : -distance,
                                  width_ * width_ * kVarianceAxis.number(y));
  return {g1 * scale, g2 * scale * scale};
}

void SlopeTable::slopes(const SlopeArrays& arrays) const {
  const double inverse_square = 1 / (width_ * width_);
  for (std::size_t i = 0; i < arrays.count; ++i) {
    const double label = arrays.label[i];
    const double distance = classifies_ ? arrays.field[i] : arrays.field[i] - label;
    const GridPlace y = kVarianceAxis.place(arrays.variance[i] * inverse_square);
    if (y.interval < kVariances && (!classifies_ || std::abs(label) == 1)) {
      const double inverse_scale = inverse_scales_[y.interval];
      const GridPlace x = kDistanceAxis.place(std::abs(distance) * inverse_scale);
      const std::size_t side =
          2 * std::size_t{classifies_ && std::signbit(label)} + std::size_t{std::signbit(distance)};
      if (x.interval < kDistances) {
        const auto [values, has_converged] =
            table_.at({side * kDistances + x.interval, x.within}, y);
        arrays.g1[i] = values[0] * inverse_scale;
        arrays.g2[i] = values[1] * (inverse_scale * inverse_scale);
        if (has_converged) continue;
      }
    }
    std::tie(arrays.g1[i], arrays.g2[i]) =
        one_slope(*exact_, label, arrays.field[i], arrays.variance[i]);
  }
}

}  // namespace learnsweep
