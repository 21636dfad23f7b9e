#include "models/averages/field_function.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <numbers>

#include "formula/gaussian_mean.hpp"
#include "formula/program.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

FieldFunction sign_error() {
  const auto values = [](const LaneExample& example, Lanes& errors) {
    for_each_pack(example.lanes, [&](std::size_t i) {
      store(&errors[i],
            0.5 * abs(sign(load(&example.along[1][i])) - sign(load(&example.along[0][i]))));
    });
  };
  const auto angle = [](const Matrix& loadings) {
    if (loadings(1, 0) == 0 && loadings(1, 1) == 0) return 0.5;
    return std::atan2(loadings(1, 1), loadings(1, 0)) / std::numbers::pi;
  };
  return {.values = values,
          .closed_form = angle,
          .is_cheap = true,
          .jumps = true,
          .compares_signs = true};
}

FieldFunction formula_function(const formula::Graph& graph, formula::Id root, std::size_t fields) {
  const auto program = std::make_shared<const formula::Program>(graph, root);
  FieldFunction function{.nanoseconds = program->nanoseconds(), .may_be_negative = true};
  function.values = [program, fields](const LaneExample& example, Lanes& values) {
    std::array<const double*, formula::kMaxVariables> arrays;
    for (std::size_t n = 0; n < fields; ++n) arrays[n] = &example.along[n][0];
    arrays[fields] = &example.normal[0];
    program->run(example.lanes, std::span(arrays).first(fields + 1), std::array{&values[0]});
  };
  function.is_low_polynomial = graph.degree(root, formula::Variables().set().reset(fields)) <= 2;
  function.jumps = std::ranges::any_of(
      graph.needed(root), [&](formula::Id id) { return formula::jumps(graph[id].op); });
  if (!graph[root].variables[fields]) return function;
  function.noise_mean = [graph, root](std::span<const double> values) {
    std::vector<formula::NormalField> fixed;
    for (const double value : values) fixed.push_back({value, {0}});
    fixed.push_back({0, {1}});
    return formula::gaussian_mean({{1, graph, root, fixed}});
  };
  return function;
}

}  // namespace learnsweep
