// `eg` for one field.
#include <cmath>

#include "learnsweep/numerics/simd.hpp"
#include "models/targets/field_target.hpp"

namespace learnsweep {

FieldFunction FieldTarget::error_function() const {
  if (bent_error_) return bent_error_->as_function();
  if (setting_.kind != FieldSetting::Kind::regression) return sign_error();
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
  const double for_normal_inputs =
      bent_error_ ? bent_error_->normal_mean(overlap) : setting_.generalisation_error(overlap);
  return on_real_inputs(state, for_normal_inputs, [&] { return error_function(); });
}

void FieldTarget::report(const RuleState& state, const Recorder& recorder) const {
  recorder.leave(state.inputs);
  const Overlap overlap = only_overlap(state.overlaps);
  recorder.set("q", std::isnan(overlap.q()) ? HUGE_VAL : overlap.q());
  if (setting_.is_data) return;
  recorder.set("r", overlap.r);
  recorder.set(kAlongSlot, overlap.r);
  recorder.set(kAcrossSlot, overlap.p);
  if (setting_.has_normal_error()) {
    recorder.set("eg", setting_.generalisation_error(overlap));
  } else if (recorder.wants("eg")) {
    record_average(recorder, "eg", generalisation_error(state));
  }
}

double FieldTarget::with_atom(double error, bool has_learnt) const {
  const InputLaw& inputs = *setting_.inputs;
  const bool guesses = shape().classifies && !has_learnt && inputs.components().atom != 0;
  return inputs.activity() * error + (1 - inputs.activity()) * (guesses ? 0.5 : 0);
}

}  // namespace learnsweep
