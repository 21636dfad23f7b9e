#pragma once

#include <array>
#include <exception>
#include <span>

#include "learnsweep/models/archive.hpp"
#include "learnsweep/models/examples.hpp"
#include "numerics/lane_algebra.hpp"

namespace learnsweep {

class Target;

/// One example for each replica of a small system on the full engine.
struct LaneInput {
  LaneExample example;       ///< its `along` holds only the teachers' fields
  std::span<const Lanes> x;  ///< `lane_rows` of them
  Lanes squared_length;      ///< |x|², if some learner reads it
  Lanes label;               ///< from a data file
};

/// The learning of up to kMaxLanes States of a small system, side by side and with the same bits.
/// The States themselves still make the start and the measurements.
class LaneVectors {
 public:
  virtual ~LaneVectors() = default;

  [[nodiscard]] virtual bool reads_squared_length() const = 0;
  virtual void learn(const LaneInput& input) = 0;
  /// In the format of the State.
  virtual void archive(std::size_t lane, Archive& archive) = 0;

  /// What the State would have thrown; null if nothing.
  [[nodiscard]] const std::exception_ptr& fault(std::size_t lane) const { return faults_[lane]; }

 protected:
  /// Does what a State would do on its own, unless the lane has a fault already.
  template <class Action>
  void in_lane(std::size_t lane, const Action& action) {
    if (faults_[lane]) return;
    try {
      action();
    } catch (...) {
      faults_[lane] = std::current_exception();
    }
  }

  /// The very bits of `Target::label`, in each lane.
  void find_labels(const Target& target, const LaneInput& input, Lanes& labels);

 private:
  std::array<std::exception_ptr, kMaxLanes> faults_;
};

}  // namespace learnsweep
