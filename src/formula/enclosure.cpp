#include "formula/enclosure.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace learnsweep::formula {
namespace {

constexpr double kNoBound = std::numeric_limits<double>::infinity();

struct Range {
  double low = -kNoBound;
  double high = kNoBound;
};

/// For an operation whose extremes lie at the corners.
Range at_corners(Op op, const Range& a, const Range& b) {
  Range range{kNoBound, -kNoBound};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      const double value = is_product(op) && (x == 0 || y == 0) ? 0 : compute(op, x, y, 0);
      if (std::isnan(value)) return {};
      range = {std::min(range.low, value), std::max(range.high, value)};
    }
  }
  return range;
}

Range of_wave(Op op, const Range& a) {
  Range range = at_corners(op, a, a);
  const auto reaches = [&](double peak) {
    constexpr double kPeriod = 2 * std::numbers::pi;
    const double shift = peak + (op == Op::sin ? std::numbers::pi / 2 : 0);
    return !(std::ceil((a.low - shift) / kPeriod) > (a.high - shift) / kPeriod);
  };
  if (reaches(0)) range.high = 1;
  if (reaches(std::numbers::pi)) range.low = -1;
  return range;
}

Range bounds_of(Op op, const Range& a, const Range& b, const Range& c, bool same) {
  const Range size{std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)};
  const Range positive{std::max(a.low, 0.0), std::max(a.high, 0.0)};
  switch (op) {
    case Op::multiply:
    case Op::chain:
      return same ? at_corners(op, size, size) : at_corners(op, a, b);
    case Op::divide:
      return b.low <= 0 && b.high >= 0 ? Range{} : at_corners(op, a, b);
    case Op::equal:
    case Op::unequal:
      // Two quantities that move are equal only at single points, which have no weight.
      if (a.low == a.high && b.low == b.high) return at_corners(op, a, b);
      return a.high < b.low || b.high < a.low ? at_corners(op, a, b) : Range{0, 1};
    case Op::choose:
      return {std::min(b.low, c.low), std::max(b.high, c.high)};
    case Op::abs:
      return size;
    case Op::sin:
    case Op::cos:
      return of_wave(op, a);
    case Op::power:
    case Op::sqrt:
    case Op::log:
    case Op::log2:
    case Op::log10:
      return at_corners(op, positive, b);
    default:
      return at_corners(op, a, b);
  }
}

/// The operand that min, max or choose takes all along, if there is one.
const Enclosure* sole_branch(Op op, const Enclosure& a, const Enclosure& b, const Enclosure& c) {
  if (op == Op::choose) {
    if (a.low > 0 || a.high < 0) return &b;
    return a.is_constant() ? &c : nullptr;
  }
  if (op != Op::min && op != Op::max) return nullptr;
  const Enclosure gap = enclose(Op::subtract, a, b, b, false);
  if (gap.low >= 0) return op == Op::max ? &a : &b;
  if (gap.high <= 0) return op == Op::max ? &b : &a;
  return nullptr;
}

bool stays_linear(Op op, const Enclosure& a, const Enclosure& b) {
  if (!a.linear || !b.linear) return false;
  return op == Op::add || op == Op::subtract || op == Op::negate ||
         (op == Op::abs && (a.low >= 0 || a.high <= 0)) || (is_product(op) && a.is_constant()) ||
         ((is_product(op) || op == Op::divide) && b.is_constant());
}

}  // namespace

Enclosure Enclosure::line(double first, double last) {
  return {first, last, std::min(first, last), std::max(first, last), true};
}

Enclosure enclose(Op op, const Enclosure& a, const Enclosure& b, const Enclosure& c, bool same) {
  if (const Enclosure* branch = sole_branch(op, a, b, c)) return *branch;
  const double first = compute(op, a.first, b.first, c.first);
  const double last = compute(op, a.last, b.last, c.last);
  if (stays_linear(op, a, b) || (a.is_constant() && b.is_constant() && c.is_constant()))
    return Enclosure::line(first, last);
  Range left{a.low, a.high};
  Range right{b.low, b.high};
  if (compares(op)) {
    const Enclosure gap = enclose(Op::subtract, a, b, b, false);
    left = {gap.low, gap.high};
    right = {0, 0};
  }
  const auto [low, high] = bounds_of(op, left, right, {c.low, c.high}, same);
  return {first, last, low, high, low == high};
}

}  // namespace learnsweep::formula
