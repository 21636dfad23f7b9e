#pragma once

#include <deque>
#include <span>
#include <vector>

#include "engines/full_streams.hpp"
#include "learnsweep/engines/example_sources.hpp"
#include "models/core/lane_vectors.hpp"

namespace learnsweep {

/// The examples that ExampleSource gives to each replica of a small system, side by side. Plain
/// Gaussian inputs for fixed teachers are drawn in that layout, and all others are copied into it.
class LaneInputs {
 public:
  /// `worlds` and `law` must outlive it.
  LaneInputs(std::span<const World> worlds, const InputLaw& law, NoiseNeeds needs,
             bool needs_squared_length, bool teachers_drift);
  LaneInputs(const LaneInputs&) = delete;
  LaneInputs& operator=(const LaneInputs&) = delete;

  /// Valid until the next call.
  const LaneInput& at(std::int64_t step);
  /// What the law threw for this replica; null if nothing.
  [[nodiscard]] const std::exception_ptr& fault(std::size_t lane) const { return faults_[lane]; }

 private:
  void copy_to_lane(const Example& own, std::size_t lane);
  void copy_from_sources(std::int64_t step);
  void draw_inputs(std::int64_t step);
  void draw_noise(std::int64_t step);

  struct Noise {
    Lanes LaneExample::*member;
    NoiseKind kind;
    std::vector<Lanes> epoch;
  };

  LaneInput input_;
  std::vector<Lanes> teacher_fields_;
  std::vector<StreamKey> keys_;
  LaneVectorStream stream_;
  bool needs_squared_length_;
  std::int64_t epoch_groups_;
  std::deque<ExampleSource> sources_;  ///< empty if the inputs are drawn in lanes
  std::size_t rows_;
  std::vector<Lanes> teachers_;
  std::vector<Lanes> components_;  ///< of a group of steps
  std::vector<Noise> noises_;
  std::array<std::exception_ptr, kMaxLanes> faults_;
  std::int64_t group_ = -1;
  std::int64_t noise_epoch_ = -1;
};

}  // namespace learnsweep
