// From the language's operators and functions to the primitive operations.
#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "formula/graph.hpp"
#include "learnsweep/numerics/special.hpp"
#include "text/spelling.hpp"

namespace learnsweep::formula {
namespace {

constexpr int kHighestHermite = 30;

constexpr auto kPrimitives = std::to_array<std::pair<std::string_view, Op>>({
    {"+", Op::add},
    {"-", Op::subtract},
    {"*", Op::multiply},
    {"/", Op::divide},
    {"^", Op::power},
    {"<", Op::less},
    {"<=", Op::less_equal},
    {"==", Op::equal},
    {"!=", Op::unequal},
    {"min", Op::min},
    {"max", Op::max},
    {"if", Op::choose},
    {"abs", Op::abs},
    {"sign", Op::sign},
    {"floor", Op::floor},
    {"ceil", Op::ceil},
    {"round", Op::round},
    {"sqrt", Op::sqrt},
    {"exp", Op::exp},
    {"log", Op::log},
    {"log2", Op::log2},
    {"log10", Op::log10},
    {"sin", Op::sin},
    {"cos", Op::cos},
    {"tanh", Op::tanh},
    {"erf", Op::erf},
    {"sigmoid", Op::sigmoid},
    {"softplus", Op::softplus},
    {"normal_cdf", Op::normal_cdf},
});

class Lowering {
 public:
  Lowering(Graph& graph, const Context& context) : graph_(graph), context_(context) {}

  Id of(const Formula& formula) {
    defined_["pi"] = graph_.constant(std::numbers::pi);
    for (const Formula::Definition& definition : formula.definitions) {
      const Id value = of(definition.value);
      defined_[definition.name] = value;
      if (context_.defined) context_.defined(definition, value);
    }
    return of(formula.result);
  }

 private:
  Id of(const Syntax& node) {
    if (node.kind == Syntax::Kind::number) return graph_.constant(node.value);
    if (node.kind == Syntax::Kind::name) {
      const auto found = defined_.find(folded(node.text));
      return found != defined_.end() ? found->second : context_.name(node);
    }
    if (node.text == "mean" && !context_.mean)
      throw Mistake(node.at, "mean has no meaning here", "Use it in an entry of measure.");
    std::vector<Id> in;
    for (const Syntax& operand : node.operands) in.push_back(of(operand));
    if (const std::optional<Id> undecided = with_unknown(node.text, in)) return *undecided;
    if (node.text == "-" && in.size() == 1) return graph_.apply(Op::negate, in[0]);
    const auto* primitive =
        std::ranges::find(kPrimitives, node.text, [](const auto& row) { return row.first; });
    if (primitive == kPrimitives.end()) return composite(node, in);
    if (operand_count(primitive->second) != 2)
      return graph_.apply(primitive->second, in[0], in[in.size() / 2], in.back());
    Id result = in[0];
    for (std::size_t i = 1; i < in.size(); ++i)
      result = graph_.apply(primitive->second, result, in[i]);
    return result;
  }

  /// Logic on a number that is known to be NaN. It stays NaN, unless the other side decides.
  std::optional<Id> with_unknown(std::string_view name, std::span<const Id> in) {
    const auto is_unknown = [&](Id id) {
      return std::isnan(graph_.constant_value(id).value_or(0));
    };
    const auto unknown = std::ranges::find_if(in, is_unknown);
    if (unknown == in.end()) return std::nullopt;
    if (name == "and" || name == "or") {
      const Id other = unknown == in.begin() ? in.back() : in.front();
      if (is_unknown(other)) return other;
      return name == "and" ? graph_.apply(Op::choose, other, *unknown, graph_.constant(0))
                           : graph_.apply(Op::choose, other, graph_.constant(1), *unknown);
    }
    constexpr std::array<std::string_view, 7> kTests{"<", "<=", ">", ">=", "==", "!=", "not"};
    const bool decides =
        name == "if" ? unknown == in.begin() : std::ranges::count(kTests, name) > 0;
    return decides ? std::optional(*unknown) : std::nullopt;
  }

  Id composite(const Syntax& node, std::span<const Id> in) {
    const std::string& name = node.text;
    Graph& g = graph_;
    const Id a = in.front();
    const Id b = in.back();
    if (name == ">") return g.apply(Op::less, b, a);
    if (name == ">=") return g.apply(Op::less_equal, b, a);
    if (name == "not") return g.apply(Op::equal, a, g.constant(0));
    if (name == "and" || name == "or") {
      const Id first = truth(a);
      return g.apply(name == "and" ? Op::multiply : Op::max, first, truth(b));
    }
    if (name == "relu") return g.apply(Op::max, a, g.constant(0));
    if (name == "mod") return g.subtract(a, g.multiply(b, g.apply(Op::floor, g.divide(a, b))));
    if (name == "erfc")
      return g.scaled(2, g.apply(Op::normal_cdf, g.scaled(-std::numbers::sqrt2, a)));
    if (name == "normal_pdf")
      return g.scaled(kInverseSqrtTwoPi, g.apply(Op::exp, g.scaled(-0.5, g.multiply(a, a))));
    if (name == "cosh") {
      const Id rising = g.apply(Op::exp, a);
      return g.scaled(0.5, g.add(rising, g.apply(Op::exp, g.apply(Op::negate, a))));
    }
    if (name == "mean") return context_.mean(node, a);
    return name == "hermite" ? hermite(node, a, b) : interpolate(node, in);
  }

  /// 1 or 0.
  Id truth(Id value) {
    return compares(graph_[value].op) ? value
                                      : graph_.apply(Op::unequal, value, graph_.constant(0));
  }

  Id hermite(const Syntax& node, Id degree, Id u) {
    const double k = graph_.constant_value(degree).value_or(-1);
    if (!(k >= 0 && k <= kHighestHermite) || k != std::floor(k)) {
      throw Mistake(node.operands[0].at,
                    fmt::format("the degree must be a whole number from 0 to {}", kHighestHermite),
                    "Write hermite(3, u), or name a key that holds the degree.");
    }
    Id lower = graph_.constant(1);
    Id current = k == 0 ? lower : u;
    for (int n = 1; n < k; ++n) {
      const Id product = graph_.multiply(u, current);
      lower = std::exchange(current, graph_.subtract(product, graph_.scaled(n, lower)));
    }
    return current;
  }

  Id interpolate(const Syntax& node, std::span<const Id> in) {
    for (std::size_t i = 1; i < in.size(); i += 2) {
      const std::optional<double> place = graph_.constant_value(in[i]);
      if (place && (i == 1 || place > graph_.constant_value(in[i - 2]))) continue;
      throw Mistake(node.operands[i].at, "the points x1, x2, ... must be fixed and ascending",
                    "Write interpolate(x, x1, y1, x2, y2, ...), and use if(...) for a jump.");
    }
    Graph& g = graph_;
    Id result = in.back();
    for (std::size_t i = in.size() - 2; i > 1; i -= 2) {
      const Id rise = g.subtract(in[i + 1], in[i - 1]);
      const Id slope = g.divide(rise, g.subtract(in[i], in[i - 2]));
      const Id line = g.add(in[i - 1], g.multiply(slope, g.subtract(in[0], in[i - 2])));
      result = g.apply(Op::choose, g.apply(Op::less_equal, in[i], in[0]), result, line);
    }
    return g.apply(Op::choose, g.apply(Op::less, in[0], in[1]), in[2], result);
  }

  Graph& graph_;
  const Context& context_;
  std::map<std::string, Id> defined_;
};

}  // namespace

Id lower(const Formula& formula, Graph& graph, const Context& context) {
  return Lowering(graph, context).of(formula);
}

double value_of(const Formula& formula, const std::function<double(const Syntax& name)>& number) {
  Graph graph;
  const Id result =
      lower(formula, graph, {[&](const Syntax& name) { return graph.constant(number(name)); }});
  return graph[result].value;
}

}  // namespace learnsweep::formula
