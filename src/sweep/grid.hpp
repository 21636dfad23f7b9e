#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "learnsweep/engines/setup.hpp"
#include "sweep/values.hpp"

namespace learnsweep::sweep_file {

/// A key of a grid, with its values.
struct Axis {
  const KeySpec* key = nullptr;
  Place place;
  /// None, if all that the user gave were invalid. An empty one leaves the key unset.
  std::vector<std::optional<Value>> values;
  /// Text among the values of a numeric key is a formula of other keys.
  std::map<std::string, formula::Formula> formulas;
  bool is_own = false;
};

struct Grid {
  Place place;
  std::vector<Axis> axes;  ///< in the file's order, with `alpha_max` and the `replica_names`
  std::span<const double> times;
  std::vector<std::string> measured_keys;  ///< each point has them
  std::filesystem::path folder;            ///< the sweep file's

  [[nodiscard]] const Axis* find(std::string_view key) const;
};

/// The keys that say how many replicas are wanted. They may stand at the top, and in a grid.
std::vector<std::string> replica_names();
/// The keys at the top of a sweep file.
std::vector<std::string> top_level_names();
/// The catalogue's keys, with `alpha_max` and the `replica_names`.
std::vector<std::string> grid_level_names(const Catalog& catalog);
/// The grids under `sweep`, whatever their kind.
std::vector<NodePtr> grid_nodes(const Entry& sweep);

Fault unknown_key(const Entry& entry, std::span<const std::string> names);
Axis read_replica_key(const std::string& name, const Entry& entry, ValueReader& reader);
/// Throws a Refusal if a trajectory would have no recording, or too many steps.
void check_length(double size, double alpha_max, std::span<const double> times);

/// Each of the `shared` axes serves unless the grid has its own. `protocol` must outlive the
/// result.
Grid read_grid(const Vocabulary& vocabulary, const Node& node, std::span<const Axis> shared,
               const Protocol& protocol, ValueReader& reader, Faults& faults);

}  // namespace learnsweep::sweep_file
