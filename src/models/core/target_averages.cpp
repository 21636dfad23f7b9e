// A target's averages over a fresh example, on the inputs that the point really has.
#include <cmath>

#include "models/core/features.hpp"
#include "models/core/target.hpp"

namespace learnsweep {

void record_average(const Recorder& recorder, std::string_view name, const Average& average) {
  if (std::isnan(average.value)) {
    recorder.withhold(name, average.reason);
  } else {
    recorder.set(name, average.value);
  }
}

std::shared_ptr<const RealInputs> Target::inputs_of(const Observation& observation,
                                                    std::span<const Vector> weights) const {
  const InputLaw& law = *shape_.inputs;
  if (!shape_.teaches || shape_.is_sampled() || RealInputs::are_normal(law)) return nullptr;
  if (const World& world = observation.world; world.features)
    return world.features->real_inputs(weights, measure(weights, world).loadings(),
                                       observation.interruption);
  if (RealInputs::follow_from_overlaps(law))
    return inputs_of(observation.world.key, measure(weights, observation.world));
  return std::make_shared<RealInputs>(law, observation.world, weights, observation.interruption);
}

std::shared_ptr<const RealInputs> Target::inputs_of(const StreamKey& key,
                                                    const Overlaps& overlaps) const {
  if (!shape_.teaches || RealInputs::are_normal(*shape_.inputs)) return nullptr;
  return std::make_shared<RealInputs>(*shape_.inputs, key, overlaps.loadings());
}

Average Target::on_real_inputs(const RuleState& state, double for_normal_inputs,
                               const std::function<FieldFunction()>& function) const {
  if (!(state.overlaps.squared_length() <= kDivergenceThreshold)) return {for_normal_inputs};
  if (state.inputs) return state.inputs->mean(function(), for_normal_inputs);
  if (shape_.inputs->activity() == 1) return {for_normal_inputs};
  return RealInputs::limit(*shape_.inputs, shape_.size, state.overlaps.loadings())
      .mean(function(), for_normal_inputs);
}

double Target::observation_seconds(Engine engine, std::span<const Quantity> quantities) const {
  const std::size_t others =
      Overlaps::has_triangle(shape_.students, shape_.size) ? shape_.students : 8;
  const auto products = static_cast<double>(shape_.students * (shape_.teachers + others));
  double seconds = engine == Engine::full ? 3e-10 * products * static_cast<double>(shape_.size) : 0;
  if (const FeatureLaw* law = shape_.inputs->features())
    seconds += static_cast<double>(shape_.students + shape_.teachers) * law->overlap_seconds();
  for (const Quantity& quantity : quantities)
    seconds += 1e-9 * static_cast<double>(quantity.size()) + quantity_seconds(quantity.name);
  return seconds;
}

double Target::real_input_seconds(const std::function<FieldFunction()>& function) const {
  if (!shape_.teaches || RealInputs::are_normal(*shape_.inputs)) return 0;
  if (const FeatureLaw* law = shape_.inputs->features())
    return law->average_seconds(shape_.teachers + shape_.students, function());
  return RealInputs::seconds(*shape_.inputs, shape_.size, shape_.teachers + shape_.students,
                             function());
}

Average Target::mean(const Expression& of, const RuleState& state) const {
  return on_real_inputs(state, normal_mean(of, state.overlaps), [&] { return as_function(of); });
}

formula::MeanEffort Target::mean_effort(const Expression& of) const {
  formula::MeanEffort effort = normal_effort(of);
  effort.seconds += real_input_seconds([&] { return as_function(of); });
  return effort;
}

}  // namespace learnsweep
