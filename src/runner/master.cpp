#include "runner/master.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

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
      roll_call_(communicator, reporter),
      started_(now()),
      efforts_(resources.ranks),
      books_(catalog, file, reporter, doorbell) {
  enter(Delivery{.trajectories = std::move(plan_.refused), .written = true});
  books_.disk().hurry();
}

void Master::accept(Envelope envelope) {
  roll_call_.heard_from(envelope.sender);
  if (const auto* ask = std::get_if<Ask>(&envelope.message)) {
    askers_.insert(askers_.end(), ask->orders, envelope.sender);
    deal();
  } else if (auto* delivery = std::get_if<Delivery>(&envelope.message)) {
    accept(std::move(*delivery));
  } else if (const auto* pulse = std::get_if<Pulse>(&envelope.message)) {
    efforts_.at(static_cast<std::size_t>(envelope.sender)) = pulse->effort;
    pulsed_at_ = now();
  } else if (const auto* request = std::get_if<Halt>(&envelope.message)) {
    const std::string who =
        envelope.sender == 0 ? "" : communicator_.name_of(envelope.sender) + ": ";
    halt(request->cause, who + request->error);
  } else if (std::holds_alternative<Bye>(envelope.message)) {
    roll_call_.said_bye(envelope.sender);
  }
}

void Master::accept(Delivery delivery) {
  const auto found = in_flight_.find(delivery.order);
  if (found == in_flight_.end()) return;  // it was taken back while its rank was silent
  Flight& flight = found->second;
  if (!delivery.checkpoint.empty()) flight.latest_checkpoint = delivery.checkpoint;
  if (delivery.advances()) {
    ending_.advanced = true;
    note_points(flight.block, [this](std::size_t point) { file_.forget_deaths(point); });
  }
  if (delivery.last) {
    set_in_flight(flight.block, false);
    if (delivery.declined) returned_.push_back(std::move(flight));
    in_flight_.erase(found);
  }
  enter(std::move(delivery));
}

void Master::enter(Delivery delivery) {
  for (const std::string& warning : delivery.warnings) reporter_.warn(warning);
  finished_trajectories_ += delivery.trajectories.size();
  finished_theories_ += delivery.theories.size();
  if (!delivery.trajectories.empty() || !delivery.theories.empty()) {
    books_.disk().add(std::move(delivery));
  }
}

// If the rank wakes and writes after all, it writes the very bytes that its successor does.
void Master::take_back_from(int rank) {
  for (auto entry = in_flight_.begin(); entry != in_flight_.end();) {
    if (entry->second.rank != rank) {
      ++entry;
      continue;
    }
    Flight flight = std::move(in_flight_.extract(entry++).mapped());
    if (std::exchange(flight.orphaned, true)) {
      // The block may be the cause. It stays marked as under way, so later runs take it last.
      reporter_.warn(fmt::format(
          "a second rank fell silent while it held point {}, which is left for a later run",
          flight.block.tiles.front().points.front()));
      ending_.cause = ending_.cause.value_or(StopCause::silence);
      continue;
    }
    set_in_flight(flight.block, false);
    if (!flight.latest_checkpoint.empty()) flight.checkpoints.push_back(flight.latest_checkpoint);
    returned_.push_back(std::move(flight));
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
  stop_deadline_ =
      std::min(stop_deadline_, stop_deadline(cause, now(), allowance_, bytes_to_save_));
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

std::optional<Master::Flight> Master::next_flight() {
  if (!returned_.empty()) {
    Flight flight = std::move(returned_.front());
    returned_.pop_front();
    return flight;
  }
  while (true) {
    if (std::optional<Block> block = scheduler_.next()) {
      dealt_seconds_ += block->seconds;
      return Flight{.block = *block, .checkpoints = plan_.checkpoints_of(*block)};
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
  while (!dismissed_ && can_listen()) {
    const auto asker =
        std::ranges::find_if(askers_, [this](int rank) { return !roll_call_.is_silent(rank); });
    if (asker == askers_.end()) return;
    std::optional<Flight> flight = next_flight();
    if (!flight) return;
    set_in_flight(flight->block, true);
    if (dismissed_) return;
    flight->rank = *asker;
    askers_.erase(asker);
    communicator_.send(flight->rank, Order{++orders_, flight->block, flight->checkpoints});
    in_flight_.emplace(orders_, std::move(*flight));
  }
}

void Master::watch_the_clock() {
  const double left = allowance_.end() - now() - (roll_call_.has_doubts() ? kTeardownSeconds : 0);
  if (std::isfinite(left) && left <= stop_margin(allowance_.seconds, bytes_to_save_)) {
    halt(StopCause::time_limit);
  }
}

void Master::show_progress() {
  constexpr double kSecondsBetween = 0.1;
  if (now() < shown_at_ + kSecondsBetween) return;
  shown_at_ = now();
  Effort effort;
  for (const Effort& own : efforts_) effort += own;
  const double total = dealt_seconds_ + scheduler_.remaining_seconds();
  Progress progress{.fraction = total > 0 ? effort.estimated() / total : 0,
                    .finished = std::min(finished_trajectories_, plan_.trajectories),
                    .trajectories = plan_.trajectories,
                    .finished_theories = finished_theories_,
                    .theories = plan_.theories};
  const double theory = scheduler_.theory_seconds();
  progress.seconds_left = time_left(effort, pulsed_at_ - started_, theory, total - theory);
  books_.set_seconds_left(progress.seconds_left.value_or(-1));
  reporter_.show(progress);
}

void Master::step() {
  watch_the_clock();
  const bool short_of_time = dismissed_ && ending_.cause.has_value();
  for (const int rank : roll_call_.take(short_of_time)) take_back_from(rank);
  if (overdue()) roll_call_.give_up();
  if (std::string silent = roll_call_.describe_silent(); silent != ending_.silent) {
    books_.set_silent(silent);
    ending_.silent = std::move(silent);
  }
  deal();
  if (dismissed_) {
    books_.disk().hurry();
    finished_ = roll_call_.all_accounted_for() && books_.disk().backlog_bytes() == 0;
  } else {
    show_progress();
  }
  if (const auto error = books_.disk().take_error()) halt(StopCause::error, *error);
}

}  // namespace learnsweep::runner
