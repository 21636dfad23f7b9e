#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formula/graph.hpp"
#include "learnsweep/models/errors.hpp"
#include "learnsweep/models/keys.hpp"

namespace learnsweep {

/// A key's formula, with the numbers of its point filled in.
struct Expression {
  formula::Graph graph;
  formula::Id root = 0;

  [[nodiscard]] bool depends_on(std::size_t variable) const {
    return graph[root].variables[variable];
  }
  /// Equal for two expressions only if their values are.
  [[nodiscard]] std::string identity() const;
};

/// Variable i of the result is `variables[i]`; an empty name leaves that number out. Read formulas
/// after the other keys, so that they can name those and see their defaults. Throws a Refusal.
Expression read_formula(Keys& keys, std::string_view key,
                        std::span<const std::string_view> variables);

/// How it finds what each name means.
struct VariablesAndKeys {
  Keys& keys;
  std::span<const std::string_view> variables;
  formula::Graph& graph;

  formula::Id operator()(const formula::Syntax& name) const;
};

/// A formula gave NaN in a run.
class UndefinedFormula : public Breakdown {
 public:
  /// `where` is as in "alpha = 2".
  UndefinedFormula(std::string_view key, const std::string& where)
      : Breakdown(std::string(key) + " gave NaN at " + where) {}
};

/// Whether its form shows that the first two variables, h and y, matter only through y − h.
bool sees_only_residual(const Expression& expression);

}  // namespace learnsweep
