// The full engine for several replicas of a small system, whose vectors are too short to fill the
// registers. The replicas learn side by side, and each is copied to its State for a measurement.
#include <algorithm>
#include <vector>

#include "engines/drifting_teachers.hpp"
#include "engines/ensemble.hpp"
#include "engines/lane_inputs.hpp"

namespace learnsweep {
namespace {

class SmallEnsemble final : public Ensemble {
 public:
  SmallEnsemble(std::span<const Assignment> members, double pool_bytes)
      : members_(members), seats_(members.size()) {
    const Process& process = members[0].setup->process();
    const std::vector<StreamKey> keys = distinct_keys(members);
    worlds_.reserve(keys.size());
    for (const StreamKey& key : keys)
      worlds_.push_back(make_world(key, process, pool_bytes / static_cast<double>(keys.size())));
    if (const TeacherDrift drift = process.teacher_drift(); drift.rate > 0) {
      for (World& world : worlds_) drifts_.emplace_back(world, drift);
    }
    bool needs_length = false;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Assignment& member = members[i];
      auto point = std::ranges::find(points_, member.setup, &PointVectors::setup);
      if (point == points_.end())
        point = points_.insert(point, {member.setup, member.setup->process().lane_vectors()});
      point->members.push_back(i);
      needs_length |= point->vectors->reads_squared_length();
      Place& seat = seats_[i];
      seat.vectors = point->vectors.get();
      seat.lane =
          std::ranges::find(keys, member.trajectory->replica, &StreamKey::replica) - keys.begin();
      try {
        seat.state = member.setup->process().start(worlds_[seat.lane]);
        copy(seat, true);
      } catch (...) {
        end_by_exception(member);
      }
    }
    inputs_ = std::make_unique<LaneInputs>(worlds_, process.inputs(), noise_needs(members),
                                           needs_length, !drifts_.empty());
  }

  void advance(std::int64_t from, std::int64_t to) override {
    const auto waits = [this](std::size_t i) { return is_pending(members_[i]); };
    for (PointVectors& point : points_) point.live = std::ranges::any_of(point.members, waits);
    for (std::int64_t step = from; step < to; ++step) {
      const LaneInput& input = inputs_->at(step);
      for (PointVectors& point : points_) {
        try {
          if (point.live) point.vectors->learn(input);
        } catch (...) {
          point.live = false;
          for (const std::size_t i : point.members) end(i, std::current_exception());
        }
      }
      for (DriftingTeachers& drift : drifts_) drift.after(step);
    }
    for (std::size_t i = 0; i < members_.size(); ++i) end(i, nullptr);
  }

  void observe(std::size_t member, std::int64_t step, const Recorder& recorder,
               const Interruption& interruption) const override {
    copy(seats_[member], false);
    seats_[member].state->observe(step, recorder, interruption);
  }

  void archive(std::size_t member, Archive& archive) override {
    seats_[member].vectors->archive(seats_[member].lane, archive);
    if (!drifts_.empty()) drifts_[seats_[member].lane].archive(archive);
  }

 private:
  struct PointVectors {
    const Setup* setup;
    std::shared_ptr<LaneVectors> vectors;
    std::vector<std::size_t> members;
    bool live = true;
  };

  struct Place {
    LaneVectors* vectors = nullptr;
    std::size_t lane = 0;
    std::unique_ptr<State> state;
  };

  void copy(const Place& seat, bool to_lane) const {
    saved_.clear();
    Archive out = Archive::saving_to(saved_);
    to_lane ? seat.state->archive(out) : seat.vectors->archive(seat.lane, out);
    Archive in = Archive::restoring_from(saved_);
    to_lane ? seat.vectors->archive(seat.lane, in) : seat.state->archive(in);
    in.expect_end();
  }

  /// Ends a member by its own fault, or else by that of its whole point, if there is either.
  void end(std::size_t i, const std::exception_ptr& of_point) {
    const std::size_t lane = seats_[i].lane;
    const std::exception_ptr& of_learner = seats_[i].vectors->fault(lane);
    const std::exception_ptr& own = of_learner ? of_learner : inputs_->fault(lane);
    if ((!own && !of_point) || !is_pending(members_[i])) return;
    try {
      std::rethrow_exception(own ? own : of_point);
    } catch (...) {
      end_by_exception(members_[i]);
    }
  }

  std::span<const Assignment> members_;
  std::vector<World> worlds_;
  std::vector<DriftingTeachers> drifts_;  ///< empty for fixed teachers
  std::unique_ptr<LaneInputs> inputs_;
  std::vector<PointVectors> points_;
  std::vector<Place> seats_;
  mutable std::vector<double> saved_;
};

}  // namespace

std::unique_ptr<Ensemble> make_small_ensemble(std::span<const Assignment> members,
                                              double pool_bytes) {
  return std::make_unique<SmallEnsemble>(members, pool_bytes);
}

}  // namespace learnsweep
