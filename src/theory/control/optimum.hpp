#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/engines/setup.hpp"

namespace learnsweep::control {

inline constexpr std::size_t kMostKnotsByDefault = 32;

/// A value of the key `schedule`, and what `predict` gives for it at the point's last time.
struct Verdict {
  std::string schedule;
  double error = std::numeric_limits<double>::quiet_NaN();
  std::string note;
};

struct Optimum {
  /// Why there is none; the rest then means nothing.
  std::string refusal;
  std::string observable;
  /// These two are for the point without its `eta_decay`.
  Verdict best;
  Verdict constant;
  Verdict given;                     ///< the point as it is
  bool constant_is_at_edge = false;  ///< of the range of rates that was searched
  bool is_negligible = false;        ///< the best error is so small that rounding may decide it
  bool is_cut_short = false;         ///< the search met its limit on work
};

/// `chosen`, or else eg_sign where the point has it, or else eg.
std::string observable_of(const Setup& setup, const std::optional<std::string>& chosen);

/// Why a point has no best schedule, as far as that is known without solving; or empty.
std::string why_no_optimum(const Setup& setup, const std::string& observable);

/// Points that agree in this are likely to share their best rates.
Point family_of(const Point& point);

/// One for each request. A search is reused for each later point whose flow proves to be the same.
/// Without a number of `knots`, a schedule has as many as are of use.
std::vector<Optimum> find_optima(const Catalog& catalog, const Protocol& protocol,
                                 std::span<const Request> family, std::optional<std::size_t> knots,
                                 const std::optional<std::string>& chosen);

}  // namespace learnsweep::control
