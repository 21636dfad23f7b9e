#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep::cli {

/// SWEEP and --set, then `others`.
std::vector<Option> sweep_options(const std::vector<Option>& others = {});
/// Reads the sweep that those options name.
Sweep sweep_from(const Catalog& catalog, const Arguments& arguments);

/// The keys that any of the points uses, in the catalogue's order.
std::vector<std::string> keys_in_use(const Catalog& catalog, const Sweep& sweep);
/// How a CSV table's header and a point's rows begin: with those keys, each followed by a comma.
std::string key_headings(std::span<const std::string> keys);
std::string key_fields(std::span<const std::string> keys, const Point& point);

}  // namespace learnsweep::cli
