#include "learnsweep/store/results_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/checkpoint_index.hpp"
#include "store/ledger.hpp"
#include "store/opening.hpp"
#include "store/run_log.hpp"

namespace learnsweep {
namespace {

void erase_states(const Layout& layout, std::size_t point, BufferedWriter& out) {
  out.seek(layout.states[point].offset);
  out.fill_to(slot_offset(layout.states[point], layout.requests[point].replicas), 0.0);
}

void erase_values(const Layout& layout, std::size_t point, BufferedWriter& out) {
  for (const Layout::Array& array : layout.arrays) {
    out.seek(cell_offset(layout, array, point, 0));
    out.fill_to(cell_offset(layout, array, point + 1, 0), kUnset);
  }
}

}  // namespace

struct ResultsFile::Parts : Opening {
  explicit Parts(Opening opening)
      : Opening(std::move(opening)),
        file(header.layout.path, O_RDWR),
        ledger(file, header),
        log(file, header.offsets.runs),
        checkpoints(header.layout) {
    tidy();
    checkpoints.remove_litter();
  }

  /// The ledger must have no uncommitted marks.
  void tidy() {
    const auto is_finished = [&](std::size_t point, std::uint64_t replica) {
      const Status status = ledger.statuses(point)[replica];
      return status == Status::done || status == Status::diverged;
    };
    for (std::string& text : checkpoints.tidy(is_finished)) warnings.push_back(std::move(text));
  }

  PosixFile file;
  Ledger ledger;
  RunLog log;
  CheckpointIndex checkpoints;
};

ResultsFile::ResultsFile(const std::filesystem::path& path, const Catalog& catalog,
                         const Sweep& sweep, const StoreOptions& options)
    : parts_(std::make_unique<Parts>(open_for_sweep(path, catalog, sweep, options))) {}

ResultsFile::ResultsFile(const std::filesystem::path& path)
    : parts_(std::make_unique<Parts>(open_as_it_is(path))) {}

ResultsFile::ResultsFile(ResultsFile&&) noexcept = default;
ResultsFile::~ResultsFile() = default;

ResultsFile::Origin ResultsFile::origin() const {
  return parts_->origin;
}

const Layout& ResultsFile::layout() const {
  return parts_->header.layout;
}

std::vector<std::string> ResultsFile::take_warnings() {
  return std::exchange(parts_->warnings, {});
}

std::span<const Status> ResultsFile::statuses(std::size_t point) const {
  return parts_->ledger.statuses(point);
}

bool ResultsFile::has_theory(std::size_t point) const {
  return parts_->ledger.has_theory(point);
}

Counts ResultsFile::counts() const {
  return parts_->ledger.counts();
}

void ResultsFile::mark(std::size_t point, std::uint64_t replica, Status status,
                       std::string_view message) {
  parts_->ledger.set(point, replica, status, message);
}

void ResultsFile::mark_theory(std::size_t point) {
  parts_->ledger.set_theory(point, true);
}

void ResultsFile::commit() {
  if (!parts_->ledger.has_changes()) return;
  parts_->file.sync();
  parts_->lease->check();
  parts_->ledger.write();
  parts_->file.sync();
}

// At no moment is a trajectory done without its values, or pending with an old state to go on from.
void ResultsFile::reset(std::span<const std::size_t> points) {
  commit();
  parts_->lease->check();
  parts_->checkpoints.forget(points);
  BufferedWriter out(parts_->file);
  for (const std::size_t point : points) {
    erase_states(layout(), point, out);
    parts_->ledger.set_theory(point, false);
    for (std::uint64_t replica = 0; replica < statuses(point).size(); ++replica) {
      mark(point, replica, Status::pending);
    }
  }
  out.flush();
  commit();
  for (const std::size_t point : points) erase_values(layout(), point, out);
  out.flush();
  parts_->file.sync();
  parts_->tidy();
}

void ResultsFile::set_in_flight(std::size_t point, bool in_flight) {
  parts_->ledger.set_in_flight(point, in_flight);
}

void ResultsFile::forget_deaths(std::size_t point) {
  parts_->ledger.forget_deaths(point);
}

int ResultsFile::deaths(std::size_t point) const {
  return parts_->ledger.deaths(point);
}

std::vector<std::string> ResultsFile::checkpoints_for(std::size_t point,
                                                      std::uint64_t first_replica,
                                                      std::uint64_t replicas) const {
  return parts_->checkpoints.files_for(point, first_replica, replicas);
}

std::vector<std::int64_t> ResultsFile::saved_steps(std::size_t point) const {
  std::vector<std::int64_t> steps(statuses(point).size());
  const Layout::StateSlots& slots = layout().states[point];
  if (slots.capacity > 0 && origin() != Origin::created) {
    const bool small = slot_bytes(slots) < 4096;
    BufferedReader in(
        parts_->file,
        small ? slot_bytes(slots) * std::min<std::size_t>(steps.size(), 256) : sizeof(StateHeader));
    for (std::uint64_t replica = 0; replica < steps.size(); ++replica) {
      StateHeader header;
      in.read(slot_offset(slots, replica), room_of(std::span(&header, 1)));
      steps[replica] = std::max<std::int64_t>(header.step, 0);
    }
  }
  parts_->checkpoints.raise_steps(point, steps);
  return steps;
}

void ResultsFile::tidy_checkpoints() {
  commit();
  parts_->lease->check();
  parts_->tidy();
}

void ResultsFile::begin_run(RunRecord run) {
  parts_->lease->check();
  if (auto warning = parts_->log.begin(std::move(run))) {
    parts_->warnings.push_back(std::move(*warning));
  }
}

void ResultsFile::report_progress(std::optional<double> seconds_left) {
  parts_->lease->check();
  parts_->log.update(seconds_left, "");
}

void ResultsFile::end_run(std::string_view outcome) {
  tidy_checkpoints();
  parts_->checkpoints.remove_litter();
  parts_->log.update(counts().pending == 0 ? std::nullopt : parts_->log.seconds_left(), outcome);
  parts_->file.sync();
}

bool ResultsFile::holds_lease() const {
  return parts_->lease->held();
}

}  // namespace learnsweep
