#include "runner/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runner/liveness.hpp"
#include "runner/stopping.hpp"

namespace learnsweep::runner {
namespace {

/// An order that has waited this long was fetched too early, and may serve another rank better.
double patience_seconds(const Resources& resources) {
  return std::max(0.5, 5 * resources.lookahead_seconds());
}

}  // namespace

Worker::Worker(const Catalog& catalog, const Layout& layout, const WorkerSettings& settings,
               Communicator& communicator, Doorbell& doorbell)
    : settings_(settings),
      communicator_(communicator),
      doorbell_(doorbell),
      workshop_{.catalog = catalog,
                .layout = layout,
                .checkpoint_every = settings.checkpoint_every,
                .stopping = stopping_,
                .deliver = [this](Delivery delivery) { deliver(std::move(delivery)); },
                .fail = [this](const std::string& error) { halt(StopCause::error, error); }} {
  try {
    workshop_.file.emplace(layout,
                           settings.writes ? DataFile::Access::write : DataFile::Access::read);
  } catch (const std::exception& error) {
    halt(StopCause::error,
         fmt::format("{}. All ranks must see the results file: put it on a shared file system",
                     error.what()));
    return;
  }
  try {
    if (settings.writes) disk_.emplace([this](auto& batch) { write(batch); }, doorbell);
    crew_.emplace(workshop_, settings.resources, doorbell);
  } catch (const std::exception& error) {
    halt(StopCause::error, fmt::format("cannot start {} threads: {}. Lower --threads",
                                       settings.resources.threads, error.what()));
  }
}

Worker::~Worker() {
  stopping_ = true;
}

void Worker::accept(Order order) {
  --asked_;
  crew_->add(std::move(order));
}

void Worker::accept(Stop /*stop*/) {
  stopping_ = true;
  told_to_stop_ = true;
}

void Worker::post(Message message) {
  {
    const std::scoped_lock lock(mutex_);
    outbox_.push_back(std::move(message));
  }
  doorbell_.ring();
}

void Worker::halt(StopCause cause, const std::string& error) {
  post(Halt{cause, error});  // first, so that it precedes the blocks that come back unfinished
  stopping_ = true;
}

void Worker::deliver(Delivery delivery) {
  if (delivery.advances()) advanced_ = true;
  if (disk_) {
    disk_->add(std::move(delivery));
  } else {
    post(std::move(delivery));
  }
}

void Worker::write(std::vector<Delivery>& batch) {
  if (batch.empty()) return;
  try {
    for (Delivery& delivery : batch) {
      write_values(workshop_.catalog, workshop_.layout, *workshop_.file, delivery);
    }
    workshop_.file->sync();
  } catch (const std::exception& error) {
    halt(StopCause::error, error.what());
    for (Delivery& delivery : batch) delivery = {.order = delivery.order, .last = delivery.last};
  }
  for (Delivery& delivery : batch) post(std::move(delivery));
}

void Worker::ask() {
  const std::size_t backlog = communicator_.unsent_bytes() + (disk_ ? disk_->backlog_bytes() : 0);
  if (backlog > kMostBacklogBytes) return;
  if (const std::size_t appetite = crew_->appetite(); appetite > asked_) {
    post(Ask{appetite - asked_});
    asked_ = appetite;
  }
}

void Worker::pulse(bool final) {
  if (!final && now() < next_pulse_) return;
  next_pulse_ = now() + Liveness(settings_.resources.ranks).interval;
  communicator_.send(0, Pulse{crew_ ? crew_->effort() : Effort()});
}

bool Worker::step() {
  if (finished_) return false;
  if (const auto cause = signalled_stop(); cause && !stopping_) halt(*cause);
  if (crew_) {
    const double patience = stopping_ ? 0 : patience_seconds(settings_.resources);
    for (const std::uint64_t order : crew_->withdraw(patience)) {
      post(Delivery{.order = order, .last = true, .declined = true});
    }
    if (!stopping_) ask();
  }

  // Results pass from the crew to the disk to the outbox, and are looked for in that order.
  const bool idle = !crew_ || crew_->idle();
  if (disk_ && (idle || stopping_)) disk_->hurry();
  finished_ = told_to_stop_ && idle && (!disk_ || disk_->backlog_bytes() == 0);
  std::vector<Message> due;
  {
    const std::scoped_lock lock(mutex_);
    due.swap(outbox_);
  }
  for (Message& message : due) communicator_.send(0, std::move(message));
  pulse(finished_);
  if (finished_) communicator_.send(0, Bye{});
  return finished_ || !due.empty();
}

}  // namespace learnsweep::runner
