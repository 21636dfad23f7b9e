#include "models/units/unit_function.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "formula/partition.hpp"

namespace learnsweep {
namespace {

formula::Program with_slope(Expression& expression) {
  const formula::Id slope = expression.graph.derivative(expression.root, 0);
  return {expression.graph, std::array{expression.root, slope}};
}

}  // namespace

const std::map<std::string, std::string>& UnitFunction::named_formulas() {
  static const std::map<std::string, std::string> formulas{
      {"erf", "erf(u/sqrt(2))"}, {"relu", "relu(u)"}, {"linear", "u"}, {"tanh", "tanh(u)"}};
  return formulas;
}

UnitFunction::Pointer UnitFunction::of(const std::string& text) {
  Expression expression;
  expression.root =
      formula::lower(formula::parse(text), expression.graph,
                     {[&](const formula::Syntax&) { return expression.graph.variable(0); }});
  return std::make_shared<UnitFunction>(std::move(expression));
}

UnitFunction::Pointer UnitFunction::identity() {
  static const Pointer function = of("u");
  return function;
}

UnitFunction::Pointer UnitFunction::read(Keys& keys, std::string_view key) {
  static const auto known = [] {
    std::map<std::string, Pointer> functions;
    for (const auto& [name, text] : named_formulas()) functions[name] = of(text);
    return functions;
  }();
  if (const auto found = known.find(keys.choice(key)); found != known.end()) return found->second;
  Expression typed = read_formula(keys, key, std::array<std::string_view, 1>{"u"});
  if (!typed.depends_on(0))
    throw Refusal(std::string(key), "it does not depend on u",
                  "Give a name, or a formula such as u^2.");
  return std::make_shared<UnitFunction>(std::move(typed));
}

UnitFunction::UnitFunction(Expression expression)
    : expression_(std::move(expression)),
      value_(expression_.graph, expression_.root),
      with_slope_(with_slope(expression_)),
      degree_(expression_.graph.degree(expression_.root, formula::Variables().set(0))) {
  if (!is_polynomial()) {
    constexpr double kWidestField = 300;
    formula::Partitioner partitioner(expression_.graph, expression_.root, 1,
                                     formula::Variables().set(0));
    bool exhausted = false;
    for (const auto& [place, sharp] : partitioner.crossings(
             {std::array{0.0}, std::array{1.0}}, -kWidestField, kWidestField, exhausted)) {
      // A smooth step or bump is as wide as the distance over which its slope changes by half.
      const auto slope = [&](double u) {
        Lanes field{{u}};
        std::array<Lanes, 2> out;
        interpret(1, &field[0], &out[0][0], &out[1][0]);
        return out[1][0];
      };
      double width = sharp ? 0 : 1;
      const double largest = std::max(
          {std::abs(slope(place)), std::abs(slope(place + 1)), std::abs(slope(place - 1))});
      while (width > 1e-6 && std::abs(slope(place + width / 2) - slope(place)) > largest / 2)
        width /= 2;
      features_.push_back({place, width});
      is_smooth_ &= !sharp;
      // The square has no integral if g grows as the inverse root of the distance.
      for (const double side : {-1.0, 1.0})
        has_pole_ |= sharp && std::abs(at(place + side * 1e-8)) >
                                  1e3 + 9 * std::abs(at(place + side * 1e-6));
    }
    is_smooth_ &= !exhausted;
    for (const formula::Id id : expression_.graph.needed(expression_.root))
      oscillates_ |= expression_.graph[id].op == formula::Op::sin ||
                     expression_.graph[id].op == formula::Op::cos;
  }
  for (const Activation activation : {Activation::erf, Activation::relu, Activation::linear}) {
    if (equals(activation)) named_ = activation;
  }
}

// Anything that hid between the probes would be a feature away from 0.
bool UnitFunction::equals(Activation activation) const {
  if (std::ranges::any_of(features_,
                          [](const Feature& feature) { return std::abs(feature.at) > 1e-12; }))
    return false;
  Lanes fields;
  for (std::size_t i = 0; i < kMaxLanes; ++i) fields[i] = 1e-3 * std::pow(-1.53, i);
  Lanes own;
  Lanes theirs;
  interpret(kMaxLanes, &fields[0], &own[0], nullptr);
  activate(activation, kMaxLanes, &fields[0], &theirs[0]);
  return std::ranges::equal(own.value, theirs.value, [](double a, double b) {
    return std::abs(a - b) < 4e-15 * (1 + std::abs(b));
  });
}

// NOLINTBEGIN(readability-non-const-parameter): the program writes to them
void UnitFunction::interpret(std::size_t count, const double* field, double* output,
                             double* slope) const {
  for (std::size_t first = 0; first < count; first += kMaxLanes) {
    const std::size_t part = std::min(kMaxLanes, count - first);
    if (slope == nullptr) {
      value_.run(part, {field + first}, {output + first});
    } else {
      with_slope_.run(part, {field + first}, {output + first, slope + first});
    }
  }
}
// NOLINTEND(readability-non-const-parameter)

formula::Id UnitFunction::applied(formula::Graph& graph, formula::Id field) const {
  return graph.copy(expression_.graph, expression_.root, [=](std::size_t) { return field; });
}

std::vector<Feature> UnitFunction::features(double mean, double deviation) const {
  std::vector<Feature> found;
  for (const auto& [place, width] : features_) {
    if (std::abs(place - mean) < 12 * std::abs(deviation))
      found.push_back({(place - mean) / deviation, width / std::abs(deviation)});
  }
  return found;
}

double UnitFunction::nanoseconds(bool with_slope) const {
  if (named_) return named_ == Activation::erf ? 1.5 : 0.2;
  return 0.2 + (with_slope ? with_slope_ : value_).nanoseconds();
}

}  // namespace learnsweep
