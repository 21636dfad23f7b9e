// The reduced engine: replicas lie in vector lanes, and each step's variates serve every point.
#include <algorithm>
#include <vector>

#include "engines/ensemble.hpp"
#include "learnsweep/engines/example_sources.hpp"

namespace learnsweep {
namespace {

class ReducedEnsemble final : public Ensemble {
 public:
  explicit ReducedEnsemble(std::span<const Assignment> members)
      : keys_(distinct_keys(members)),
        examples_(keys_, members[0].setup->process(), noise_needs(members)) {
    for (const Assignment& member : members) {
      auto point = std::ranges::find(points_, member.setup, &PointLanes::setup);
      if (point == points_.end()) point = points_.insert(point, {member.setup});
      point->members.push_back(member);
      const auto lane = std::ranges::find(keys_, member.trajectory->replica, &StreamKey::replica);
      places_.push_back({static_cast<std::size_t>(point - points_.begin()),
                         static_cast<std::size_t>(lane - keys_.begin())});
    }
    for (PointLanes& point : points_) {
      guarded(point, [&] {
        point.states = point.setup->process().lanes();
        for (std::size_t lane = 0; lane < keys_.size(); ++lane)
          point.states->start(lane, keys_[lane]);
      });
    }
  }

  void advance(std::int64_t from, std::int64_t to) override {
    bool steps_in_lanes = examples_.has_steps_in_lanes();
    for (PointLanes& point : points_) {
      point.live = std::ranges::any_of(point.members, is_pending);
      steps_in_lanes = steps_in_lanes && (!point.live || point.states->takes_steps_in_lanes());
    }
    while (from < to)
      from = steps_in_lanes ? learn_steps_in_lanes(from, to) : learn_stretch(from, to);
  }

  void observe(std::size_t member, std::int64_t step, const Recorder& recorder,
               const Interruption& /*interruption*/) const override {
    const Place& place = places_[member];
    points_[place.point].states->observe(place.lane, step, recorder);
  }

  void archive(std::size_t member, Archive& archive) override {
    const Place& place = places_[member];
    points_[place.point].states->archive(place.lane, archive);
  }

  [[nodiscard]] Seat seat_of(std::size_t member) const override {
    return {points_[places_[member].point].states.get(), places_[member].lane};
  }

 private:
  struct PointLanes {
    const Setup* setup;
    std::vector<Assignment> members;
    std::unique_ptr<LaneStates> states;
    bool live = true;
  };

  struct Place {
    std::size_t point;
    std::size_t lane;
  };

  /// These two return the step that they have reached.
  std::int64_t learn_stretch(std::int64_t from, std::int64_t to) {
    const std::span<const LaneExample> examples = examples_.stretch(from, to);
    for (PointLanes& point : points_) {
      if (point.live) guarded(point, [&] { point.states->learn_each(examples); });
    }
    return from + std::ssize(examples);
  }

  std::int64_t learn_steps_in_lanes(std::int64_t from, std::int64_t to) {
    const LaneExample& steps = examples_.steps_in_lanes(from);
    const std::int64_t end = std::min<std::int64_t>(to - steps.step, kMaxLanes);
    for (PointLanes& point : points_) {
      if (point.live)
        guarded(point, [&] { point.states->learn_steps_in_lanes(steps, from - steps.step, end); });
    }
    return steps.step + end;
  }

  /// Lanes move together, so an exception ends all of a point's replicas here.
  template <class Action>
  static void guarded(PointLanes& point, const Action& action) {
    try {
      action();
    } catch (...) {
      point.live = false;
      for (const Assignment& member : point.members) {
        if (is_pending(member)) end_by_exception(member);
      }
    }
  }

  std::vector<StreamKey> keys_;
  LaneExampleSource examples_;
  std::vector<PointLanes> points_;
  std::vector<Place> places_;
};

}  // namespace

std::unique_ptr<Ensemble> make_reduced_ensemble(std::span<const Assignment> members) {
  return std::make_unique<ReducedEnsemble>(members);
}

}  // namespace learnsweep
