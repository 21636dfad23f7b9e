#include "models/catalog/formulas.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep {

std::string Expression::identity() const {
  std::string text;
  for (const formula::Id id : graph.needed(root)) {
    const formula::Step& step = graph[id];
    text += fmt::format("{}:{},{},{},{},{} ", id, static_cast<int>(step.op), step.in[0], step.in[1],
                        step.in[2], step.value);
  }
  return text;
}

formula::Id VariablesAndKeys::operator()(const formula::Syntax& name) const {
  const auto variable = std::ranges::find(variables, folded(name.text));
  if (variable != variables.end()) return graph.variable(variable - variables.begin());
  if (const std::optional<double> number = keys.named(name.text)) return graph.constant(*number);
  std::vector<std::string> names(variables.begin(), variables.end());
  std::erase(names, "");
  names.emplace_back("the point's numeric keys");
  throw formula::Mistake(name.at, name.text + " does not exist in this model",
                         "Here a formula may name " + listed(names, "and") + ".");
}

Expression read_formula(Keys& keys, std::string_view key,
                        std::span<const std::string_view> variables) {
  const std::string text = keys.choice(key);
  Expression result;
  const VariablesAndKeys names{keys, variables, result.graph};
  try {
    result.root = formula::lower(formula::parse(text), result.graph, {std::cref(names)});
  } catch (const formula::Mistake& mistake) {
    throw Refusal(std::string(key), mistake.what(), mistake.shown_in(text));
  }
  return result;
}

bool sees_only_residual(const Expression& expression) {
  using formula::Op;
  const formula::Graph& graph = expression.graph;
  const auto is_example = [&](formula::Id id) {
    return graph[id].op == Op::variable && graph[id].value < 2;
  };
  return !is_example(expression.root) &&
         std::ranges::all_of(graph.needed(expression.root), [&](formula::Id id) {
           const auto& [op, in, value, variables] = graph[id];
           if (formula::operand_count(op) == 0 || std::ranges::none_of(in, is_example)) return true;
           return (op == Op::subtract || op == Op::less || op == Op::less_equal) &&
                  is_example(in[0]) && is_example(in[1]);
         });
}

}  // namespace learnsweep
