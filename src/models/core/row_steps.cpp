#include "models/core/row_steps.hpp"

#include <cmath>

#include "models/core/overlaps.hpp"

namespace learnsweep {

void average_rows(const RowLayout& layout, double speed, double step, std::span<const double> at,
                  std::span<double> rate) {
  const std::size_t first = layout.rows - layout.students;
  const auto gap = [&](std::size_t to, std::size_t from) {
    return at[to] - at[from] + step * (rate[to] - rate[from]);
  };
  const auto approach = [&](std::size_t to, std::size_t from) {
    rate[from] += speed * gap(to, from);
  };
  for (std::size_t s = 0; s < layout.shells; ++s) {
    for_each_pair(layout.students, [&](auto k, auto l) {
      const std::size_t both = layout.across(s, first + k, first + l);
      const std::size_t left = layout.across(s, k, first + l);
      const std::size_t right = layout.across(s, first + k, l);
      rate[both] += speed * (gap(left, both) + gap(right, both) +
                             step * speed * (gap(layout.across(s, k, l), left) - gap(right, both)));
    });
    for (std::size_t k = 0; k < layout.students; ++k) {
      for (std::size_t j = 0; j < first; ++j)
        approach(layout.across(s, k, j), layout.across(s, first + k, j));
      for (std::size_t m = 0; m < layout.teachers; ++m)
        approach(layout.along(s, k, m), layout.along(s, first + k, m));
    }
  }
  for (std::size_t n = 0; n < layout.scalars; ++n)
    approach(layout.scalar(0, n), layout.scalar(layout.sets - 1, n));
}

void turn_teachers(const RowLayout& layout, double speed, double step, std::span<const double> at,
                   std::span<double> rate) {
  if (speed == 0) return;
  const double loss = step > 0 ? -std::expm1(-speed * step) / step : speed;
  const auto overlap = [&](std::size_t i, std::size_t m) {
    return at[layout.along(0, i, m)] + step * rate[layout.along(0, i, m)];
  };
  for_each_pair(layout.rows, [&](auto i, auto j) {
    for (std::size_t m = 0; m < layout.teachers; ++m)
      rate[layout.across(0, i, j)] += loss * (2 - step * loss) * overlap(i, m) * overlap(j, m);
  });
  layout.for_each_overlap(
      layout.rows, [&](auto i, auto m) { rate[layout.along(0, i, m)] -= loss * overlap(i, m); });
}

}  // namespace learnsweep
