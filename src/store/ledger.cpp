#include "store/ledger.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <stdexcept>

#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/text_records.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kPage = 4096;

std::uint64_t& count_of(Counts& counts, Status status) {
  switch (status) {
    case Status::pending:
      return counts.pending;
    case Status::done:
      return counts.done;
    case Status::diverged:
      return counts.diverged;
    case Status::failed:
      return counts.failed;
    case Status::not_requested:
      break;
  }
  throw std::logic_error("a requested trajectory has no such status");
}

std::optional<Reasons::Reason>& reason_for(Reasons& reasons, Status status) {
  return status == Status::failed ? reasons.failure : reasons.divergence;
}

bool has_reason(Status status) {
  return status == Status::failed || status == Status::diverged;
}

}  // namespace

Counts count_statuses(std::span<const Status> statuses) {
  Counts counts;
  for (const Status status : statuses) {
    if (status != Status::not_requested) ++count_of(counts, status);
  }
  return counts;
}

bool is_known(Status status) {
  return status >= Status::pending && status <= Status::failed;
}

Ledger::Ledger(const PosixFile& file, const Header& header)
    : file_(&file),
      header_(&header),
      statuses_(static_cast<std::size_t>(header.statuses.elements)),
      theory_(header.layout.requests.size()),
      points_(theory_.size()) {
  file.read(header.offsets.status, room_of(statuses_));
  file.read(header.offsets.theory_status, room_of(theory_));
  std::vector<std::uint8_t> interruptions(points_.size());
  file.read(header.offsets.interruptions, room_of(interruptions));
  for (std::size_t point = 0; point < points_.size(); ++point) {
    // A damaged mark vouches for nothing.
    const std::span row(&statuses_[room_of_point(header.statuses, point).start],
                        statuses(point).size());
    std::ranges::replace_if(row, std::not_fn(is_known), Status::pending);
    for (const Status status : statuses(point)) ++count_of(counts_, status);
    points_[point] = {.pending = count_statuses(statuses(point)).pending,
                      .deaths = interruptions[point],
                      .interruptions = interruptions[point]};
  }
  read_reasons();
}

/// A run that was killed between a message and its status leaves a reason that does not apply.
void Ledger::read_reasons() {
  BufferedReader in(*file_);
  std::string row(kMessageLength, '\0');
  for (std::size_t point = 0; point < points_.size(); ++point) {
    in.read(header_->offsets.message + point * kMessageLength, row);
    if (row[0] == '\0') continue;
    Reasons& reasons = reasons_[point] = parse_reasons(row);
    for (const Status status : {Status::failed, Status::diverged}) {
      auto& reason = reason_for(reasons, status);
      if (reason && (reason->replica >= statuses(point).size() ||
                     statuses(point)[reason->replica] != status)) {
        reason.reset();
        changed_reasons_.insert(point);
      }
    }
  }
}

std::span<const Status> Ledger::statuses(std::size_t point) const {
  const std::uint64_t requested = header_->layout.requests.at(point).replicas;
  return std::span(statuses_).subspan(room_of_point(header_->statuses, point).start, requested);
}

bool Ledger::has_theory(std::size_t point) const {
  return theory_.at(point) == Status::done;
}

void Ledger::set(std::size_t point, std::uint64_t replica, Status status,
                 std::string_view message) {
  if (replica >= statuses(point).size()) {
    throw std::logic_error("the results file has no such replica");
  }
  const std::size_t index = room_of_point(header_->statuses, point).start + replica;
  const Status before = statuses_[index];
  ++count_of(counts_, status);
  --count_of(counts_, before);
  statuses_[index] = status;
  changed_pages_.insert(index / kPage);
  if (before == Status::pending) --points_[point].pending;
  if (status == Status::pending) ++points_[point].pending;
  if (points_[point].pending == 0) forget_deaths(point);

  if (has_reason(before)) {
    auto& reason = reason_for(reasons_[point], before);
    if (reason && reason->replica == replica) reason.reset();
    changed_reasons_.insert(point);
  }
  if (has_reason(status)) {
    // The lowest replica's, so that the file does not depend on the order of the work.
    auto& reason = reason_for(reasons_[point], status);
    if (!reason || replica < reason->replica) reason = {replica, std::string(message)};
    changed_reasons_.insert(point);
  }
  // A gap outlasts an extension in time, whose stored state knows nothing of it.
  const bool has_gap = status == Status::done && !message.empty();
  if (!has_gap && (status == Status::done || !reasons_.contains(point))) return;
  auto& gap = reasons_[point].gap;
  if (has_gap && (!gap || replica < gap->replica)) gap = {replica, std::string(message)};
  if (!has_gap && gap && gap->replica == replica) gap.reset();
  changed_reasons_.insert(point);
}

void Ledger::set_theory(std::size_t point, bool done) {
  theory_.at(point) = done ? Status::done : Status::pending;
  changed_theory_.insert(point);
}

bool Ledger::has_changes() const {
  return !changed_pages_.empty() || !changed_theory_.empty() || !changed_reasons_.empty();
}

void Ledger::write() {
  const Header::Offsets& offsets = header_->offsets;
  BufferedWriter out(*file_);
  for (const std::size_t point : changed_reasons_) {
    out.put_at(offsets.message + point * kMessageLength, format_reasons(reasons_[point]));
  }
  for (const std::size_t point : changed_theory_) {
    out.put_at(offsets.theory_status + point, bytes_of(theory_).substr(point, 1));
  }
  for (const std::size_t page : changed_pages_) {
    out.put_at(offsets.status + page * kPage, bytes_of(statuses_).substr(page * kPage, kPage));
  }
  out.flush();
  changed_reasons_.clear();
  changed_theory_.clear();
  changed_pages_.clear();
}

void Ledger::set_in_flight(std::size_t point, bool in_flight) {
  const std::scoped_lock lock(flight_mutex_);
  int& blocks = points_.at(point).blocks_in_flight;
  blocks = std::max(0, blocks + (in_flight ? 1 : -1));
  write_interruptions(point);
}

void Ledger::forget_deaths(std::size_t point) {
  const std::scoped_lock lock(flight_mutex_);
  points_.at(point).deaths = 0;
  write_interruptions(point);
}

void Ledger::write_interruptions(std::size_t point) {
  PointState& state = points_[point];
  const int count = std::min<int>(state.deaths + (state.blocks_in_flight > 0 ? 1 : 0),
                                  std::numeric_limits<std::int8_t>::max());
  if (count == state.interruptions) return;
  file_->write(header_->offsets.interruptions + point, std::string(1, static_cast<char>(count)));
  state.interruptions = count;
}

}  // namespace learnsweep
