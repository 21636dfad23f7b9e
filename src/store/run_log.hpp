#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/store/records.hpp"
#include "os/posix_file.hpp"
#include "store/header.hpp"

namespace learnsweep {

/// Format version 1 stores no revisions, so there they follow from the builds in the log of runs.
int revision_in(std::span<const RunRecord> runs);
/// As `ResultsFile::revision` gives them.
std::vector<std::int64_t> read_revisions(const PosixFile& file, const Header& header);

/// Whether an open file is the results file that the present run means to write.
bool bears_proof(const PosixFile& file, const Layout& layout);

/// Writes the dataset `runs`, whose last row in use is the present run.
class RunLog {
 public:
  /// `file` must outlive it.
  RunLog(const PosixFile& file, std::uint64_t offset);

  /// Goes on with the run of `before`, whose rows a rebuild has copied to this file.
  void take_over(const RunLog& before);
  [[nodiscard]] bool has_begun() const { return begun_; }
  /// Returns a warning if an earlier run's numbers would differ.
  std::optional<std::string> begin(RunRecord run);
  /// The present run's id, where it stands in the file. Call it after `begin`.
  [[nodiscard]] Layout::Proof proof() const;
  /// Throws std::runtime_error, with the cause, unless the layout's path still names the open file,
  /// and nothing has been copied over it.
  void check_presence(const Layout& layout) const;
  /// These three do nothing before `begin`.
  void note_commit();
  void note_silent(std::string_view ranks);
  void update(std::optional<double> seconds_left, std::string_view outcome);
  [[nodiscard]] std::optional<double> seconds_left() const;

 private:
  void drop_a_row();
  [[nodiscard]] std::uint64_t own_offset() const;

  const PosixFile* file_;
  std::uint64_t offset_;
  std::vector<RunRecord> runs_;
  bool begun_ = false;
};

}  // namespace learnsweep
