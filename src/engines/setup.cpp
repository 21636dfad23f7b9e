#include "learnsweep/engines/setup.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/core/features.hpp"
#include "models/inputs/kept_pool.hpp"
#include "models/measure/condition.hpp"
#include "models/measure/measures.hpp"
#include "numerics/rates.hpp"

namespace learnsweep {

std::int64_t step_at(double alpha, std::uint64_t size) {
  return std::llround(alpha * static_cast<double>(size));
}

std::vector<KeySpec> all_keys(const Catalog& catalog, const Protocol& protocol) {
  std::vector<KeySpec> keys = catalog.keys();
  for (const std::string& name : protocol.own_keys) {
    if (catalog.find_key(name) != nullptr) continue;
    keys.push_back({.name = name, .meaning = "a key of the sweep's own", .roles = KeyRoles{}});
  }
  return keys;
}

std::vector<QuantitySpec> all_quantities(const Catalog& catalog, const Protocol& protocol) {
  std::vector<QuantitySpec> specs = catalog.quantities();
  for (QuantitySpec& spec : measure_specs(protocol.measure)) specs.push_back(std::move(spec));
  return specs;
}

Setup::Setup(const Catalog& catalog, const Protocol& protocol, const Request& request)
    : model(catalog.build(request.point, protocol.record)), seed(protocol.seed) {
  for (const double alpha : protocol.alpha) {
    if (alpha <= request.alpha_max) steps.push_back(step_at(alpha, process().size()));
  }
  std::vector<Quantity> quantities = catalog.quantities_of(process(), protocol.record);
  until = Condition::of(catalog, model, request.point);
  if (until) quantities.push_back({kStopTime, QuantitySpec::Scope::trajectory});
  if (!protocol.measure.empty()) {
    measures = std::make_shared<Measures>(catalog, process(), with_defaults(request.point, model),
                                          protocol.measure);
    quantities.insert(quantities.end(), measures->quantities().begin(),
                      measures->quantities().end());
  }
  for (Quantity& quantity : quantities) {
    const auto is_it = [&](const std::string& name) {
      return quantity.name == name || quantity.name == "theory_" + name;
    };
    if (std::ranges::any_of(protocol.omit, is_it)) continue;
    auto& list = quantity.scope == QuantitySpec::Scope::theory ? predictions : observables;
    list.push_back(std::move(quantity));
  }
}

void Setup::record(const Recorder& recorder, double alpha,
                   const std::function<void(const Recorder&)>& observe) const {
  if (measures) {
    measures->record(recorder, alpha, observe);
  } else {
    observe(recorder);
  }
}

std::string Setup::sharing_key() const {
  const bool reduced = model.engine == Engine::reduced;
  const FeatureLaw* features = process().inputs().features();
  const char* const layout = reduced                 ? "reduced"
                             : replica_granule() > 1 ? "small"
                             : features != nullptr && features->is_diagonal_for(process())
                                 ? "diagonal"
                                 : "full";
  const auto [drift, interval] = process().teacher_drift();
  return fmt::format("{} {} {} {} {} {} {} {}", layout, seed, process().size(),
                     process().teachers(), reduced ? process().followed_vectors() : 0,
                     process().inputs().identity(), drift, drift > 0 ? interval : 0);
}

std::size_t Setup::replica_granule() const {
  // The features of so many replicas at once could take much memory.
  if (process().inputs().features() != nullptr) return 1;
  return model.engine == Engine::reduced || process().has_lane_vectors() ? kMaxLanes : 1;
}

Estimate estimate(const Setup& setup) {
  const Process& process = setup.process();
  const InputLaw& inputs = process.inputs();
  const Cost cost = process.cost(setup.model.engine, setup.last_step(), setup.observables);
  const Rates& rates = machine_rates();
  const auto steps = static_cast<double>(setup.last_step());
  const auto times = static_cast<double>(setup.steps.size());
  const auto teachers = static_cast<double>(process.teachers());

  const double nominal_seconds =
      steps * cost.step_seconds +
      times * (cost.observation_seconds + (setup.measures ? setup.measures->seconds() : 0)) +
      (setup.until ? setup.until->seconds(setup.last_step()) : 0);
  const double matrix_adds = steps * cost.step_matrix_adds + times * cost.observation_matrix_adds;
  Estimate result{.own_seconds = nominal_seconds * rates.nominal_second +
                                 steps * cost.step_vector_adds * rates.vector_add +
                                 matrix_adds * rates.matrix_add,
                  .working_bytes = cost.memory_bytes +
                                   std::max(cost.measuring_bytes, cost.state_size * sizeof(double)),
                  .state_size = static_cast<std::size_t>(std::min(cost.state_size, 1e18)),
                  .data_bytes = inputs.data_bytes()};
  if (setup.model.engine == Engine::reduced) {
    const double normals = (teachers + static_cast<double>(process.followed_vectors()) + 1) *
                           std::max(static_cast<double>(inputs.shells().size()), 1.0);
    const NoiseNeeds needs = process.noise_needs();
    const int noises = int{needs.normal} + int{needs.uniform} + int{needs.flip};
    result.input_seconds = steps * (1 + normals + noises) * rates.normal;
    result.input_bytes = (normals + 5) * 16 * sizeof(Lanes);
  } else {
    const auto length = static_cast<double>(padded(process.size()));
    const double normals = 1e-9 * inputs.fresh().nanoseconds_per_component() / Rates{}.normal;
    const double vectors = teachers + (inputs.has_variances() ? 3 : 1);
    const double per_component = normals * rates.normal + (vectors - 2) * rates.vector_add;
    // Opening a stream takes as long as drawing this many normals.
    const bool is_drawn_in_lanes = process.has_lane_vectors() && inputs.is_standard_normal() &&
                                   process.teacher_drift().rate == 0;
    const double overhead = inputs.reuse() != nullptr && !inputs.is_from_file() ? 500
                            : is_drawn_in_lanes                                 ? 0
                                                                                : 60;
    result.pool_bytes = KeptPool::wanted_bytes(process);
    const double kept =
        result.pool_bytes / KeptPool::example_bytes(process.size(), process.teachers());
    const double pool = kept > 0 ? static_cast<double>(inputs.reuse()->training) : steps;
    const double fetched = steps > pool ? (steps - pool) * kept / pool : 0;
    // Drawing the teachers and the start costs about as much as a few steps.
    result.input_seconds =
        (steps - fetched + 4 * teachers) * (overhead * rates.normal + per_component * length) +
        fetched * (60 * rates.normal + length * rates.vector_add);
    result.input_bytes = vectors * length * sizeof(double);
    const FeatureLaw* features = inputs.features();
    if (features != nullptr) {
      const auto [seconds, bytes] = features->cost(process, steps, setup.observables, rates);
      result.input_seconds = seconds;
      result.input_bytes += bytes;
    }
    if (const auto [drift, interval] = process.teacher_drift(); drift > 0) {
      // Each teacher turns towards a random vector, and is saved with the state.
      const std::size_t size = features != nullptr ? features->latent_size() : process.size();
      const auto own = static_cast<double>(padded(size));
      const double turn = (100 + own) * rates.normal + 4 * teachers * own * rates.vector_add;
      result.input_seconds += steps / static_cast<double>(interval) * teachers * turn;
      result.input_bytes += teachers * own * sizeof(double);
      result.working_bytes += teachers * own * sizeof(double);
      result.state_size += process.teachers() * size;
    }
  }
  for (const Quantity& quantity : setup.observables) {
    double values = quantity.scope == QuantitySpec::Scope::trajectory ? 1 : times;
    for (const std::size_t extent : quantity.extents) values *= static_cast<double>(extent);
    result.history_bytes += values * sizeof(double);
  }
  return result;
}

}  // namespace learnsweep
