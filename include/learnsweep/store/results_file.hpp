#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/store/layout.hpp"
#include "learnsweep/store/records.hpp"
#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep {

struct StoreOptions {
  bool overwrite = false;
  /// Makes room for the final states of the sweep's full-engine points. The room then stays.
  bool keep_state = false;
};

/// The bytes that a new results file for `sweep` would take.
double predict_file_size(const Catalog& catalog, const Sweep& sweep, bool keep_state = false);

/// The one writer's hold on a results file: rank 0 has it, on one thread at a time. It takes the
/// lease, renews it on a thread of its own, and gives it back when destroyed.
///
/// It throws an InputError, with nothing changed, for a file that is foreign, damaged, in use or
/// at odds with the sweep; and std::runtime_error for a failure of the disk or a lost lease.
class ResultsFile {
 public:
  enum class Origin : std::uint8_t { created, resumed, extended };

  /// Creates the file, or opens it and extends it to all that `sweep` asks for. Points that it
  /// already holds keep their numbers, and new ones follow.
  ResultsFile(const std::filesystem::path& path, const Catalog& catalog, const Sweep& sweep,
              const StoreOptions& options = {});
  /// Opens an existing file as it is.
  explicit ResultsFile(const std::filesystem::path& path);
  ResultsFile(ResultsFile&&) noexcept;
  /// Does not commit.
  ~ResultsFile();

  [[nodiscard]] Origin origin() const;
  [[nodiscard]] const Layout& layout() const;
  /// Warnings since the last call: a damaged checkpoint, a build with other numbers.
  std::vector<std::string> take_warnings();

  /// One for each of the point's requested replicas. These three include uncommitted marks.
  [[nodiscard]] std::span<const Status> statuses(std::size_t point) const;
  [[nodiscard]] bool has_theory(std::size_t point) const;
  [[nodiscard]] Counts counts() const;

  /// Notes an outcome, in memory. Its data must have been synced, or be written by this process.
  void mark(std::size_t point, std::uint64_t replica, Status status, std::string_view message = {});
  void mark_theory(std::size_t point);
  /// Syncs the data that this process wrote, then writes the marks and syncs them. It takes some
  /// milliseconds, so batch the marks. It does no I/O if there are none.
  void commit();

  /// Commits, and replaces the file with one in which these points have so many replicas. The run
  /// keeps its lease and its line in the log. The layout is a new one, so no rank may be at work.
  void raise_replicas(const Catalog& catalog, const std::map<std::size_t, std::uint64_t>& replicas);

  /// Makes these points wholly pending, theory too, and forgets their values, states and
  /// checkpoints.
  void reset(std::span<const std::size_t> points);
  /// The same for just what is damaged, with a warning that names it.
  void discard(std::span<const Damage> damages);

  /// The algorithm revision of the point's results, or its `mixed_revision`; 0 if unknown.
  [[nodiscard]] int revision(std::size_t point) const;
  /// It is durable once `begin_run` returns, or after that with the next commit. A file of format
  /// version 1 cannot store it.
  void set_revision(std::size_t point, int revision);

  /// Call with true before a point's block goes out, and with false when it is back, finished or
  /// not. Calls nest. It writes one byte at most, and does not sync.
  void set_in_flight(std::size_t point, bool in_flight);
  /// For a point that has made progress. This and `set_in_flight` may be called while another
  /// thread marks and commits.
  void forget_deaths(std::size_t point);
  /// How many earlier runs died with the point in flight.
  [[nodiscard]] int deaths(std::size_t point) const;

  /// The files that `load_checkpoints` needs for these replicas; usually none.
  [[nodiscard]] std::vector<std::string> checkpoints_for(std::size_t point,
                                                         std::uint64_t first_replica,
                                                         std::uint64_t replicas) const;
  /// For each requested replica, the step from which it would go on if it is pending: that of
  /// its checkpoint or its stored state, or 0.
  [[nodiscard]] std::vector<std::int64_t> saved_steps(std::size_t point) const;
  /// Commits, takes note of new checkpoints, and removes those that are done with. Call it now
  /// and then, and at the end. It is safe while other ranks save.
  void tidy_checkpoints();

  /// Adds this run to the log, and warns if an earlier build's numbers would differ. From then on
  /// the layout has the proof by which any rank knows this very file.
  void begin_run(RunRecord run);
  /// For `status`. Call it every few seconds.
  void report_progress(std::optional<double> seconds_left);
  /// For `status`: the ranks that have stopped answering, or nothing.
  void report_silent(std::string_view ranks);
  /// Commits, tidies and completes the log. `outcome` is a word: complete, failed or stopped.
  void end_run(std::string_view outcome);

  /// Throws std::runtime_error if the lease is lost, or the path no longer names the open file.
  /// Each commit does the same.
  void check_hold() const;

 private:
  void erase(std::span<const Damage> damages);

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace learnsweep
