#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/store/layout.hpp"
#include "learnsweep/store/records.hpp"

namespace learnsweep {

/// Whether the file begins as an HDF5 file does, and so is no sweep file.
bool looks_like_hdf5(const std::filesystem::path& path);

/// Who is writing to the results file, as in "process 12 on node3, SLURM job 7"; or nobody.
std::optional<std::string> live_writer(const std::filesystem::path& path);

/// Reads a results file, with no catalogue. It takes no lock, and works during a run: read the
/// statuses first, and trust only the values that they call done or diverged.
class ResultsReader {
 public:
  /// Throws an InputError if the file is missing, foreign, cut short or of a newer format.
  explicit ResultsReader(const std::filesystem::path& path);
  ResultsReader(ResultsReader&&) noexcept;
  ~ResultsReader();

  [[nodiscard]] const Layout& layout() const;
  /// The latest sweep file.
  [[nodiscard]] const std::string& sweep_text() const;
  /// The keys that some point uses, in the file's order.
  [[nodiscard]] std::vector<std::string> used_keys() const;

  /// One for each of the point's requested replicas.
  [[nodiscard]] std::vector<Status> statuses(std::size_t point) const;
  [[nodiscard]] Counts counts() const;
  [[nodiscard]] bool has_theory(std::size_t point) const;
  /// For each point, as `ResultsFile::revision` gives it.
  [[nodiscard]] std::vector<std::int64_t> revisions() const;
  [[nodiscard]] Reasons reasons(std::size_t point) const;
  /// Those of all points.
  [[nodiscard]] std::vector<Reasons> reasons() const;
  [[nodiscard]] std::vector<std::int64_t> steps(std::size_t point) const;
  /// Oldest first.
  [[nodiscard]] std::vector<RunRecord> runs() const;

  /// A quantity at some recording times, row-major and padded: requested replica, time and
  /// further axes, as far as its scope has them.
  [[nodiscard]] std::vector<double> values(std::string_view quantity, std::size_t point,
                                           std::size_t first_time, std::size_t times) const;
  /// The same for some of the replicas. Unless all times are asked for, each replica costs a read.
  [[nodiscard]] std::vector<double> values(std::string_view quantity, std::size_t point,
                                           std::size_t first_time, std::size_t times,
                                           std::size_t first_replica, std::size_t replicas) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace learnsweep
