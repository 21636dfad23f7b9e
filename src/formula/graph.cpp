#include "formula/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace learnsweep::formula {

Id Graph::intern(const Step& step) {
  const auto [place, is_new] = known_.try_emplace(
      {step.op, step.in, std::bit_cast<std::uint64_t>(step.value)}, static_cast<Id>(size()));
  if (is_new) steps_.push_back(step);
  return place->second;
}

Id Graph::constant(double value) {
  return intern({.op = Op::constant, .value = value});
}

Id Graph::variable(std::size_t number) {
  return intern({Op::variable, {}, static_cast<double>(number), Variables().set(number)});
}

std::optional<double> Graph::constant_value(Id id) const {
  return steps_[id].op == Op::constant ? std::optional(steps_[id].value) : std::nullopt;
}

Id Graph::apply(Op op, Id a, Id b, Id c) {
  Step step{op, {a, b, c}};
  for (std::size_t i = 0; i < step.in.size(); ++i) {
    if (i >= operand_count(op)) step.in[i] = a;
    step.variables |= steps_[step.in[i]].variables;
  }
  if (step.variables.none()) {
    return constant(
        compute(op, steps_[a].value, steps_[step.in[1]].value, steps_[step.in[2]].value));
  }
  const std::optional<Id> simpler = simplified(op, a, step.in[1], step.in[2]);
  return simpler ? *simpler : intern(step);
}

std::optional<Id> Graph::simplified(Op op, Id a, Id b, Id c) {
  const std::optional<double> left = constant_value(a);
  const std::optional<double> right = constant_value(b);
  const bool multiplies = op == Op::multiply;
  if (right == (multiplies ? 1 : 0) && (multiplies || op == Op::add || op == Op::subtract))
    return a;
  if (left == (multiplies ? 1 : 0) && (multiplies || op == Op::add)) return b;
  if (op == Op::negate && steps_[a].op == Op::negate) return steps_[a].in[0];
  if (op == Op::choose && left) return *left != 0 ? b : c;
  if (op == Op::power && right) return simplified_power(a, *right);
  if (op == Op::log) return simplified_log(a);
  if (const std::optional<Id> exponent = op == Op::divide ? one_plus_exp(b) : std::nullopt)
    return multiply(a, apply(Op::sigmoid, apply(Op::negate, *exponent)));
  // Optimal rules divide a Gaussian by its tail, and both underflow.
  if (const auto tail = op == Op::divide ? factor_of(b, Op::normal_cdf) : std::nullopt) {
    if (const auto bell = factor_of(a, Op::exp)) {
      const Id ratio =
          apply(Op::exp, subtract(bell->argument, apply(Op::log_normal_cdf, tail->argument)));
      return multiply(divide(bell->rest, tail->rest), ratio);
    }
  }
  // The reciprocal of a power of two is exact, and a product is much faster than a quotient.
  int twos = 0;
  if (op == Op::divide && right && std::abs(std::frexp(*right, &twos)) == 0.5 &&
      std::abs(twos) < 1000) {
    return multiply(a, constant(1 / *right));
  }
  return std::nullopt;
}

std::optional<Id> Graph::simplified_power(Id base, double exponent) {
  if (!(std::abs(exponent) <= 64) || 2 * exponent != std::round(2 * exponent)) return std::nullopt;
  const double size = std::abs(exponent);
  Id result = size == std::floor(size) ? constant(1) : apply(Op::sqrt, base);
  for (auto bits = static_cast<unsigned>(size); bits > 0; bits /= 2) {
    if (bits % 2 == 1) result = multiply(result, base);
    if (bits > 1) base = multiply(base, base);
  }
  return exponent < 0 ? divide(constant(1), result) : result;
}

std::optional<Graph::Factor> Graph::factor_of(Id product, Op function, int depth) {
  const Step step = steps_[product];
  if (step.op == function) return Factor{step.in[0], constant(1)};
  const std::size_t places = is_product(step.op) ? 2 : step.op == Op::divide ? 1 : 0;
  for (std::size_t i = 0; i < places && depth > 0; ++i) {
    if (const std::optional<Factor> inner = factor_of(step.in[i], function, depth - 1))
      return Factor{inner->argument,
                    apply(places == 2 ? Op::multiply : Op::divide, inner->rest, step.in[1 - i])};
  }
  return std::nullopt;
}

std::optional<Id> Graph::one_plus_exp(Id sum) const {
  const auto& [op, in, value, variables] = steps_[sum];
  for (std::size_t i = 0; i < 2 && op == Op::add; ++i) {
    if (constant_value(in[i]) == 1 && steps_[in[1 - i]].op == Op::exp)
      return steps_[in[1 - i]].in[0];
  }
  return std::nullopt;
}

// A log-likelihood is often typed as the logarithm of something that overflows or underflows.
std::optional<Id> Graph::simplified_log(Id of) {
  const Step step = steps_[of];
  const Id a = step.in[0];
  const Id b = step.in[1];
  if (step.op == Op::exp) return a;
  if (step.op == Op::normal_cdf) return apply(Op::log_normal_cdf, a);
  if (step.op == Op::sigmoid) return apply(Op::negate, apply(Op::softplus, apply(Op::negate, a)));
  if (const std::optional<Id> exponent = one_plus_exp(of)) return apply(Op::softplus, *exponent);
  if (step.op == Op::add && steps_[a].op == Op::exp && steps_[b].op == Op::exp) {
    const Id first = steps_[a].in[0];
    return add(first, apply(Op::softplus, subtract(steps_[b].in[0], first)));
  }
  for (const auto& [number, other] : {std::pair(a, b), std::pair(b, a)}) {
    if ((step.op != Op::multiply && step.op != Op::divide) || !(constant_value(number) > 0))
      continue;
    if (const std::optional<Id> inner = simplified_log(other)) {
      const Id outer = apply(Op::log, number);
      return apply(step.op == Op::multiply ? Op::add : Op::subtract, number == a ? outer : *inner,
                   number == a ? *inner : outer);
    }
  }
  return std::nullopt;
}

std::vector<Id> Graph::needed(std::span<const Id> roots) const {
  std::vector<bool> is_needed(size());
  for (const Id root : roots) is_needed[root] = true;
  std::vector<Id> ids;
  for (auto id = static_cast<Id>(size()); id-- > 0;) {
    if (!is_needed[id]) continue;
    ids.push_back(id);
    for (std::size_t i = 0; i < operand_count(steps_[id].op); ++i)
      is_needed[steps_[id].in[i]] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

Id Graph::copy(const Graph& source, Id root, const std::function<Id(std::size_t)>& with) {
  std::vector<Id> copies(root + 1);
  for (const Id id : source.needed(root)) {
    const Step step = source[id];
    if (step.op == Op::constant) {
      copies[id] = constant(step.value);
    } else if (step.op == Op::variable) {
      copies[id] = with(static_cast<std::size_t>(step.value));
    } else {
      copies[id] = apply(step.op, copies[step.in[0]], copies[step.in[1]], copies[step.in[2]]);
    }
  }
  return copies[root];
}

double Graph::evaluate(Id root, std::span<const double> variables) const {
  std::vector<double> values(root + 1);
  for (const Id id : needed(root)) {
    const auto& [op, in, value, depends] = steps_[id];
    values[id] = op == Op::constant   ? value
                 : op == Op::variable ? variables[static_cast<std::size_t>(value)]
                                      : compute(op, values[in[0]], values[in[1]], values[in[2]]);
  }
  return values[root];
}

int Graph::degree(Id root, const Variables& in, bool piecewise) const {
  std::vector<int> degrees(root + 1);
  for (const Id id : needed(root)) {
    const Step& step = steps_[id];
    if ((step.variables & in).none()) continue;
    const int a = degrees[step.in[0]];
    const int b = degrees[step.in[1]];
    const Op op = step.op;
    int own = kNoPolynomial;
    if (op == Op::variable) own = 1;
    if (op == Op::add || op == Op::subtract || op == Op::negate) own = std::max(a, b);
    if (is_product(op) || (op == Op::divide && b == 0)) own = a + b;
    if (op == Op::choose && (piecewise || a == 0)) own = std::max(b, degrees[step.in[2]]);
    if (piecewise && (op == Op::abs || op == Op::min || op == Op::max)) own = std::max(a, b);
    if (piecewise &&
        (jumps(op) || (op != Op::variable && std::max({a, b, degrees[step.in[2]]}) == 0)))
      own = 0;
    degrees[id] = std::min(own, kNoPolynomial);
  }
  return degrees[root];
}

}  // namespace learnsweep::formula
