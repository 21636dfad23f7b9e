// `eg` for one field.
#include <array>
#include <cmath>
#include <numbers>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/special.hpp"
#include "models/targets/field_target.hpp"

namespace learnsweep {

double FieldTarget::closed_error(const Overlap& overlap) const {
  const auto [r, p] = overlap;
  if (setting().kind == Setting::Kind::regression) return 0.5 * ((1 - r) * (1 - r) + p * p);
  if (r == 0 && p == 0) return 0.5;
  if (const auto& clusters = setting().clusters)
    return normal_cdf(-clusters->signal * r / std::hypot(r, p));
  const bool either_sign = setting().potential() != nullptr && setting().potential()->even();
  return std::atan2(p, either_sign ? std::abs(r) : r) / std::numbers::pi;
}

bool FieldTarget::has_closed_error() const {
  using enum Components::Kind;
  if (bent_error_ || shape().inputs->activity() < 1) return false;
  if (setting().potential() != nullptr) return true;  // an angle, and no average
  const Components::Kind law = shape().inputs->fresh().components().kind;
  return law == normal || law == sphere ||
         (setting().kind == Setting::Kind::regression && law != unknown);
}

FieldFunction FieldTarget::error_of_fields() const {
  if (bent_error_) return bent_error_->as_function();
  if (const auto& two = setting().clusters) {
    Expression wrong;
    formula::Graph& graph = wrong.graph;
    const formula::Id margin = graph.multiply(graph.variable(1), graph.variable(2));
    wrong.root =
        graph.add(graph.constant(0.5), graph.scaled(-0.5, graph.apply(formula::Op::sign, margin)));
    const std::array clusters{Cluster{0, two->signal, 1, 0.5}, Cluster{0, -two->signal, -1, 0.5}};
    return as_function(given_fields(wrong, 2, clusters));
  }
  if (setting().kind != FieldSetting::Kind::regression) return sign_error();
  const auto values = [](const LaneExample& example, Lanes& errors) {
    for_each_pack(example.lanes, [&](std::size_t i) {
      const Pack miss = load(&example.along[1][i]) - load(&example.along[0][i]);
      store(&errors[i], 0.5 * miss * miss);
    });
  };
  return {.values = values, .is_low_polynomial = true};
}

Average FieldTarget::generalisation_error(const RuleState& state) const {
  const Overlap overlap = only_overlap(state.overlaps);
  if (has_closed_error()) return {closed_error(overlap)};
  const double for_normal_inputs =
      bent_error_ ? bent_error_->normal_mean(overlap) : closed_error(overlap);
  return on_real_inputs(state, for_normal_inputs, [&] { return error_of_fields(); });
}

Target::LaneError FieldTarget::lane_error() const {
  if (setting().clusters || !shape().teaches || !has_closed_error()) return nullptr;
  const bool is_angle = setting().kind != FieldSetting::Kind::regression;
  const bool either_sign = setting().potential() != nullptr && setting().potential()->even();
  return [=](std::size_t lanes, const Lanes& along, const Lanes& across, Lanes& errors) {
    for (std::size_t i = 0; i < lanes; i += kPackSize) {
      const Pack r = either_sign ? abs(load(&along[i])) : load(&along[i]);
      const Pack p = load(&across[i]);
      if (!is_angle) {
        store(&errors[i], 0.5 * ((1.0 - r) * (1.0 - r) + p * p));
        continue;
      }
      const Pack acute =
          select(r == Pack(0.0), Pack(0.5), xsimd::atan(p / abs(r)) / std::numbers::pi);
      store(&errors[i], select(r < Pack(0.0), 1.0 - acute, acute));
    }
  };
}

double FieldTarget::with_atom(double error, bool has_learnt) const {
  const InputLaw& inputs = *setting().inputs;
  const bool guesses = shape().classifies && !has_learnt && inputs.components().atom != 0;
  return inputs.activity() * error + (1 - inputs.activity()) * (guesses ? 0.5 : 0);
}

}  // namespace learnsweep
