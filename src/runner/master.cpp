#include "runner/master.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runner/stopping.hpp"

namespace learnsweep::runner {
namespace {

/// Suspect points wait this long for the other work to end. Most deaths are not their fault, and a
/// long trajectory elsewhere must not keep all ranks idle.
constexpr double kSuspectsWaitSeconds = 60;
/// With this many strikes they wait however long it takes.
constexpr int kStrikesToWaitForAll = 3;

}  // namespace

Master::Master(const Catalog& catalog, ResultsFile& file, Plan plan, const Resources& resources,
               const Allowance& allowance, Communicator& communicator, Reporter& reporter,
               Doorbell& doorbell)
    : file_(file),
      plan_(std::move(plan)),
      scheduler_(std::move(plan_.demands), resources),
      allowance_(allowance),
      communicator_(communicator),
      reporter_(reporter),
      started_(now()),
      books_(catalog, file, reporter, doorbell) {
  accept(Delivery{.trajectories = std::move(plan_.refused), .written = true});
  books_.disk().hurry();
}

void Master::accept(Envelope envelope) {
  if (const auto* ask = std::get_if<Ask>(&envelope.message)) {
    askers_.insert(askers_.end(), ask->orders, envelope.sender);
    deal();
  } else if (auto* delivery = std::get_if<Delivery>(&envelope.message)) {
    accept(std::move(*delivery));
  } else if (const auto* pulse = std::get_if<Pulse>(&envelope.message)) {
    worked_seconds_ += pulse->seconds;
    pulsed_at_ = now();
  } else if (const auto* request = std::get_if<Halt>(&envelope.message)) {
    const std::string who = envelope.sender == 0 ? "" : fmt::format("rank {}: ", envelope.sender);
    halt(request->cause, who + request->error);
  } else if (std::holds_alternative<Bye>(envelope.message)) {
    ++byes_;
  }
}

void Master::accept(Delivery delivery) {
  for (const std::string& warning : delivery.warnings) reporter_.warn(warning);
  finished_trajectories_ += delivery.trajectories.size();
  const bool advanced =
      delivery.checkpointed ||
      std::ranges::any_of(delivery.trajectories, [](const Trajectory& trajectory) {
        return trajectory.status != Status::failed;
      });
  ending_.advanced |= advanced;
  if (advanced) {
    note_points(in_flight_.at(delivery.order),
                [this](std::size_t point) { file_.forget_deaths(point); });
  }
  if (delivery.last) {
    Block block = std::move(in_flight_.extract(delivery.order).mapped());
    set_in_flight(block, false);
    if (delivery.declined) declined_.push_back(std::move(block));
  }
  if (!delivery.trajectories.empty() || !delivery.theories.empty()) {
    books_.disk().add(std::move(delivery));
  }
}

void Master::halt(StopCause cause, const std::string& error) {
  if (cause == StopCause::error && ending_.cause != StopCause::error) {
    ending_.cause = cause;
    ending_.error = error;
  } else if (!dismissed_) {
    ending_.cause = cause;
    reporter_.note(fmt::format("stopping for {}", describe(cause)));
  }
  dismiss_workers();
}

void Master::dismiss_workers() {
  if (std::exchange(dismissed_, true)) return;
  for (int rank = 0; rank < communicator_.size(); ++rank) communicator_.send(rank, Stop{});
}

void Master::set_in_flight(const Block& block, bool in_flight) {
  bytes_to_save_ += (in_flight ? 1 : -1) * (block.checkpoint_bytes + block.result_bytes);
  note_points(block, [&](std::size_t point) { file_.set_in_flight(point, in_flight); });
}

void Master::note_points(const Block& block, const std::function<void(std::size_t)>& note) {
  try {
    for (const Tile& tile : block.tiles) std::ranges::for_each(tile.points, note);
  } catch (const std::exception& error) {
    halt(StopCause::error, error.what());
  }
}

bool Master::may_open_next_stage(int strikes) {
  if (!stage_dealt_at_) stage_dealt_at_ = now();
  if (in_flight_.empty()) {
    books_.disk().hurry();
    return books_.disk().backlog_bytes() == 0;
  }
  return strikes < kStrikesToWaitForAll && now() - *stage_dealt_at_ > kSuspectsWaitSeconds;
}

std::optional<Block> Master::next_block() {
  if (!declined_.empty()) {
    Block block = std::move(declined_.front());
    declined_.pop_front();
    return block;
  }
  while (true) {
    if (std::optional<Block> block = scheduler_.next()) {
      dealt_seconds_ += block->seconds;
      return block;
    }
    const std::optional<int> strikes = scheduler_.next_stage_strikes();
    if (!strikes) {
      if (in_flight_.empty()) dismiss_workers();
      return std::nullopt;
    }
    if (!may_open_next_stage(*strikes)) return std::nullopt;
    scheduler_.open_next_stage();
    stage_dealt_at_.reset();
  }
}

void Master::deal() {
  while (!dismissed_ && !askers_.empty() && can_listen()) {
    std::optional<Block> block = next_block();
    if (!block) return;
    set_in_flight(*block, true);
    if (dismissed_) return;
    communicator_.send(askers_.front(), Order{++orders_, *block, plan_.checkpoints_of(*block)});
    askers_.pop_front();
    in_flight_.emplace(orders_, std::move(*block));
  }
}

void Master::watch_the_clock() {
  const double left = allowance_.start + allowance_.seconds - now();
  if (std::isfinite(left) && left <= stop_margin(allowance_.seconds, bytes_to_save_)) {
    halt(StopCause::time_limit);
  }
}

void Master::show_progress() {
  const double total = dealt_seconds_ + scheduler_.remaining_seconds();
  Progress progress{.fraction = total > 0 ? worked_seconds_ / total : 0,
                    .finished = finished_trajectories_,
                    .trajectories = plan_.trajectories};
  if (const double elapsed = pulsed_at_ - started_; progress.fraction > 0 && elapsed > 0.3) {
    progress.seconds_left = std::max(0.0, elapsed / progress.fraction - elapsed);
  }
  books_.set_seconds_left(progress.seconds_left.value_or(-1));
  reporter_.show(progress);
}

void Master::step() {
  if (!dismissed_) watch_the_clock();
  deal();
  if (dismissed_) {
    books_.disk().hurry();
    finished_ = byes_ == communicator_.size() && books_.disk().backlog_bytes() == 0;
  } else {
    show_progress();
  }
  if (const auto error = books_.disk().take_error()) halt(StopCause::error, *error);
}

}  // namespace learnsweep::runner
