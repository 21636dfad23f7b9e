#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "formula/syntax.hpp"

// What a formula computes: a few primitive operations on numbered variables. The derivatives, the
// programs and the places of kinks all come from this.

namespace learnsweep::formula {

enum class Op : std::uint8_t {
  constant,
  variable,
  add,
  subtract,
  multiply,
  divide,
  power,
  less,
  less_equal,
  equal,
  unequal,
  min,
  max,
  choose,  ///< b where a is not 0, and otherwise c
  /// a·b, as a term of the derivative of c. Where c is finite, a factor of 0 makes it 0 even if the
  /// other is infinite or undefined.
  chain,
  negate,  ///< this and all that follow take one operand
  abs,
  sign,
  floor,
  ceil,
  round,
  sqrt,
  exp,
  log,
  log2,
  log10,
  sin,
  cos,
  tanh,
  erf,
  sigmoid,
  softplus,
  normal_cdf,
  log_normal_cdf,
};

std::size_t operand_count(Op op);
/// Whether its value changes in steps.
bool jumps(Op op);
/// Whether it jumps or has a kink.
inline bool is_sharp(Op op) {
  return jumps(op) || op == Op::abs || op == Op::min || op == Op::max;
}
inline bool is_product(Op op) {
  return op == Op::multiply || op == Op::chain;
}
inline bool compares(Op op) {
  return op >= Op::less && op <= Op::unequal;
}
/// In scalar arithmetic.
double compute(Op op, double a, double b, double c);

/// The number of a step in its graph.
using Id = std::uint32_t;
inline constexpr std::size_t kMaxVariables = 128;
using Variables = std::bitset<kMaxVariables>;

struct Step {
  Op op;
  std::array<Id, 3> in{};
  double value = 0;     ///< of a constant, or the number of a variable
  Variables variables;  ///< on which it depends
};

/// Steps come after their operands, and equal steps exist once. Constants are worked out at once.
/// Otherwise the order of operations stays as typed, but for a few fixed rules: small powers become
/// products, and logarithms and quotients of exponentials take forms that cannot overflow.
class Graph {
 public:
  Id constant(double value);
  Id variable(std::size_t number);
  Id apply(Op op, Id a, Id b = 0, Id c = 0);

  Id add(Id a, Id b) { return apply(Op::add, a, b); }
  Id subtract(Id a, Id b) { return apply(Op::subtract, a, b); }
  Id multiply(Id a, Id b) { return apply(Op::multiply, a, b); }
  Id divide(Id a, Id b) { return apply(Op::divide, a, b); }
  Id scaled(double factor, Id a) { return multiply(constant(factor), a); }

  /// Exact. That of a jump is 0, and that of a kink is the mean of its two sides.
  Id derivative(Id of, std::size_t variable);
  /// Copies a formula of `source`, which may be this graph, with variable i replaced by `with(i)`.
  Id copy(const Graph& source, Id root, const std::function<Id(std::size_t)>& with);

  [[nodiscard]] const Step& operator[](Id id) const { return steps_[id]; }
  [[nodiscard]] std::size_t size() const { return steps_.size(); }
  [[nodiscard]] std::optional<double> constant_value(Id id) const;
  /// The steps that these need, in order.
  [[nodiscard]] std::vector<Id> needed(std::span<const Id> roots) const;
  [[nodiscard]] std::vector<Id> needed(Id root) const { return needed({&root, 1}); }
  [[nodiscard]] double evaluate(Id root, std::span<const double> variables) const;

  static constexpr int kNoPolynomial = 1000;
  /// As a polynomial in these variables; if `piecewise`, between its kinks and jumps.
  [[nodiscard]] int degree(Id root, const Variables& in, bool piecewise = false) const;

 private:
  Id intern(const Step& step);
  std::optional<Id> simplified(Op op, Id a, Id b, Id c);
  std::optional<Id> simplified_power(Id base, double exponent);
  std::optional<Id> simplified_log(Id of);
  /// A product, as function(argument)·rest.
  struct Factor {
    Id argument;
    Id rest;
  };
  std::optional<Factor> factor_of(Id product, Op function, int depth = 6);
  /// The x of 1 + exp(x).
  [[nodiscard]] std::optional<Id> one_plus_exp(Id sum) const;

  std::vector<Step> steps_;
  std::map<std::tuple<Op, std::array<Id, 3>, std::uint64_t>, Id> known_;
};

/// Says what the free names of a formula are. Either function may throw a Mistake.
struct Context {
  std::function<Id(const Syntax& name)> name;
  /// Empty where mean(…) has no meaning.
  std::function<Id(const Syntax& call, Id argument)> mean;
  /// If set, it learns the value of each definition.
  std::function<void(const Formula::Definition& definition, Id value)> defined;
};

/// Adds a formula to the graph. A comparison or a choice that rests on a constant NaN is NaN.
/// Throws a Mistake.
Id lower(const Formula& formula, Graph& graph, const Context& context);

/// The value of a formula whose names all stand for numbers. Throws a Mistake.
double value_of(const Formula& formula, const std::function<double(const Syntax& name)>& number);

}  // namespace learnsweep::formula
