#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "learnsweep/engines/simulate.hpp"
#include "learnsweep/store/layout.hpp"

namespace learnsweep {

class PosixFile;

/// Any rank's access to the numbers in a results file, without HDF5. Threads may share one.
/// `Trajectory::point` must be the point's number. A failure throws std::runtime_error, with the
/// path and the cause.
class DataFile {
 public:
  enum class Access : std::uint8_t { read, write };

  /// `layout` must outlive it. Throws unless the path names the very file that rank 0 has open.
  explicit DataFile(const Layout& layout, Access access = Access::write);
  DataFile(DataFile&&) noexcept;
  ~DataFile();

  /// Writes the histories and checksums of the done and diverged trajectories, and the final
  /// states that the file has room for. It passes over the others, so a failure erases no earlier
  /// history.
  void write(std::span<const Assignment> assignments) const;
  /// `columns` are those of `predict(setup)`.
  void write_theory(std::size_t point, const Setup& setup, const Columns& columns,
                    std::string_view note = {}) const;
  /// Returns once all that was written is on disk. Only then may it be marked.
  void sync() const;

  /// Gives each pending trajectory the history, step and state with which it once finished, if
  /// the file has them intact. The others stay as they are. Call it before `load_checkpoints`.
  void load(std::span<const Assignment> assignments) const;

 private:
  const Layout* layout_;
  std::unique_ptr<PosixFile> file_;
};

}  // namespace learnsweep
