#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep {

/// How one point of a sweep is to change.
struct Amendment {
  Point values;                       ///< keys to set
  std::vector<std::string> dropped;   ///< keys to leave at their defaults
  std::vector<std::string> comments;  ///< a line each
};

/// The sweep again, as a file with a grid for each point. `amendments` has one for each request.
/// Formulas stay formulas, and a key that the amended point no longer uses is left out.
std::string rewritten_sweep(const Catalog& catalog, const Sweep& sweep,
                            std::span<const Amendment> amendments);

/// Whether a formula of the sweep names this key, apart from those under `except`.
bool has_formula_naming(const Sweep& sweep, std::string_view key, std::string_view except);

}  // namespace learnsweep
