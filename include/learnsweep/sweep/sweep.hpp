#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// The numeric keys of a point that were made from other keys, each with its formula. A key may
/// have several: `batch: [N/10, sqrt(N)]` has only one point at N = 100.
using KeyFormulas = std::set<std::pair<std::string, std::string>>;

/// A validated sweep file.
struct Sweep {
  Protocol protocol;
  std::vector<Request> requests;  ///< distinct points, in the file's order
  std::string text;               ///< the YAML, with the overrides applied
  std::vector<std::string> warnings;
  std::vector<KeyFormulas> formulas;  ///< by request; may be empty if there are none
};

/// `overrides` are the arguments of `--set`: "KEY=VALUE". Throws an InputError that lists every
/// fault, each with its file, line, key and remedy.
Sweep parse_sweep(const Catalog& catalog, std::string_view text, std::string_view file_name,
                  std::span<const std::string> overrides = {});

Sweep read_sweep(const Catalog& catalog, const std::filesystem::path& path,
                 std::span<const std::string> overrides = {});

/// What `record` can name, in the catalogue's order.
std::vector<std::string> record_names(const Catalog& catalog);

}  // namespace learnsweep
