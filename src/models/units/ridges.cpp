#include "models/units/ridges.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace learnsweep {
namespace {

using formula::Graph;
using formula::Id;
using formula::Op;

constexpr std::size_t kMostRidges = 64;
constexpr int kHighestMixedDegree = 8;

/// Coefficients, by the power of each variable.
using Monomials = std::map<std::vector<int>, double>;

int degree_of(const std::vector<int>& powers) {
  return std::accumulate(powers.begin(), powers.end(), 0);
}

Monomials product(const Monomials& left, const Monomials& right) {
  Monomials result;
  for (const auto& [first, a] : left) {
    for (const auto& [second, b] : right) {
      std::vector<int> powers = first;
      std::ranges::transform(powers, second, powers.begin(), std::plus());
      result[powers] += a * b;
    }
  }
  return result;
}

class Decomposition {
 public:
  Decomposition(const Expression& sum, std::size_t fields) : graph_(sum.graph), fields_(fields) {
    for (const Id id : graph_.needed(sum.root)) expand(id);
    // A step's weight is complete before those of its operands are needed.
    std::map<Id, double, std::greater<>> weights{{sum.root, 1}};
    for (const auto& [id, weight] : weights) {
      const auto& [op, in, value, variables] = graph_[id];
      const std::optional<double> left = graph_.constant_value(in[0]);
      const std::optional<double> right = graph_.constant_value(in[1]);
      if (weight == 0 || add_if_ridge(id, weight, true)) continue;
      if (op == Op::add || op == Op::subtract) weights[in[0]] += weight;
      if (op == Op::add || op == Op::subtract || op == Op::negate) {
        weights[in[1]] += op == Op::add ? weight : -weight;
      } else if (op == Op::multiply && (left || right)) {
        weights[in[left ? 1 : 0]] += weight * (left ? *left : *right);
      } else if (op == Op::divide && right) {
        weights[in[0]] += weight / *right;
      } else if (!add_if_ridge(id, weight, false)) {
        complete_ = complete_ && add_monomials(id, weight);
      }
    }
    for (const auto& [direction, coefficients] : powers_) add_polynomial(direction, coefficients);
  }

  std::optional<std::vector<Ridge>> result() {
    return complete_ && ridges_.size() <= kMostRidges ? std::optional(std::move(ridges_))
                                                      : std::nullopt;
  }

 private:
  /// Notes the step as a polynomial, if it is a small one.
  void expand(Id id) {
    const auto& [op, in, value, variables] = graph_[id];
    std::vector<int> powers(fields_);
    if (op == Op::variable) powers[static_cast<std::size_t>(value)] = 1;
    if (op == Op::constant || op == Op::variable)
      expanded_[id][powers] = op == Op::constant ? value : 1;
    if (formula::operand_count(op) == 0 || !expanded_.contains(in[0]) || !expanded_.contains(in[1]))
      return;
    const Monomials& left = expanded_[in[0]];
    const Monomials& right = expanded_[in[1]];
    Monomials result;
    if (op == Op::add || op == Op::subtract) result = left;
    if (op == Op::add || op == Op::subtract || op == Op::negate) {
      for (const auto& [term, coefficient] : right)
        result[term] += op == Op::add ? coefficient : -coefficient;
    } else if (op == Op::multiply) {
      result = product(left, right);
    } else if (op == Op::divide && graph_.constant_value(in[1])) {
      result = product(left, {{powers, 1 / graph_[in[1]].value}});
    }
    if (!result.empty() && result.size() <= 4 * kMostRidges) expanded_[id] = std::move(result);
  }

  /// Empty unless the step is linear.
  [[nodiscard]] std::vector<double> slope_of(Id id) const {
    const auto found = expanded_.find(id);
    if (found == expanded_.end()) return {};
    std::vector<double> slope(fields_);
    for (const auto& [powers, coefficient] : found->second) {
      if (degree_of(powers) > 1) return {};
      for (std::size_t m = 0; m < fields_; ++m) slope[m] += powers[m] * coefficient;
    }
    return slope;
  }

  /// If the step depends on the variables through one linear form. Sums are better taken apart,
  /// which finds named functions, unless they are polynomials.
  bool add_if_ridge(Id term, double weight, bool only_polynomials) {
    if (only_polynomials && !expanded_.contains(term)) return false;
    std::vector<std::vector<double>> slopes{slope_of(term)};
    for (const Id id : graph_.needed(term)) {
      for (std::size_t i = 0;
           i < formula::operand_count(graph_[id].op) && slopes[0].empty() && slope_of(id).empty();
           ++i)
        slopes.push_back(slope_of(graph_[id].in[i]));
    }
    std::erase_if(slopes, [](const auto& slope) {
      return std::ranges::count(slope, 0.0) == std::ssize(slope);
    });
    std::vector<double> direction = slopes.empty() ? std::vector<double>(fields_) : slopes[0];
    const auto lead = static_cast<std::size_t>(
        std::ranges::max_element(direction, {}, [](double x) { return std::abs(x); }) -
        direction.begin());
    for (const std::vector<double>& slope : slopes) {
      for (std::size_t m = 0; m < fields_; ++m) {
        if (!(std::abs(slope[m] * direction[lead] - direction[m] * slope[lead]) <=
              1e-14 * std::abs(slope[lead] * direction[lead])))
          return false;
      }
    }
    const double length =
        std::sqrt(std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0));
    for (double& component : direction) component /= length > 0 ? length : 1;
    Expression function;
    Graph& own = function.graph;
    function.root = own.copy(graph_, term, [&](std::size_t m) {
      return m == lead && length > 0 ? own.scaled(1 / direction[lead], own.variable(0))
                                     : own.constant(0);
    });
    ridges_.push_back(
        {std::make_shared<UnitFunction>(std::move(function)), weight, std::move(direction)});
    return true;
  }

  // Π x_i^e_i = (1/d!) Σ_j (−1)^(d − |j|) Π binomial(e_i, j_i) (j·x)^d, over all j ≤ e.
  bool add_monomials(Id term, double weight) {
    if (!expanded_.contains(term)) return false;
    for (const auto& [powers, coefficient] : expanded_[term]) {
      const int degree = degree_of(powers);
      if (degree > kHighestMixedDegree) return false;
      for (std::vector<int> j(fields_);;) {
        double share =
            weight * coefficient / factorial(degree) * ((degree - degree_of(j)) % 2 == 0 ? 1 : -1);
        for (std::size_t m = 0; m < fields_; ++m)
          share *= factorial(powers[m]) / factorial(j[m]) / factorial(powers[m] - j[m]);
        const int common = std::max(
            1, std::accumulate(j.begin(), j.end(), 0, [](int a, int b) { return std::gcd(a, b); }));
        std::vector<int> direction = j;
        for (int& component : direction) component /= common;
        if (degree_of(j) > 0 || degree == 0)
          powers_[direction][degree] += share * std::pow(common, degree);
        std::size_t m = 0;
        while (m < fields_ && j[m] == powers[m]) j[m++] = 0;
        if (m == fields_) break;
        ++j[m];
      }
    }
    return powers_.size() <= kMostRidges;
  }

  static double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

  void add_polynomial(const std::vector<int>& direction,
                      const std::map<int, double>& coefficients) {
    Expression function;
    Graph& own = function.graph;
    function.root = own.constant(0);
    for (const auto& [degree, coefficient] : coefficients)
      function.root = own.add(
          function.root,
          own.scaled(coefficient, own.apply(Op::power, own.variable(0), own.constant(degree))));
    ridges_.push_back({std::make_shared<UnitFunction>(std::move(function)),
                       1,
                       {direction.begin(), direction.end()}});
  }

  const Graph& graph_;
  std::size_t fields_;
  std::map<Id, Monomials> expanded_;
  std::map<std::vector<int>, std::map<int, double>> powers_;  ///< by direction, and then by degree
  std::vector<Ridge> ridges_;
  bool complete_ = true;
};

}  // namespace

std::optional<std::vector<Ridge>> as_ridges(const Expression& sum, std::size_t fields) {
  return Decomposition(sum, fields).result();
}

std::optional<Activation> common_activation(std::span<const Ridge> ridges) {
  const std::optional<Activation> first = ridges.front().function->named();
  const auto shares_it = [&](const Ridge& ridge) {
    return ridge.function->named() == first && ridge.bias == 0;
  };
  return std::ranges::all_of(ridges, shares_it) ? first : std::nullopt;
}

}  // namespace learnsweep
