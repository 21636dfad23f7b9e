#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/engines/simulate.hpp"
#include "learnsweep/store/layout.hpp"

// Checkpoints lie in the folder RESULTS.h5.checkpoints, one file for a block. They name each
// trajectory by seed, record, key values and replica, so any later block can take it up. Any rank
// saves and loads them; `ResultsFile` finds and removes them.

namespace learnsweep {

/// Saves one block, again and again.
class CheckpointSaver {
 public:
  /// `layout` must outlive it.
  explicit CheckpointSaver(const Layout& layout) : layout_(&layout) {}

  /// Saves the trajectories that are under way, done or diverged, and then removes the file of
  /// the call before. Leave out those that the results file already has. If it throws
  /// (std::runtime_error: a full disk, say), the earlier checkpoint is still there.
  void save(std::span<const Assignment> assignments);
  /// The name of the latest file, for `load_checkpoints`.
  [[nodiscard]] std::string name() const { return previous_.filename(); }

 private:
  const Layout* layout_;
  std::filesystem::path previous_;
};

/// Brings each pending trajectory to the furthest stage in the files `names`, which come from
/// `ResultsFile::checkpoints_for`. That stage may be done or diverged. Returns warnings: what is
/// damaged is passed over, and so computed again.
std::vector<std::string> load_checkpoints(const Layout& layout, std::span<const std::string> names,
                                          std::span<const Assignment> assignments);

}  // namespace learnsweep
