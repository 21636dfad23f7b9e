#include <algorithm>
#include <cmath>
#include <numbers>

#include "formula/graph.hpp"
#include "learnsweep/numerics/special.hpp"

namespace learnsweep::formula {
namespace {

/// Unlike a typed 0, a derivative that is 0 takes its whole term away.
class Differentiator {
 public:
  Differentiator(Graph& graph, std::size_t variable)
      : graph_(graph), variable_(variable), zero_(graph.constant(0)), one_(graph.constant(1)) {}

  Id of(Id root) {
    slopes_.assign(root + 1, zero_);
    for (const Id id : graph_.needed(root)) {
      if (graph_[id].variables[variable_]) slopes_[id] = of_step(id);
    }
    return slopes_[root];
  }

 private:
  /// Whether a step can be infinite or undefined for variables of ordinary size.
  bool may_fail(Id id) {
    while (may_fail_.size() <= id) {
      const auto& [op, in, value, variables] = graph_[static_cast<Id>(may_fail_.size())];
      const auto operands = std::span(in).first(operand_count(op));
      may_fail_.push_back(
          !std::isfinite(value) || op == Op::power || (op >= Op::sqrt && op <= Op::log10) ||
          (op == Op::divide && !is_plain_number(in[1])) ||
          std::ranges::any_of(operands, [&](Id n) -> bool { return may_fail_[n]; }));
    }
    return may_fail_[id];
  }
  [[nodiscard]] bool is_plain_number(Id id) const {
    return std::isnormal(graph_.constant_value(id).value_or(0));
  }
  /// A term of the derivative of `value`. The plain product is faster, where it is safe.
  Id times(Id slope, Id factor, Id value) {
    if (slope == zero_) return zero_;
    const bool is_safe =
        is_plain_number(slope) || is_plain_number(factor) || !(may_fail(slope) || may_fail(factor));
    return graph_.apply(is_safe ? Op::multiply : Op::chain, slope, factor, value);
  }
  Id negated(Id slope) { return slope == zero_ ? zero_ : graph_.apply(Op::negate, slope); }
  Id minus(Id a, Id b) { return a == zero_ ? negated(b) : graph_.subtract(a, b); }
  Id choose(Id condition, Id a, Id b) {
    return a == b ? a : graph_.apply(Op::choose, condition, a, b);
  }
  /// exp(factor·x² + offset)
  Id bell(Id x, double factor, Id offset) {
    return graph_.apply(Op::exp, graph_.add(graph_.scaled(factor, graph_.multiply(x, x)), offset));
  }

  Id of_step(Id id) {
    const Op op = graph_[id].op;
    const auto [a, b, c] = graph_[id].in;
    if (op == Op::variable) return one_;
    const Id da = slopes_[a];
    const Id db = slopes_[b];
    if (jumps(op) || (da == zero_ && db == zero_ && slopes_[c] == zero_)) return zero_;
    switch (op) {
      case Op::add:
        return graph_.add(da, db);
      case Op::subtract:
        return minus(da, db);
      case Op::negate:
        return negated(da);
      case Op::multiply:
      case Op::chain:
        return graph_.add(times(da, b, id), times(db, a, id));
      case Op::divide:
        return graph_.divide(minus(da, times(db, id, id)), b);
      case Op::power:
        return graph_.add(
            times(da, times(b, graph_.apply(Op::power, a, graph_.subtract(b, one_)), id), id),
            times(db, times(id, graph_.apply(Op::log, a), id), id));
      case Op::min:
      case Op::max:
        return choose(graph_.apply(Op::less, a, b), op == Op::min ? da : db,
                      choose(graph_.apply(Op::less, b, a), op == Op::min ? db : da,
                             graph_.scaled(0.5, graph_.add(da, db))));
      case Op::choose:
        return choose(a, db, slopes_[c]);
      default:
        return times(da, of_function(op, a, id), id);
    }
  }

  /// f′(x), where `value` is f(x).
  Id of_function(Op op, Id x, Id value) {
    using std::numbers::ln10, std::numbers::ln2;
    Graph& g = graph_;
    // clang-format off
    switch (op) {
      case Op::abs: return g.apply(Op::sign, x);
      case Op::sqrt: return g.divide(g.constant(0.5), value);
      case Op::log: return g.divide(one_, x);
      case Op::log2: return g.divide(g.constant(1 / ln2), x);
      case Op::log10: return g.divide(g.constant(1 / ln10), x);
      case Op::sin: return g.apply(Op::cos, x);
      case Op::cos: return negated(g.apply(Op::sin, x));
      case Op::tanh: return g.subtract(one_, g.multiply(value, value));
      case Op::erf: return g.scaled(2 * std::numbers::inv_sqrtpi, bell(x, -1, zero_));
      case Op::sigmoid: return g.multiply(value, g.apply(Op::sigmoid, negated(x)));
      case Op::softplus: return g.apply(Op::sigmoid, x);
      case Op::normal_cdf: return g.scaled(kInverseSqrtTwoPi, bell(x, -0.5, zero_));
      case Op::log_normal_cdf: return g.scaled(kInverseSqrtTwoPi, bell(x, -0.5, negated(value)));
      default: return value;  // exp
    }
    // clang-format on
  }

  Graph& graph_;
  std::size_t variable_;
  Id zero_;
  Id one_;
  std::vector<Id> slopes_;
  std::vector<bool> may_fail_;
};

}  // namespace

Id Graph::derivative(Id of, std::size_t variable) {
  return Differentiator(*this, variable).of(of);
}

}  // namespace learnsweep::formula
