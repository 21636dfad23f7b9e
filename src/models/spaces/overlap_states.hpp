#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "models/spaces/overlap_space.hpp"
#include "models/spaces/teacher_turns.hpp"

namespace learnsweep {

/// A rule on the reduced engine, with any links. Subclasses add faster ways to take plain steps.
class OverlapStates : public LaneStates {
 public:
  explicit OverlapStates(const RuleProcess& process)
      : OverlapStates(process, process.inputs().shells()) {}
  OverlapStates(const RuleProcess& process, std::span<const Shell> shells);

  void start(std::size_t lane, const StreamKey& key) final;
  void learn(const LaneExample& example) final;
  void observe(std::size_t lane, std::int64_t step, const Recorder& recorder) const final;
  void archive(std::size_t lane, Archive& archive) final;
  [[nodiscard]] std::vector<double> order_parameters(std::size_t lane) const final;
  bool place(std::size_t lane, std::span<const double> order) final;
  [[nodiscard]] Reader reader(const std::string& name) const final;

 protected:
  Student student_;
  std::array<StreamKey, kMaxLanes> keys_;
  OverlapSpace space_;
  const RuleProcess& process_;
  std::size_t students_;
  std::size_t teachers_;

 private:
  void set(std::size_t lane, const Overlaps& overlaps);
  void start_in_shells(std::size_t lane);
  void turn_teachers(const LaneExample& example);
  [[nodiscard]] std::size_t shown_row(std::size_t k) const {
    return space_.row_of(process_.shown(), k);
  }
  /// The students as vectors of the lane's world.
  [[nodiscard]] std::vector<Vector> shell_weights(std::size_t lane) const;
  [[nodiscard]] Overlaps overlaps_of(std::size_t lane) const;
  [[nodiscard]] RuleState state_of(std::size_t lane) const;
  /// Q_kl and R_km, without shells.
  [[nodiscard]] Pack student_overlap(std::size_t k, std::size_t l, std::size_t i) const;
  [[nodiscard]] Pack teacher_overlap(std::size_t k, std::size_t m, std::size_t i) const;

  std::optional<TeacherTurns> turns_;
  TeacherDrift drift_;
  Chain chain_;
  std::span<const Shell> shells_;
  std::vector<World> worlds_;  ///< with shells, one for each lane
};

// For an update without links, on inputs without shells.
std::unique_ptr<LaneStates> plane_states(const RuleProcess& process);
std::unique_ptr<LaneStates> few_field_states(const RuleProcess& process);
std::unique_ptr<LaneStates> many_field_states(const RuleProcess& process);

}  // namespace learnsweep
