#include "models/core/released_states.hpp"

#include <algorithm>

#include "models/core/process.hpp"

namespace learnsweep {
namespace {

/// A released momentum was held as momentum·m/N, and that of the output weights as momentum·m.
void rescale_momenta(const RuleProcess& process, Engine engine, std::span<double> state) {
  const std::size_t outputs = process.trained_outputs();
  const double momentum = process.stepping().optimiser->coefficients(1, 0)(0, 0);
  const auto rescale = [&](std::size_t first, std::size_t count, double size) {
    for (double& number : state.subspan(first, count)) number *= size / momentum;
  };
  rescale(state.size() - outputs, outputs, 1);
  const std::size_t k = process.students();
  const auto size = static_cast<double>(process.size());
  if (engine == Engine::full) {
    const std::size_t weights = k * process.size();
    const std::size_t batch_sums = process.stepping().batch > 1 ? weights + outputs : 0;
    return rescale(state.size() - outputs - batch_sums - weights, weights, size);
  }
  // Each shell has the rows of R and then those of L, both with the momenta first.
  const std::size_t along = 2 * k * process.teachers();
  const std::size_t shells = std::max<std::size_t>(process.inputs().shells().size(), 1);
  for (std::size_t shell = 0; shell < shells; ++shell) {
    const std::size_t first = shell * (along + k * (2 * k + 1));
    rescale(first, along / 2, size);
    rescale(first + along, k * (k + 1) / 2, size);
  }
}

}  // namespace

// Up to format version 2, a batch and a momentum shared their sums, and the output weights had sums
// under a mere constraint too. A state ends with those, after the sums for the vectors.
void upgrade_state(const Process& process, Engine engine, std::vector<double>& state) {
  const auto* rule = dynamic_cast<const RuleProcess*>(&process);
  if (rule == nullptr || process.teacher_drift().rate > 0) return;
  const Stepping& stepping = rule->stepping();
  const std::size_t outputs = rule->trained_outputs();
  const auto size = static_cast<std::size_t>(rule->state_size(engine, 0));
  if (stepping.optimiser) {
    // The shared sums become the momentum's, which is linear, and the batch's begin at 0.
    const std::size_t weights = engine == Engine::full ? rule->students() * rule->size() : 0;
    const std::size_t missing = stepping.batch > 1 ? outputs + weights : 0;
    if (state.size() + missing + 1 != size) return;
    state.insert(state.end() - static_cast<std::ptrdiff_t>(outputs), missing, 0.0);
    rescale_momenta(*rule, engine, state);
    state.push_back(0);
    return;
  }
  const bool has_idle_sums = stepping.batch == 1 && stepping.constraint != Constraint::none &&
                             state.size() == size + outputs;
  // Examples came one by one, so the block begins empty.
  const std::size_t block = rule->block_size();
  const bool lacks_block =
      block > 0 && state.size() + block * (rule->size() + rule->students()) + 2 == size;
  if (has_idle_sums || lacks_block) state.resize(size);
}

}  // namespace learnsweep
