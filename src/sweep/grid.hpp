#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "sweep/values.hpp"

namespace learnsweep::sweep_file {

/// A key of a grid, with its values.
struct Axis {
  const KeySpec* key = nullptr;
  Place place;
  /// None, if all that the user gave were invalid. An empty one leaves the key unset.
  std::vector<std::optional<Value>> values;
};

struct Grid {
  Place place;
  std::vector<Axis> axes;  ///< in the file's order
  std::uint64_t replicas = 1;
  double alpha_max = std::numeric_limits<double>::infinity();

  [[nodiscard]] const Axis* find(std::string_view key) const;
};

/// The keys at the top of a sweep file.
const std::vector<std::string>& top_level_names();
/// The catalogue's keys, with `replicas` and `alpha_max`.
std::vector<std::string> grid_level_names(const Catalog& catalog);
/// The grids under `sweep`, whatever their kind.
std::vector<NodePtr> grid_nodes(const Entry& sweep);

Fault unknown_key(const Entry& entry, std::span<const std::string> names);
std::optional<std::uint64_t> read_replicas(const Entry& entry, ValueReader& reader);

/// `replicas` serves unless the grid has its own; `alpha` is the sweep's recording times.
Grid read_grid(const Catalog& catalog, const Node& node, std::uint64_t replicas,
               std::span<const double> alpha, ValueReader& reader, Faults& faults);

}  // namespace learnsweep::sweep_file
