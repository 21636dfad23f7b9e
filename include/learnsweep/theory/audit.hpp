#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "learnsweep/models/catalog.hpp"

// Reents and Urbanczik's three conditions for self-averaging, tested on a model's own step and
// flow. The result is numerical evidence, and not proof.

namespace learnsweep {

struct Verdict {
  struct Numbers {
    std::string name;
    std::vector<double> values;
  };

  std::optional<bool> holds;  ///< empty where it cannot be judged
  std::string explanation;
  std::vector<Numbers> evidence;
};

enum class Convergence : std::uint8_t { mean_square, in_probability, no_guarantee };

struct Audit {
  Verdict lipschitz;  ///< (a)
  Verdict drift;      ///< (b)
  Verdict growth;     ///< (c)
  Convergence convergence = Convergence::no_guarantee;
  std::string conclusion;
};

/// Audits a point up to the time `horizon`. The conditions concern the limit of large N, so the
/// point's own N and engine play no part.
Audit audit(const Catalog& catalog, const Point& point, double horizon, std::uint64_t seed);

}  // namespace learnsweep
