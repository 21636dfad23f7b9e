#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>

#include "learnsweep/engines/simulate.hpp"

namespace learnsweep {

/// Trajectories that an engine advances in lockstep, on one stream of examples. They are all at the
/// same step, and have equal sharing keys.
class Ensemble {
 public:
  virtual ~Ensemble() = default;

  /// Feeds the examples `from` to `to` − 1 to the members that are still pending. A member that
  /// throws is ended here.
  virtual void advance(std::int64_t from, std::int64_t to) = 0;
  virtual void observe(std::size_t member, std::int64_t step, const Recorder& recorder,
                       const Interruption& interruption) const = 0;
  virtual void archive(std::size_t member, Archive& archive) = 0;

  /// Where a member is on the reduced engine.
  struct Seat {
    const LaneStates* states = nullptr;
    std::size_t lane = 0;
  };
  [[nodiscard]] virtual Seat seat_of(std::size_t /*member*/) const { return {}; }
};

/// The members must be of one replica.
std::unique_ptr<Ensemble> make_full_ensemble(std::span<const Assignment> members,
                                             double pool_bytes);
/// In these two, the members may span up to kMaxLanes replicas.
std::unique_ptr<Ensemble> make_small_ensemble(std::span<const Assignment> members,
                                              double pool_bytes);
std::unique_ptr<Ensemble> make_reduced_ensemble(std::span<const Assignment> members);

inline bool is_pending(const Assignment& member) {
  return member.trajectory->status == Status::pending;
}

inline StreamKey key_of(const Assignment& member) {
  return {member.setup->seed, member.setup->process().size(), member.trajectory->replica};
}

/// In the order of their first mention.
std::vector<StreamKey> distinct_keys(std::span<const Assignment> members);

/// All that any member's task needs.
NoiseNeeds noise_needs(std::span<const Assignment> members);

/// Throws a Breakdown, which names the learning rate, if a recording shows that the run blew up.
void throw_if_blown_up(const Setup& setup, const Recorder& recorded);
/// From its next recording time on, q is infinite and the rest NaN.
void end_as_diverged(const Assignment& member, std::string reason);
/// Call in a catch block. A Breakdown makes the member diverged, and anything else failed.
void end_by_exception(const Assignment& member);

}  // namespace learnsweep
