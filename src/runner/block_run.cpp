#include "runner/block_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <tuple>
#include <utility>

#include "learnsweep/store/checkpoints.hpp"
#include "learnsweep/theory/predict.hpp"
#include "runner/setups.hpp"
#include "runner/timing.hpp"

namespace learnsweep::runner {
namespace {

std::string reason_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

bool is_pending(const Assignment& assignment) {
  return assignment.trajectory->status == Status::pending;
}

class BlockRun final : public Monitor {
 public:
  BlockRun(const Workshop& workshop, const Order& order, std::atomic<double>& fraction_done)
      : workshop_(workshop),
        order_(order),
        fraction_done_(fraction_done),
        setups_(workshop.catalog, workshop.layout),
        saver_(workshop.layout),
        options_{.pool_bytes = order.block.pool_bytes} {}

  void run() {
    try {
      for (const Tile& tile : order_.block.tiles) {
        if (tile.is_theory()) compute_theory(tile);
      }
      take_up_trajectories();
      while (!simulate_a_while() && checkpoint()) deliver();
    } catch (const std::exception& error) {
      workshop_.fail(reason_of(error));
    }
    delivery_.last = true;
    deliver();
  }

  bool should_pause(bool measuring) override {
    if (workshop_.stopping.load(std::memory_order_relaxed)) return true;
    return !measuring && steps_done_ > steps_at_checkpoint_ && now() >= checkpoint_due_;
  }

  void advanced(double steps) override {
    steps_done_ += steps;
    fraction_done_.store(std::min(1.0, steps_done_ / steps_wanted_), std::memory_order_relaxed);
  }

 private:
  void compute_theory(const Tile& tile) {
    struct Abandoned : std::exception {};
    const Interruption interruption = [this] {
      if (workshop_.stopping) throw Abandoned();
    };
    Predictor predictor;
    for (const std::size_t point : tile.points) {
      try {
        interruption();
        auto [columns, note] = predictor(setups_.of(point), interruption);
        delivery_.theories.push_back({point, std::move(columns), std::move(note)});
      } catch (const Abandoned&) {
        return;
      } catch (const std::exception& error) {
        delivery_.warnings.push_back(fmt::format("point {} ({}) has no theory: {}", point,
                                                 workshop_.layout.requests[point].point.describe(),
                                                 reason_of(error)));
      }
      fraction_done_ = fraction_done_ + 1 / static_cast<double>(tile.points.size());
    }
  }

  void take_up_trajectories() {
    for (const Tile& tile : order_.block.tiles) {
      for (const std::size_t point : tile.points) {
        for (auto replica = tile.replicas.first; replica < tile.replicas.end; ++replica) {
          trajectories_.push_back({.point = point, .replica = replica});
        }
      }
    }
    for (Trajectory& trajectory : trajectories_) {
      open_.push_back({&setups_.of(trajectory.point), &trajectory});
      options_.keep_full_state |= open_.back().setup->model.engine == Engine::full &&
                                  workshop_.layout.keeps_state(trajectory.point);
    }
    // A rank that cannot read a data file must stop the run, and not fail what is saved.
    for (const Assignment& assignment : open_)
      std::ignore = assignment.setup->process().inputs().data();
    workshop_.file->load(open_);
    if (!order_.checkpoints.empty()) {
      delivery_.warnings = load_checkpoints(workshop_.layout, order_.checkpoints, open_);
    }
    for (const Assignment& assignment : open_) {
      if (!is_pending(assignment)) continue;
      steps_wanted_ +=
          static_cast<double>(assignment.setup->last_step() - assignment.trajectory->step);
    }
    saved_position_ = position();
  }

  /// True once no trajectory is pending.
  bool simulate_a_while() {
    steps_at_checkpoint_ = steps_done_;
    checkpoint_due_ = now() + workshop_.checkpoint_every;
    try {
      return open_.empty() || simulate(open_, *this, options_);
    } catch (const std::exception& error) {
      for (const Assignment& assignment : open_) {
        if (!is_pending(assignment)) continue;
        assignment.trajectory->status = Status::failed;
        assignment.trajectory->message = reason_of(error);
      }
      return true;
    }
  }

  /// How far each pending trajectory has come, so that no checkpoint merely repeats the last.
  [[nodiscard]] std::vector<std::pair<std::int64_t, std::size_t>> position() const {
    std::vector<std::pair<std::int64_t, std::size_t>> stages;
    for (const Trajectory& trajectory : trajectories_) {
      if (trajectory.status != Status::pending || trajectory.step == 0) continue;
      stages.emplace_back(trajectory.step, trajectory.recorded);
    }
    return stages;
  }

  /// Returns whether to go on.
  bool checkpoint() {
    const bool stopping = workshop_.stopping;
    auto reached = position();
    if (reached.empty() || reached == saved_position_) return !stopping;
    try {
      saver_.save(open_);
      saved_position_ = std::move(reached);
      delivery_.checkpoint = saver_.name();
    } catch (const std::exception& error) {
      if (stopping) throw;
      // The results file has its room already, so the run can still finish.
      delivery_.warnings.push_back("going on without a checkpoint: " + reason_of(error));
    }
    return !stopping;
  }

  void deliver() {
    for (const Assignment& assignment : open_) {
      if (is_pending(assignment)) continue;
      Trajectory& trajectory = *assignment.trajectory;
      const Status status = trajectory.status;
      delivery_.trajectories.push_back(std::exchange(trajectory, {.status = status}));
    }
    std::erase_if(open_, std::not_fn(is_pending));
    delivery_.order = order_.id;
    workshop_.deliver(std::exchange(delivery_, {}));
  }

  const Workshop& workshop_;
  const Order& order_;
  std::atomic<double>& fraction_done_;
  Setups setups_;
  CheckpointSaver saver_;
  SimulationOptions options_;

  std::vector<Trajectory> trajectories_;
  std::vector<Assignment> open_;  ///< those not yet delivered
  Delivery delivery_;

  double steps_wanted_ = 1;
  double steps_done_ = 0;
  double steps_at_checkpoint_ = 0;
  double checkpoint_due_ = 0;
  std::vector<std::pair<std::int64_t, std::size_t>> saved_position_;
};

}  // namespace

void run_block(const Workshop& workshop, const Order& order, std::atomic<double>& fraction_done) {
  BlockRun(workshop, order, fraction_done).run();
}

}  // namespace learnsweep::runner
