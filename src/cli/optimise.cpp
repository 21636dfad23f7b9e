#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/parallel.hpp"
#include "cli/sweep_argument.hpp"
#include "sweep/limits.hpp"
#include "sweep/rewriting.hpp"
#include "text/number_text.hpp"
#include "text/phrases.hpp"
#include "text/remarks.hpp"
#include "theory/control/optimum.hpp"

namespace learnsweep::cli {
namespace {

constexpr std::size_t kMostKnots = 200;

std::optional<std::size_t> read_knots(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.value("--knots");
  if (!text) return std::nullopt;
  const std::size_t knots = whole_text_as<std::size_t>(*text).value_or(0);
  if (knots < 2 || knots > kMostKnots) {
    throw InputError(fmt::format("--knots needs a whole number from 2 to {}, not {}", kMostKnots,
                                 in_quotes(*text)));
  }
  return knots;
}

void refuse_if_any(const Sweep& sweep, const Remarks& reasons) {
  if (reasons.groups().empty()) return;
  std::string text = "there is no best schedule for";
  for (const auto& [reason, points] : reasons.groups()) {
    text += fmt::format(
        "\n  point {} ({}){}: {}", points[0], sweep.requests[points[0]].point.describe(),
        points.size() > 1 ? fmt::format(" and {} more", points.size() - 1) : "", reason);
  }
  throw InputError(text + "\nChange such points, or leave them out of the sweep.");
}

/// Before the search, which may take long.
void check_optimisable(const Catalog& catalog, const Sweep& sweep, std::size_t knots,
                       const std::optional<std::string>& observable) {
  const std::size_t most_points = sweep_file::kMaxFileBytes / (1000 + 25 * knots);
  if (sweep.requests.size() > most_points) {
    throw InputError(fmt::format(
        "the schedules of {} would not fit into one sweep file. Optimise at most {} at a time",
        counted(sweep.requests.size(), "point"), most_points));
  }
  const bool names_decay = has_formula_naming(sweep, "eta_decay", "schedule");
  Remarks reasons;
  for (std::size_t i = 0; i < sweep.requests.size(); ++i) {
    const Setup setup(catalog, sweep.protocol, sweep.requests[i]);
    std::string reason = control::why_no_optimum(setup, control::observable_of(setup, observable));
    if (reason.empty() && names_decay)
      reason = "The schedule replaces eta_decay, which a formula names. Use a key of your own.";
    if (!reason.empty()) reasons.add(reason, i);
  }
  refuse_if_any(sweep, reasons);
}

std::vector<control::Optimum> optima_of(const Catalog& catalog, const Sweep& sweep,
                                        std::optional<std::size_t> knots,
                                        const std::optional<std::string>& observable) {
  std::map<Point, std::vector<std::size_t>> by_family;
  for (std::size_t i = 0; i < sweep.requests.size(); ++i)
    by_family[control::family_of(sweep.requests[i].point)].push_back(i);
  std::vector<control::Optimum> optima(sweep.requests.size());
  for_each_index(
      by_family.size(),
      [&](std::size_t index) {
        const auto& points =
            std::next(by_family.begin(), static_cast<std::ptrdiff_t>(index))->second;
        std::vector<Request> family;
        family.reserve(points.size());
        for (const std::size_t point : points) family.push_back(sweep.requests[point]);
        const auto found = control::find_optima(catalog, sweep.protocol, family, knots, observable);
        for (std::size_t i = 0; i < points.size(); ++i) optima[points[i]] = found[i];
      },
      "searches");
  Remarks reasons;
  for (std::size_t i = 0; i < optima.size(); ++i) {
    if (!optima[i].refusal.empty()) reasons.add(optima[i].refusal, i);
  }
  refuse_if_any(sweep, reasons);
  return optima;
}

std::string gain_over_constant(const control::Optimum& optimum, double error) {
  if (optimum.is_negligible)
    return "not known. Errors this small may be rounding, so try an earlier last time";
  if (error >= optimum.constant.error) return "none";
  return fmt::format("a factor of {:.4g} ({:.3g}% less error)", optimum.constant.error / error,
                     100 * (1 - error / optimum.constant.error));
}

/// `keeps_given` is for a point that does better as it is.
std::vector<std::string> comments_on(const control::Optimum& optimum, bool keeps_given,
                                     const Sweep& sweep, std::size_t point) {
  const Request& request = sweep.requests[point];
  const control::Verdict& chosen = keeps_given ? optimum.given : optimum.best;
  const double last = *(std::ranges::upper_bound(sweep.protocol.alpha, request.alpha_max) - 1);
  const double factor = whole_text_as<double>(optimum.constant.schedule).value_or(NAN);
  std::vector<std::string> lines{
      fmt::format("Point {}, theory_{} at alpha = {}:", point, optimum.observable, to_text(last)),
      fmt::format("  with this schedule: {:.6g}", chosen.error),
      fmt::format("  with the best constant rate: {:.6g}, at eta = {:.5g} (schedule: {})",
                  optimum.constant.error, factor * request.point.number("eta"),
                  optimum.constant.schedule),
      std::isnan(optimum.given.error) ? "  as given: no value"
                                      : fmt::format("  as given: {:.6g}", optimum.given.error),
      "  gain over the best constant rate: " + gain_over_constant(optimum, chosen.error)};
  if (keeps_given) lines.emplace_back("The search found nothing better than the given rate.");
  if (optimum.constant_is_at_edge)
    lines.emplace_back("The best constant rate is at the end of the range that was searched.");
  if (optimum.is_cut_short)
    lines.emplace_back("The search stopped at its limit on work, so a better schedule may exist.");
  if (!chosen.note.empty()) lines.push_back("theory_note: " + chosen.note);
  return lines;
}

int print_optimised(const Catalog& catalog, const Arguments& arguments) {
  const std::optional<std::size_t> knots = read_knots(arguments);
  const Sweep sweep = sweep_from(catalog, arguments);
  const std::optional<std::string> observable = arguments.value("--observable");
  check_optimisable(catalog, sweep, knots.value_or(control::kMostKnotsByDefault), observable);
  const std::vector<control::Optimum> optima = optima_of(catalog, sweep, knots, observable);

  std::vector<std::string> replaced{"eta_decay"};
  if (!has_formula_naming(sweep, "eta_time", "schedule")) replaced.emplace_back("eta_time");
  std::vector<Amendment> amendments;
  for (std::size_t i = 0; i < optima.size(); ++i) {
    const control::Optimum& optimum = optima[i];
    const bool keeps_given =
        !knots && !optimum.is_negligible && optimum.given.error < 0.9999 * optimum.best.error;
    amendments.push_back({{{"schedule", (keeps_given ? optimum.given : optimum.best).schedule}},
                          keeps_given ? std::vector<std::string>() : replaced,
                          comments_on(optimum, keeps_given, sweep, i)});
  }
  const std::string text =
      "# Each point has the schedule that minimises the named theory at its last time.\n" +
      rewritten_sweep(catalog, sweep, amendments);
  const Sweep result = parse_sweep(catalog, text, "the optimised sweep");
  print_result(text);
  flush_results();
  for (const std::string& warning : result.warnings) print_warning(warning);
  return 0;
}

}  // namespace

Command optimise_command() {
  return {.name = "optimise",
          .summary = "Print the sweep with the schedule that minimises each point's final error",
          .details =
              "It finds each point's schedule by optimal control of its flow, and replaces any\n"
              "schedule and eta_decay. Comments give the gain over the best constant rate.\n"
              "It exits 2 if a point has no learning rate or no flow.\n\n"
              "Example:\n  learnsweep optimise sweep.yaml > best.yaml\n  learnsweep run best.yaml",
          .options = sweep_options(
              {{Option::Kind::value, "--knots",
                fmt::format("Knots of each schedule, from 2 to {}; by default, as many as help",
                            kMostKnots),
                "N"},
               {Option::Kind::value, "--observable",
                "The observable or measure to minimise; by default eg_sign, or else eg", "NAME"}}),
          .run = print_optimised,
          .alias = "optimize"};
}

}  // namespace learnsweep::cli
