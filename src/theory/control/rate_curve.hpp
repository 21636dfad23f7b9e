#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace learnsweep::control {

/// A positive learning rate that is linear between knots. A single knot makes it constant.
struct RateCurve {
  std::vector<double> times;  ///< ascending, from 0
  std::vector<double> rates;

  static RateCurve constant(double rate) { return {{0}, {rate}}; }

  /// Where a time lies: so far along from the knot `left` to the next. It needs two knots.
  struct Place {
    std::size_t left;
    double part;
  };
  [[nodiscard]] Place place_of(double time) const;
  [[nodiscard]] double at(double time) const;
  /// Leaves the curve as it is.
  void add_knot(double time);
  /// As a value of the key `schedule`, for a model whose own rate is `unit`.
  [[nodiscard]] std::string formula(double unit, int digits = 17) const;
};

}  // namespace learnsweep::control
