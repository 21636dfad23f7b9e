// The full engine: each input is drawn once, and shown to every learner while it is in the cache.
#include <algorithm>
#include <vector>

#include "engines/drifting_teachers.hpp"
#include "engines/ensemble.hpp"
#include "learnsweep/engines/example_sources.hpp"

namespace learnsweep {
namespace {

class FullEnsemble final : public Ensemble {
 public:
  FullEnsemble(std::span<const Assignment> members, double pool_bytes)
      : members_(members),
        world_(make_world(key_of(members[0]), members[0].setup->process(), pool_bytes)),
        drift_(world_, members[0].setup->process().teacher_drift()),
        examples_(world_, members[0].setup->process().inputs(), noise_needs(members)),
        states_(members.size()) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      try {
        states_[i] = members[i].setup->process().start(world_);
      } catch (...) {
        end_by_exception(members[i]);
      }
    }
  }

  void advance(std::int64_t from, std::int64_t to) override {
    const auto leader =
        std::ranges::find_if(members_, [](const auto& own) { return is_pending(own); });
    if (leader == members_.end()) return;
    examples_.project_onto(states_[leader - members_.begin()]->leading_vector());
    for (std::int64_t step = from; step < to; ++step) {
      const Example& example = examples_.at(step);
      for (std::size_t i = 0; i < members_.size(); ++i) {
        if (!is_pending(members_[i])) continue;
        try {
          states_[i]->learn(example);
        } catch (...) {
          end_by_exception(members_[i]);
        }
      }
      drift_.after(step);
    }
  }

  void observe(std::size_t member, std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    states_[member]->observe(step, recorder, interruption);
  }

  void archive(std::size_t member, Archive& archive) override {
    states_[member]->archive(archive);
    drift_.archive(archive);
  }

 private:
  std::span<const Assignment> members_;
  World world_;
  DriftingTeachers drift_;
  ExampleSource examples_;
  std::vector<std::unique_ptr<State>> states_;
};

}  // namespace

std::unique_ptr<Ensemble> make_full_ensemble(std::span<const Assignment> members,
                                             double pool_bytes) {
  return std::make_unique<FullEnsemble>(members, pool_bytes);
}

}  // namespace learnsweep
