#include "theory/stability/stability.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "learnsweep/models/errors.hpp"
#include "theory/stability/critical.hpp"

namespace learnsweep::stability {
namespace {

/// The report finds the plateau by the first words of this.
constexpr const char* kHeld =
    "Symmetry holds the flow at this unstable point. What follows it comes after a push of "
    "1/sqrt(N).";
constexpr const char* kPushedStart =
    "From the symmetric start itself the flow visits none, so this follows a push of 1/sqrt(N).";

void add_sentence(std::string& note, const std::string& sentence) {
  note += (note.empty() || sentence.empty() ? "" : " ") + sentence;
}

Row row_of(const Visit& visit) {
  const auto [rate, error, neutral, is_marginal] = visit.growth;
  // An error that is a sum which cancels keeps some rounding.
  Row row{.alpha = visit.alpha, .eg = std::abs(visit.eg) < 1e-14 ? 0 : visit.eg, .growth = rate};
  if (visit.holds) row.note = kHeld;
  if (rate == 0 && error < 1e-7) {
    row.note = "The point is marginal: along some direction, nothing changes exponentially.";
  } else if (!(error < 0.2 * std::abs(rate))) {
    row.growth = NAN;
    add_sentence(row.note, "No growth: the drift is too rough here to have a known derivative.");
  } else if (error > 1e-4 * std::abs(rate) + 1e-8) {
    add_sentence(row.note,
                 fmt::format("The growth is good only to {:.2g}%.", 100 * error / std::abs(rate)));
  }
  return row;
}

}  // namespace

std::vector<Row> rows_of(const Process& process, const VariedKey* varied) {
  std::vector<Row> rows;
  std::string ending;
  try {
    Allowance allowance;
    if (const auto flow = SteadyFlow::of(process, allowance, ending)) {
      const double push = std::min(1 / std::sqrt(static_cast<double>(process.size())), 0.03);
      const Itinerary itinerary = itinerary_of(*flow, push);
      for (const Visit& visit : itinerary.visits) {
        Row& row = rows.emplace_back(row_of(visit));
        if (varied == nullptr || std::isnan(row.growth)) continue;
        const Critical critical = critical_value(*flow, visit, *varied, push);
        row.critical = critical.value;
        add_sentence(row.note, critical.note);
      }
      if (itinerary.is_pushed_at_start && !rows.empty()) add_sentence(rows[0].note, kPushedStart);
      ending = itinerary.ending;
    }
  } catch (const Breakdown& breakdown) {
    ending = fmt::format("The search for fixed points is incomplete: {}.", breakdown.what());
  } catch (const Allowance::Spent&) {
    ending = "The flow's averages take too long for a search for fixed points.";
  }
  if (rows.empty()) rows.emplace_back();
  add_sentence(rows.back().note, ending);
  return rows;
}

}  // namespace learnsweep::stability
