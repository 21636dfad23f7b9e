#include "learnsweep/engines/simulate.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "engines/ensemble.hpp"
#include "engines/watch.hpp"
#include "models/core/released_states.hpp"
#include "numerics/work.hpp"

namespace learnsweep {
namespace {

/// Thrown through a model's long measurement when the run must stop.
struct Interrupted {};

std::span<double> stop_time_of(const Assignment& member) {
  if (!member.setup->until) return {};
  return Recorder(member.setup->observables, member.trajectory->values, 0).slot(kStopTime);
}

/// Its later recordings stay NaN.
void end_as_stopped(const Assignment& member) {
  member.trajectory->step = member.setup->last_step();
  member.trajectory->recorded = member.setup->steps.size();
  member.trajectory->status = Status::done;
}

std::size_t pending_replicas(std::span<const Assignment> members) {
  std::set<std::uint64_t> replicas;
  for (const Assignment& member : members) {
    if (is_pending(member)) replicas.insert(member.trajectory->replica);
  }
  return replicas.size();
}

/// Takes one ensemble through its recording times.
class EnsembleRun {
 public:
  EnsembleRun(std::span<const Assignment> members, Monitor& monitor,
              const SimulationOptions& options)
      : members_(members),
        monitor_(monitor),
        reduced_(members[0].setup->model.engine == Engine::reduced),
        keeps_state_(reduced_ || options.keep_full_state),
        pool_bytes_(options.pool_bytes),
        step_(members[0].trajectory->step) {}

  /// False if it was paused. Otherwise any members that are still pending would be faster in an
  /// ensemble with fewer lanes.
  bool run() {
    try {
      const std::size_t lanes = pending_replicas(members_);
      ensemble_ = reduced_    ? make_reduced_ensemble(members_)
                  : lanes > 1 ? make_small_ensemble(members_, pool_bytes_)
                              : make_full_ensemble(members_, pool_bytes_);
      for_each_pending([this](std::size_t i) { restore(i); });
      watch_.emplace(members_, *ensemble_, step_);
      test_conditions();
      while (true) {
        for_each_pending([this](std::size_t i) { record_due(i); });
        const bool has_thinned = end_stopped();
        const std::int64_t target = next_recording();
        if (target == kNever) return true;
        if (has_thinned && lanes > kFewLanes && 2 * pending_replicas(members_) <= lanes) {
          for_each_pending([this](std::size_t i) { save(i); });
          return true;
        }
        advance_to(target);
      }
    } catch (const Interrupted&) {
      for_each_pending([this](std::size_t i) { save(i); });
      return false;
    } catch (...) {
      for (const Assignment& member : members_) {
        if (is_pending(member)) end_by_exception(member);
      }
      return true;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// Fewer lanes than these are hardly faster.
  static constexpr std::size_t kFewLanes = 4;
  static constexpr std::chrono::milliseconds kSlice{4};

  template <class Action>
  void if_pending(std::size_t i, const Action& action) {
    if (!is_pending(members_[i])) return;
    const InterruptibleAverages averages(interruption_);
    try {
      action(i);
    } catch (const Interrupted&) {
      throw;
    } catch (...) {
      end_by_exception(members_[i]);
    }
  }

  template <class Action>
  void for_each_pending(const Action& action) {
    for (std::size_t i = 0; i < members_.size(); ++i) if_pending(i, action);
  }

  [[nodiscard]] double alpha_of(std::size_t i) const {
    return static_cast<double>(step_) / static_cast<double>(members_[i].setup->process().size());
  }

  [[nodiscard]] auto observer_of(std::size_t i) const {
    return [this, i](const Recorder& into) { ensemble_->observe(i, step_, into, interruption_); };
  }

  /// It changes no trajectory, so a test that a pause has cut short is simply made again.
  void test_conditions() {
    if (step_ != watch_->next_test()) return;
    for (const std::size_t suspect : watch_->suspects()) {
      if_pending(suspect, [this](std::size_t i) {
        if (members_[i].setup->until->holds(alpha_of(i), observer_of(i))) stopped_.push_back(i);
      });
    }
  }

  /// Returns whether there were any.
  bool end_stopped() {
    for (const std::size_t i : stopped_) {
      const Assignment& member = members_[i];
      if (!is_pending(member)) continue;
      stop_time_of(member)[0] = alpha_of(i);
      if (keeps_state_) save(i);
      monitor_.advanced(static_cast<double>(member.setup->last_step() - step_));
      end_as_stopped(member);
    }
    return !std::exchange(stopped_, {}).empty();
  }

  void restore(std::size_t i) {
    std::vector<double> state = std::exchange(members_[i].trajectory->state, {});
    if (state.empty()) return;
    upgrade_state(members_[i].setup->process(), reduced_ ? Engine::reduced : Engine::full, state);
    Archive archive = Archive::restoring_from(state);
    ensemble_->archive(i, archive);
    archive.expect_end();
  }

  void save(std::size_t i) {
    Trajectory& trajectory = *members_[i].trajectory;
    // A vector that grew by doubling would need up to three times the room.
    trajectory.state.reserve(Archive::count([&](Archive& each) { ensemble_->archive(i, each); }));
    Archive archive = Archive::saving_to(trajectory.state);
    ensemble_->archive(i, archive);
    trajectory.step = step_;
  }

  void record_due(std::size_t i) {
    const Setup& setup = *members_[i].setup;
    Trajectory& trajectory = *members_[i].trajectory;
    for (; trajectory.recorded < setup.steps.size(); ++trajectory.recorded) {
      if (setup.steps[trajectory.recorded] > step_) return;
      const Recorder recorder(setup.observables, trajectory.values, trajectory.recorded);
      std::string gap;
      setup.record(recorder.with_reason(gap), alpha_of(i), observer_of(i));
      if (!gap.empty() && trajectory.message.empty())
        trajectory.message = fmt::format("at alpha = {:.6g}, {}", alpha_of(i), gap);
      throw_if_blown_up(setup, recorder);
    }
    // At once, since another member's recording may yet be interrupted.
    if (std::ranges::count(stopped_, i) > 0) stop_time_of(members_[i])[0] = alpha_of(i);
    if (keeps_state_) save(i);
    trajectory.step = step_;
    trajectory.status = Status::done;
  }

  [[nodiscard]] std::int64_t next_recording() const {
    std::int64_t next = kNever;
    for (const Assignment& member : members_) {
      if (is_pending(member))
        next = std::min(next, member.setup->steps[member.trajectory->recorded]);
    }
    return next;
  }

  /// Both return early once a member's condition holds.
  void learn_until(std::int64_t end) {
    while (step_ < end && stopped_.empty()) {
      const std::int64_t next = std::min(end, watch_->next_test());
      ensemble_->advance(step_, next);
      step_ = next;
      test_conditions();
    }
  }

  /// Goes in slices of a few milliseconds. Their length affects no value.
  void advance_to(std::int64_t target) {
    while (step_ < target && stopped_.empty()) {
      const auto pending = std::ranges::count_if(members_, is_pending);
      if (pending == 0) return;
      const std::int64_t first = step_;
      const Clock::time_point before = Clock::now();
      learn_until(first + std::min(slice_steps_, target - first));
      const Clock::duration taken = Clock::now() - before;
      const std::int64_t steps = step_ - first;
      if (taken > 2 * kSlice) slice_steps_ = (steps + 1) / 2;
      if (taken < kSlice / 2 && steps == slice_steps_) slice_steps_ *= 2;
      monitor_.advanced(static_cast<double>(steps) * static_cast<double>(pending));
      if (monitor_.should_pause(false)) throw Interrupted{};
    }
  }

  std::span<const Assignment> members_;
  Monitor& monitor_;
  bool reduced_;
  bool keeps_state_;
  double pool_bytes_;
  std::int64_t step_;
  std::int64_t slice_steps_ = 1;
  std::unique_ptr<Ensemble> ensemble_;
  std::optional<Watch> watch_;
  std::vector<std::size_t> stopped_;  ///< the members whose condition holds at this step
  Interruption interruption_ = [this] {
    if (monitor_.should_pause(true)) throw Interrupted{};
  };
};

/// Gives the columns their full length, and sends a trajectory with no state back to its start.
void prepare(const Assignment& assignment) {
  const Setup& setup = *assignment.setup;
  Trajectory& trajectory = *assignment.trajectory;
  Columns columns = blank_columns(setup.observables, setup.steps.size());
  const bool overshot = trajectory.recorded < setup.steps.size() &&
                        setup.steps[trajectory.recorded] < trajectory.step;
  if (trajectory.state.empty() || overshot || trajectory.values.size() != columns.size()) {
    trajectory.state = {};
    trajectory.step = 0;
    trajectory.recorded = 0;
  } else {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::vector<double>& earlier = trajectory.values[i];
      std::copy_n(earlier.begin(), std::min(earlier.size(), columns[i].size()), columns[i].begin());
    }
  }
  trajectory.values = std::move(columns);
  const std::span<double> stop_time = stop_time_of(assignment);
  if (stop_time.empty() || std::isnan(stop_time[0])) return;
  // A new time may round to the very step of the stop. The run then records it, and stops again.
  const auto size = static_cast<double>(setup.process().size());
  if (trajectory.recorded < setup.steps.size() &&
      static_cast<double>(setup.steps[trajectory.recorded]) / size <= stop_time[0]) {
    stop_time[0] = std::numeric_limits<double>::quiet_NaN();
  } else {
    end_as_stopped(assignment);
  }
}

/// Groups the pending trajectories into ensembles. Those under way come first, so that few states
/// are ever held at once.
std::vector<std::vector<Assignment>> form_ensembles(std::span<const Assignment> assignments) {
  using Replicas = std::map<std::uint64_t, std::vector<Assignment>>;
  std::map<const Setup*, std::string> sharing_keys;
  std::map<std::pair<std::int64_t, std::string_view>, Replicas> kinds;
  for (const Assignment& assignment : assignments) {
    if (!is_pending(assignment)) continue;
    try {
      prepare(assignment);
    } catch (...) {
      end_by_exception(assignment);
    }
    if (!is_pending(assignment)) continue;
    std::string& key = sharing_keys[assignment.setup];
    if (key.empty()) key = assignment.setup->sharing_key();
    kinds[{-assignment.trajectory->step, key}][assignment.trajectory->replica].push_back(
        assignment);
  }

  std::vector<std::vector<Assignment>> ensembles;
  for (const auto& [kind, replicas] : kinds) {
    std::size_t count = 0;
    for (const auto& [replica, members] : replicas) {
      if (count++ % members[0].setup->replica_granule() == 0) ensembles.emplace_back();
      ensembles.back().insert(ensembles.back().end(), members.begin(), members.end());
    }
  }
  return ensembles;
}

}  // namespace

bool simulate(std::span<const Assignment> assignments, Monitor& monitor,
              const SimulationOptions& options) {
  for (const std::vector<Assignment>& members : form_ensembles(assignments)) {
    for (std::vector<Assignment> rest = members; !rest.empty();) {
      if (!EnsembleRun(rest, monitor, options).run()) return false;
      std::erase_if(rest, std::not_fn(is_pending));
    }
  }
  return true;
}

std::vector<Trajectory> simulate(const Setup& setup, std::size_t replicas) {
  std::vector<Trajectory> trajectories(replicas);
  std::vector<Assignment> assignments;
  for (std::size_t replica = 0; replica < replicas; ++replica) {
    trajectories[replica].replica = replica;
    assignments.push_back({&setup, &trajectories[replica]});
  }
  Monitor never_pauses;
  simulate(assignments, never_pauses);
  return trajectories;
}

}  // namespace learnsweep
