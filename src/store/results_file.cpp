#include "learnsweep/store/results_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/checkpoint_index.hpp"
#include "store/damage_report.hpp"
#include "store/ledger.hpp"
#include "store/opening.hpp"
#include "store/run_log.hpp"

namespace learnsweep {
namespace {

void erase_states(const Layout& layout, const Damage& damage, BufferedWriter& out) {
  for (const std::uint64_t replica : damage.replicas) {
    out.seek(slot_offset(layout.states[damage.point], replica));
    out.fill_to(slot_offset(layout.states[damage.point], replica + 1), 0.0);
  }
}

void erase_values(const Layout& layout, const Damage& damage, BufferedWriter& out) {
  const auto erase = [&](const Layout::Array& array, std::uint64_t replica) {
    out.seek(cell_offset(array, damage.point, replica));
    out.fill_to(out.position() + cell_bytes(array, damage.point), kUnset);
  };
  for (const Layout::Array& array : layout.arrays) {
    if (array.scope != QuantitySpec::Scope::theory) {
      for (const std::uint64_t replica : damage.replicas) erase(array, replica);
    } else if (damage.theory) {
      erase(array, 0);
    }
  }
  if (damage.theory && layout.annotations.exist()) {
    out.seek(layout.annotations.theory_note + damage.point * kNoteLength);
    out.fill_to(out.position() + kNoteLength, 0.0);
  }
}

}  // namespace

struct ResultsFile::Parts : Opening {
  explicit Parts(Opening opening)
      : Opening(std::move(opening)),
        file(header.layout.path, O_RDWR),
        ledger(file, header),
        log(file, header.offsets.runs),
        checkpoints(header.layout),
        revisions(read_revisions(file, header)) {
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
  std::vector<std::int64_t> revisions;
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
  check_hold();
  parts_->log.note_commit();
  parts_->ledger.write();
  parts_->file.sync();
}

void ResultsFile::raise_replicas(const Catalog& catalog,
                                 const std::map<std::size_t, std::uint64_t>& replicas) {
  tidy_checkpoints();
  Header header = rebuild_with_replicas(*parts_->lease, layout().path, catalog, replicas);
  auto rebuilt = std::make_unique<Parts>(
      Opening{.header = std::move(header), .origin = origin(), .warnings = take_warnings()});
  rebuilt->lease = std::move(parts_->lease);
  rebuilt->log.take_over(parts_->log);
  if (rebuilt->log.has_begun()) rebuilt->header.layout.proof = rebuilt->log.proof();
  parts_ = std::move(rebuilt);
}

void ResultsFile::reset(std::span<const std::size_t> points) {
  commit();
  check_hold();
  parts_->checkpoints.forget(points);
  std::vector<Damage> whole;
  for (const std::size_t point : points) {
    Damage& all = whole.emplace_back(Damage{.point = point, .theory = true});
    all.replicas.resize(statuses(point).size());
    std::iota(all.replicas.begin(), all.replicas.end(), 0);
  }
  erase(whole);
}

void ResultsFile::discard(std::span<const Damage> damages) {
  if (damages.empty()) return;
  erase(damages);
  parts_->warnings.push_back(describe_damage(damages, layout()) + "\nThese are computed again");
}

// At no moment is a trajectory done without its values, or pending with an old state to go on from.
void ResultsFile::erase(std::span<const Damage> damages) {
  check_hold();
  BufferedWriter out(parts_->file);
  for (const Damage& damage : damages) {
    erase_states(layout(), damage, out);
    if (damage.steps) {
      const std::vector<std::int64_t> steps = step_row(layout(), damage.point);
      out.put_at(parts_->header.offsets.step + damage.point * bytes_of(steps).size(),
                 bytes_of(steps));
    }
    if (damage.theory) parts_->ledger.set_theory(damage.point, false);
    for (const std::uint64_t replica : damage.replicas)
      mark(damage.point, replica, Status::pending);
  }
  out.flush();
  commit();
  for (const Damage& damage : damages) erase_values(layout(), damage, out);
  out.flush();
  parts_->file.sync();
  parts_->tidy();
}

int ResultsFile::revision(std::size_t point) const {
  return static_cast<int>(parts_->revisions.at(point));
}

void ResultsFile::set_revision(std::size_t point, int revision) {
  parts_->revisions.at(point) = revision;
  if (const std::uint64_t offset = parts_->header.offsets.revision;
      offset != 0 && parts_->log.has_begun())
    parts_->file.write(offset + point * kWord,
                       bytes_of(std::span(parts_->revisions).subspan(point, 1)));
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
  check_hold();
  parts_->tidy();
}

void ResultsFile::begin_run(RunRecord run) {
  check_hold();
  if (const std::uint64_t offset = parts_->header.offsets.revision; offset != 0) {
    parts_->file.write(offset, bytes_of(parts_->revisions));
  }
  if (auto warning = parts_->log.begin(std::move(run))) {
    parts_->warnings.push_back(std::move(*warning));
  }
  parts_->header.layout.proof = parts_->log.proof();
}

void ResultsFile::report_progress(std::optional<double> seconds_left) {
  check_hold();
  parts_->log.update(seconds_left, "");
}

void ResultsFile::report_silent(std::string_view ranks) {
  check_hold();
  parts_->log.note_silent(ranks);
}

void ResultsFile::end_run(std::string_view outcome) {
  tidy_checkpoints();
  parts_->checkpoints.remove_litter();
  parts_->log.update(counts().pending == 0 ? std::nullopt : parts_->log.seconds_left(), outcome);
  parts_->file.sync();
}

// The file comes first, since the lease is lost with it when their folder is moved.
void ResultsFile::check_hold() const {
  parts_->log.check_presence(layout());
  parts_->lease->check();
}

}  // namespace learnsweep
