#include "store/run_log.hpp"

#include <algorithm>
#include <ctime>
#include <stdexcept>

#include <fmt/chrono.h>

#include "store/bytes.hpp"
#include "store/holder.hpp"
#include "store/text_records.hpp"

namespace learnsweep {
namespace {

std::string time_now() {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
}

std::string build_of(const RunRecord& run) {
  return fmt::format("{}, algorithm revision {}", run.instruction_set, run.algorithm_revision);
}

/// Builds from before the first release also called their revision 1, but had other numbers. A
/// build from an archive knows no commit, and only releases come as archives.
bool had_first_revision(const RunRecord& run) {
  return run.algorithm_revision == 1 &&
         (!run.id.empty() || run.commit.starts_with("150285d") || run.commit == "unknown");
}

/// The levels with fused multiply-adds give the same bits. Earlier logs call x86-64-v3 "AVX2+FMA".
bool has_common_bits(const RunRecord& run) {
  const std::string& level = run.instruction_set;
  return level == "x86-64-v3" || level == "x86-64-v4" || level == "aarch64" || level == "AVX2+FMA";
}

}  // namespace

bool RunRecord::same_numbers_as(const RunRecord& other) const {
  return algorithm_revision == other.algorithm_revision &&
         (instruction_set == other.instruction_set ||
          (has_common_bits(*this) && has_common_bits(other)));
}

int revision_in(std::span<const RunRecord> runs) {
  return std::ranges::all_of(runs, had_first_revision) ? 1 : 0;
}

std::vector<std::int64_t> read_revisions(const PosixFile& file, const Header& header) {
  std::vector<std::int64_t> revisions(header.layout.requests.size());
  if (header.offsets.revision != 0) {
    file.read(header.offsets.revision, room_of(revisions));
  } else {
    std::ranges::fill(
        revisions, revision_in(parse_runs(file.read(header.offsets.runs, kRunRows * kRunLength))));
  }
  return revisions;
}

bool bears_proof(const PosixFile& file, const Layout& layout) {
  return file.size() >= layout.file_size &&
         file.read(layout.proof.offset, layout.proof.bytes.size()) == layout.proof.bytes;
}

RunLog::RunLog(const PosixFile& file, std::uint64_t offset)
    : file_(&file), offset_(offset), runs_(parse_runs(file.read(offset, kRunRows * kRunLength))) {}

void RunLog::take_over(const RunLog& before) {
  runs_ = before.runs_;
  begun_ = before.begun_;
}

std::optional<std::string> RunLog::begin(RunRecord run) {
  std::optional<std::string> warning;
  const auto differs = [&](const RunRecord& other) { return !other.same_numbers_as(run); };
  if (const auto other = std::ranges::find_if(runs_, differs); other != runs_.end()) {
    warning = fmt::format(
        "{} holds results from a build with other numbers ({}; this one has {}). They stay valid, "
        "but the file will differ from one that a single build wrote",
        file_->path().string(), build_of(*other), build_of(run));
  }
  const Holder self = Holder::this_process();
  run.id = unique_token();
  run.host = self.host;
  run.job = self.job;
  run.started = run.updated = time_now();
  if (runs_.size() == kRunRows) drop_a_row();
  runs_.push_back(std::move(run));
  begun_ = true;

  std::string rows;
  for (const RunRecord& record : runs_) rows += format_run(record);
  rows.resize(kRunRows * kRunLength);
  file_->write(offset_, rows);
  file_->sync();  // or other nodes would not see the id
  return warning;
}

std::uint64_t RunLog::own_offset() const {
  return offset_ + (runs_.size() - 1) * kRunLength;
}

Layout::Proof RunLog::proof() const {
  return {own_offset(), format_fields({{"id", runs_.back().id}})};
}

void RunLog::check_presence(const Layout& layout) const {
  const auto lost = [&](std::string_view fate, std::string_view consequence) {
    return std::runtime_error(
        fmt::format("{} was {} during the run. {}", layout.path.string(), fate, consequence));
  };
  constexpr std::string_view kGone = "The results that it held are gone";
  if (file_->is_at(layout.path)) {
    if (!bears_proof(*file_, layout)) throw lost("overwritten or cut short", kGone);
    // A copy of the file from earlier in the run has the same proof, but fewer commits.
    if (begun_ && file_->read(own_offset(), kRunLength) != format_run(runs_.back())) {
      throw lost("overwritten with an earlier copy", "`learnsweep rerun --verify` continues that");
    }
    return;
  }
  if (const auto moved = file_->present_path()) {
    throw lost("moved to " + moved->string(),
               "It holds all that was committed, and `learnsweep rerun` continues it");
  }
  throw lost(std::filesystem::exists(layout.path) ? "replaced by another file" : "removed", kGone);
}

void RunLog::note_commit() {
  if (!begun_) return;
  ++runs_.back().commits;
  file_->write(own_offset(), format_run(runs_.back()));
}

void RunLog::note_silent(std::string_view ranks) {
  if (!begun_ || runs_.back().silent == ranks) return;
  runs_.back().silent = ranks;
  file_->write(own_offset(), format_run(runs_.back()));
}

/// The oldest run that is not the first of its build, so that no build is forgotten.
void RunLog::drop_a_row() {
  auto row = runs_.begin() + 1;
  const auto repeats = [&](const RunRecord& earlier) { return earlier.same_numbers_as(*row); };
  while (row + 1 != runs_.end() && std::none_of(runs_.begin(), row, repeats)) ++row;
  runs_.erase(row);
}

void RunLog::update(std::optional<double> seconds_left, std::string_view outcome) {
  if (!begun_) return;
  RunRecord& run = runs_.back();
  run.updated = time_now();
  run.seconds_left = seconds_left;
  run.outcome = outcome;
  file_->write(own_offset(), format_run(run));
}

std::optional<double> RunLog::seconds_left() const {
  return begun_ ? runs_.back().seconds_left : std::nullopt;
}

}  // namespace learnsweep
