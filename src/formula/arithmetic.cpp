// The meaning of each operation. NaN spreads as in NumPy: through all but the comparisons.
#include <algorithm>
#include <cmath>

#include "formula/graph.hpp"
#include "learnsweep/numerics/special.hpp"

namespace learnsweep::formula {

std::size_t operand_count(Op op) {
  if (op <= Op::variable) return 0;
  return op < Op::choose ? 2 : op <= Op::chain ? 3 : 1;
}

bool jumps(Op op) {
  return compares(op) || (op >= Op::sign && op <= Op::round);
}

double compute(Op op, double a, double b, double c) {
  // clang-format off
  switch (op) {
    case Op::constant:
    case Op::variable: break;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::unequal: return a != b ? 1 : 0;
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::choose: return a != 0 ? b : c;
    case Op::chain: return std::isnan(a * b) && (a == 0 || b == 0) && std::isfinite(c) ? 0 : a * b;
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::round(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tanh: return std::tanh(a);
    case Op::erf: return std::erf(a);
    case Op::sigmoid: return 1 / (1 + std::exp(-a));
    case Op::softplus: return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
    case Op::normal_cdf: return normal_cdf(a);
    case Op::log_normal_cdf: return log_normal_cdf(a);
  }
  // clang-format on
  return a;
}

}  // namespace learnsweep::formula
