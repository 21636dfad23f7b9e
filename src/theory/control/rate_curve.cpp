#include "theory/control/rate_curve.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace learnsweep::control {

RateCurve::Place RateCurve::place_of(double time) const {
  const auto right = std::upper_bound(times.begin() + 1, times.end() - 1, time);
  return {static_cast<std::size_t>(right - times.begin()) - 1,
          std::clamp((time - right[-1]) / (*right - right[-1]), 0.0, 1.0)};
}

double RateCurve::at(double time) const {
  if (rates.size() == 1) return rates[0];
  const auto [left, part] = place_of(time);
  return (1 - part) * rates[left] + part * rates[left + 1];
}

void RateCurve::add_knot(double time) {
  const auto next = static_cast<std::ptrdiff_t>(place_of(time).left) + 1;
  rates.insert(rates.begin() + next, at(time));
  times.insert(times.begin() + next, time);
}

std::string RateCurve::formula(double unit, int digits) const {
  if (rates.size() == 1) return fmt::format("{:.{}g}", rates[0] / unit, digits);
  std::string text = "interpolate(alpha";
  for (std::size_t k = 0; k < times.size(); ++k)
    text += fmt::format(", {:.{}g}, {:.{}g}", times[k], digits, rates[k] / unit, digits);
  return text + ")";
}

}  // namespace learnsweep::control
