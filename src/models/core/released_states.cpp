#include "models/core/released_states.hpp"

#include "models/core/process.hpp"

namespace learnsweep {

// Up to format version 2, a batch and a momentum shared their sums, and the output weights had sums
// under a mere constraint too. A state ends with those, after the sums for the vectors.
void upgrade_state(const Process& process, Engine engine, std::vector<double>& state) {
  const auto* rule = dynamic_cast<const RuleProcess*>(&process);
  if (rule == nullptr) return;
  const Stepping& stepping = rule->stepping();
  const std::size_t outputs = rule->trained_outputs();
  const auto size = static_cast<std::size_t>(rule->state_size(engine, 0));
  if (stepping.batch > 1 && stepping.momentum > 0) {
    // The shared sums become the momentum's, which is linear, and the batch's begin at 0.
    const std::size_t missing =
        outputs + (engine == Engine::full ? rule->students() * rule->size() : 0);
    if (state.size() + missing == size)
      state.insert(state.end() - static_cast<std::ptrdiff_t>(outputs), missing, 0.0);
  } else if (!stepping.delays() && stepping.constraint != Constraint::none &&
             state.size() == size + outputs) {
    state.resize(size);
  }
}

}  // namespace learnsweep
