#include "runner/crew.hpp"

#include <algorithm>
#include <utility>

namespace learnsweep::runner {

double Crew::Seat::seconds_left() const {
  if (!busy) return 0;
  const double elapsed = now() - started;
  const double done = fraction_done.load(std::memory_order_relaxed);
  return done > 0 ? elapsed * (1 - done) / done : std::max(estimate, elapsed);
}

Crew::Crew(const Workshop& workshop, const Resources& resources, Doorbell& doorbell)
    : workshop_(workshop), resources_(resources), doorbell_(doorbell), seats_(resources.threads) {
  try {
    for (Seat& seat : seats_) threads_.emplace_back([this, &seat] { work(seat); });
  } catch (...) {
    close();
    throw;
  }
}

Crew::~Crew() {
  close();
}

void Crew::close() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Crew::add(Order order) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back({std::move(order), now()});
  }
  changed_.notify_one();
}

std::vector<std::uint64_t> Crew::withdraw(double waited_seconds) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::uint64_t> withdrawn;
  while (!waiting_.empty() && now() - waiting_.front().since >= waited_seconds) {
    withdrawn.push_back(waiting_.front().order.id);
    waiting_.pop_front();
    changed_.notify_all();
  }
  return withdrawn;
}

std::size_t Crew::appetite() const {
  const std::scoped_lock lock(mutex_);
  const auto nearly_free =
      static_cast<std::size_t>(std::ranges::count_if(seats_, [this](const Seat& seat) {
        return seat.seconds_left() < resources_.lookahead_seconds();
      }));
  return nearly_free - std::min(nearly_free, waiting_.size());
}

bool Crew::idle() const {
  const std::scoped_lock lock(mutex_);
  return running_ == 0 && waiting_.empty();
}

Effort Crew::effort() const {
  const std::scoped_lock lock(mutex_);
  Effort effort = finished_;
  for (const Seat& seat : seats_) {
    if (!seat.busy) continue;
    const double elapsed = now() - seat.started;
    effort.add(seat.is_theory, {seat.estimate * seat.fraction_done, elapsed});
    // The first moments of a block go into setting it up, and say nothing of its pace.
    if (elapsed > 1) effort.longest_left = std::max(effort.longest_left, seat.seconds_left());
  }
  return effort;
}

bool Crew::can_start() const {
  if (waiting_.empty() || workshop_.stopping) return false;
  return running_ == 0 ||
         running_bytes_ + waiting_.front().order.block.bytes() <= resources_.memory;
}

void Crew::work(Seat& seat) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || can_start(); });
    if (closing_) return;
    const Order order = std::move(waiting_.front().order);
    waiting_.pop_front();
    seat.busy = true;
    seat.is_theory = std::ranges::any_of(order.block.tiles, &Tile::is_theory);
    seat.started = now();
    seat.estimate = order.block.seconds;
    seat.fraction_done = 0;
    ++running_;
    running_bytes_ += order.block.bytes();
    if (can_start()) changed_.notify_one();
    lock.unlock();
    doorbell_.ring();

    run_block(workshop_, order, seat.fraction_done);

    lock.lock();
    seat.busy = false;
    finished_.add(seat.is_theory,
                  {seat.estimate * (workshop_.stopping ? seat.fraction_done.load() : 1),
                   now() - seat.started});
    --running_;
    running_bytes_ -= order.block.bytes();
    doorbell_.ring();
  }
}

}  // namespace learnsweep::runner
