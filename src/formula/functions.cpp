#include <algorithm>
#include <array>

#include "formula/syntax.hpp"

namespace learnsweep::formula {

std::span<const Function> functions() {
  static constexpr auto kFunctions = std::to_array<Function>({
      {"if", "c, a, b", "a where c is not 0, and otherwise b", 3, 3},
      {"abs", "x", "absolute value"},
      {"sign", "x", "-1, 0 or 1"},
      {"min", "a, b, ...", "the least", 2, kMaxTokens},
      {"max", "a, b, ...", "the greatest", 2, kMaxTokens},
      {"sqrt", "x", "square root"},
      {"exp", "x", "exponential"},
      {"log", "x", "natural logarithm"},
      {"ln", "x", "the same as log"},
      {"log2", "x", "logarithm to base 2"},
      {"log10", "x", "logarithm to base 10"},
      {"sin", "x", "sine"},
      {"cos", "x", "cosine"},
      {"tanh", "x", "hyperbolic tangent"},
      {"cosh", "x", "hyperbolic cosine"},
      {"erf", "x", "error function"},
      {"erfc", "x", "1 - erf(x)"},
      {"floor", "x", "rounded down"},
      {"ceil", "x", "rounded up"},
      {"round", "x", "the nearest integer; halves go away from 0"},
      {"mod", "a, b", "a - b*floor(a/b)", 2, 2},
      {"relu", "x", "max(x, 0)"},
      {"sigmoid", "x", "1/(1 + exp(-x))"},
      {"softplus", "x", "log(1 + exp(x))"},
      {"normal_pdf", "x", "density of the standard normal distribution"},
      {"normal_cdf", "x", "its cumulative distribution"},
      {"hermite", "k, u",
       "Hermite polynomial of degree up to 30, unnormalised: hermite(3, u) is u^3 - 3*u", 2, 2},
      {"interpolate", "x, x1, y1, x2, y2, ...", "linear between the points, constant beyond them",
       3, kMaxTokens},
      {"mean", "x", "in measure: the average over a fresh example"},
  });
  return kFunctions;
}

bool is_reserved_word(std::string_view word) {
  return word == "pi" || word == "and" || word == "or" || word == "not" ||
         std::ranges::count(functions(), word, &Function::name) > 0;
}

}  // namespace learnsweep::formula
