#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/json_values.hpp"
#include "learnsweep/runner/run.hpp"
#include "learnsweep/store/results_reader.hpp"
#include "store/damage_report.hpp"
#include "store/lease.hpp"
#include "store/outdated.hpp"
#include "store/precision.hpp"
#include "text/phrases.hpp"

namespace learnsweep::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostListed = 20;

/// The trajectories of one point that failed, or that diverged.
struct Trouble {
  std::size_t point;
  std::uint64_t count;
  std::string reason;
};

struct Survey {
  Survey(const Catalog& catalog, const ResultsReader& results)
      : writer(live_writer(results.layout().path)),
        runs(results.runs()),
        short_points(standings_of(results)),
        outdated(outdated_points(catalog, results)) {
    std::erase_if(short_points,
                  [](const Standing& one) { return one.state == Standing::State::reached; });
    if (!runs.empty() && !runs.back().silent.empty()) silent = runs.back().silent;
    // Rank 0 cannot log its own silence.
    if (writer && !runs.empty() && heartbeat_is_late(results.layout().path)) {
      silent = "rank 0 on " + runs.back().host;
    }
    const std::vector<Reasons> all_reasons = results.reasons();
    for (std::size_t point = 0; point < results.layout().requests.size(); ++point) {
      const Counts own = count_statuses(results.statuses(point));
      counts += own;
      if (!results.has_theory(point)) ++theory_pending;
      const Reasons& reasons = all_reasons[point];
      if (reasons.gap) gaps.push_back({point, reasons.gap->text});
      const auto text = [](const auto& reason) { return reason ? reason->text : ""; };
      if (own.failed > 0) failures.push_back({point, own.failed, text(reasons.failure)});
      if (own.diverged > 0) divergences.push_back({point, own.diverged, text(reasons.divergence)});
    }
  }

  /// Nothing is left for `run` to do, though some trajectories may have failed.
  [[nodiscard]] bool complete() const {
    return counts.pending == 0 && theory_pending == 0 &&
           std::ranges::count(short_points, Standing::State::doubling, &Standing::state) == 0;
  }
  [[nodiscard]] std::optional<double> seconds_left() const {
    if (complete()) return 0;
    return runs.empty() ? std::nullopt : runs.back().seconds_left;
  }

  std::optional<std::string> writer;
  std::vector<RunRecord> runs;
  std::vector<Standing> short_points;  ///< of their precision
  std::vector<Remark> outdated;
  std::optional<std::string> silent;  ///< ranks of the latest run
  std::optional<Verification> verification;
  Counts counts;
  std::size_t theory_pending = 0;
  std::vector<Trouble> failures;
  std::vector<Trouble> divergences;
  std::vector<Remark> gaps;
};

template <class Item>
Json or_null(const std::optional<Item>& item) {
  return item ? Json(*item) : Json();
}

Json troubles_as_json(const std::vector<Trouble>& troubles, const Layout& layout) {
  Json list = Json::array();
  for (const Trouble& trouble : troubles) {
    list.push_back({{"point", trouble.point},
                    {"keys", json_of_point(layout.requests[trouble.point].point)},
                    {"count", trouble.count},
                    {"reason", trouble.reason}});
  }
  return list;
}

Json remarks_as_json(const std::vector<Remark>& remarks, const Layout& layout) {
  Json list = Json::array();
  for (const auto& [point, reason] : remarks) {
    list.push_back({{"point", point},
                    {"keys", json_of_point(layout.requests[point].point)},
                    {"reason", reason}});
  }
  return list;
}

Json short_points_as_json(const std::vector<Standing>& standings, const Layout& layout) {
  constexpr std::array kStates{"reached",  "unfinished", "doubling",
                               "at_limit", "no_values",  "lost_runs"};
  Json list = Json::array();
  for (const Standing& standing : standings) {
    const Request& request = layout.requests[standing.point];
    list.push_back({{"point", standing.point},
                    {"keys", json_of_point(request.point)},
                    {"state", kStates.at(static_cast<std::size_t>(standing.state))},
                    {"quantity", standing.quantity},
                    {"error", standing.error},
                    {"precision", request.precision},
                    {"values", standing.values},
                    {"replicas", request.replicas},
                    {"max_replicas", request.max_replicas}});
  }
  return list;
}

Json verification_as_json(const Verification& verification, const Layout& layout) {
  Json damaged = Json::array();
  for (const Damage& damage : verification.damages) {
    damaged.push_back({{"point", damage.point},
                       {"keys", json_of_point(layout.requests[damage.point].point)},
                       {"replicas", damage.replicas},
                       {"theory", damage.theory},
                       {"steps", damage.steps},
                       {"description", damage.description}});
  }
  return {{"verified", verification.sound},
          {"unchecked", verification.unchecked},
          {"fully_checked", !verification.has_older_results},
          {"damaged", damaged}};
}

std::string as_json(const Survey& survey, const Layout& layout) {
  Json runs = Json::array();
  for (const RunRecord& run : survey.runs) {
    runs.push_back({{"started", run.started},
                    {"updated", run.updated},
                    {"outcome", run.outcome},
                    {"host", run.host},
                    {"job", run.job},
                    {"ranks", run.ranks},
                    {"threads", run.threads},
                    {"version", run.version},
                    {"commit", run.commit},
                    {"compiler", run.compiler},
                    {"instruction_set", run.instruction_set},
                    {"algorithm_revision", run.algorithm_revision},
                    {"silent", run.silent}});
  }
  Json report{{"points", layout.requests.size()},
              {"total", survey.counts.total()},
              {"done", survey.counts.done},
              {"diverged", survey.counts.diverged},
              {"failed", survey.counts.failed},
              {"pending", survey.counts.pending},
              {"theory_pending", survey.theory_pending},
              {"complete", survey.complete()},
              {"running", survey.writer.has_value()},
              {"writer", or_null(survey.writer)},
              {"silent", or_null(survey.silent)},
              {"seconds_left", or_null(survey.seconds_left())},
              {"failures", troubles_as_json(survey.failures, layout)},
              {"divergences", troubles_as_json(survey.divergences, layout)},
              {"gaps", remarks_as_json(survey.gaps, layout)},
              {"outdated", remarks_as_json(survey.outdated, layout)},
              {"short", short_points_as_json(survey.short_points, layout)},
              {"runs", runs}};
  if (survey.verification) report.update(verification_as_json(*survey.verification, layout));
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// `Item` has a `point`, and `detail` gives a line on it.
template <class Item, class Detail>
std::string points_as_text(std::string_view title, const std::vector<Item>& items,
                           const Layout& layout, const Detail& detail) {
  if (items.empty()) return "";
  std::string text = fmt::format("\n{}:\n", title);
  for (std::size_t i = 0; i < std::min(items.size(), kMostListed); ++i) {
    const Request& request = layout.requests[items[i].point];
    text += fmt::format("  point {}: {}\n    {}\n", items[i].point, request.point.describe(),
                        detail(items[i], request));
  }
  if (items.size() > kMostListed) {
    text += fmt::format("  and {}; --json lists all\n",
                        counted(items.size() - kMostListed, "more point"));
  }
  return text;
}

std::string trouble_line(const Trouble& trouble, const Request& request) {
  return fmt::format("{} of {}: {}", trouble.count, counted(request.replicas, "replica"),
                     trouble.reason);
}

std::string remark_line(const Remark& remark, const Request& /*request*/) {
  return remark.reason;
}

std::string verdict(const Survey& survey) {
  const auto seconds = survey.seconds_left();
  const std::string left = seconds ? fmt::format(", about {} left", format_duration(*seconds)) : "";
  if (survey.writer) return fmt::format("Running as {}{}.", *survey.writer, left);
  if (survey.verification && !survey.verification->damages.empty()) return "Damaged.";
  if (!survey.complete())
    return fmt::format(
        "Not running{}. `learnsweep run` continues the sweep, and `learnsweep rerun` all that the "
        "file lacks.",
        left);
  if (survey.counts.failed > 0)
    return "Finished, with failures. `learnsweep rerun` tries them again.";
  if (survey.short_points.empty()) return "Complete.";
  return fmt::format("Finished, but short of the precision at {}.",
                     counted(survey.short_points.size(), "point"));
}

std::string as_text(const Survey& survey, const Layout& layout) {
  const Counts& counts = survey.counts;
  std::string text;
  for (const auto& [name, count] : {std::pair{"points", std::uint64_t{layout.requests.size()}},
                                    {"total", counts.total()},
                                    {"done", counts.done},
                                    {"diverged", counts.diverged},
                                    {"failed", counts.failed},
                                    {"pending", counts.pending}}) {
    text += fmt::format("{:<9}{:>10}\n", name, count);
  }
  text +=
      points_as_text("Diverged", survey.divergences, layout, trouble_line) +
      points_as_text("Failed", survey.failures, layout, trouble_line) +
      points_as_text("With values that are NaN", survey.gaps, layout, remark_line) +
      points_as_text(
          "Wrong in an earlier release (`learnsweep rerun --points` computes them again)",
          survey.outdated, layout, remark_line) +
      points_as_text("Short of their precision", survey.short_points, layout, describe_standing) +
      "\n";
  if (survey.theory_pending > 0) {
    text += fmt::format("The theory of {} is pending.\n", counted(survey.theory_pending, "point"));
  }
  if (survey.silent) {
    text += fmt::format("Silent in the {} run: {}.\n", survey.writer ? "present" : "latest",
                        *survey.silent);
  }
  if (const auto& verification = survey.verification) {
    text += fmt::format("Verified {} as sound.\n",
                        counted(verification->sound, "trajectory", "trajectories"));
    if (verification->has_older_results)
      text += "Note: " + describe_older_results(*verification) + ".\n";
  }
  return text + verdict(survey) + "\n";
}

int run_status(const Catalog& catalog, const Arguments& arguments) {
  const ResultsReader results(arguments.value("RESULTS").value());
  const Layout& layout = results.layout();
  // Only for a precision does it read any values.
  const bool verifies = arguments.has("--verify") || has_precision(layout.requests);
  const Verification verification = verifies ? verify(layout.path, catalog) : Verification{};
  if (!verification.has_unknown_statuses) {
    Survey survey(catalog, results);
    if (arguments.has("--verify") || !verification.damages.empty())
      survey.verification = verification;
    print_result((arguments.has("--json") ? as_json : as_text)(survey, layout));
    flush_results();
  }
  if (verification.damages.empty()) return kExitComplete;
  print_error(damage_error(verification.damages, layout));
  return kExitError;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Count a results file's trajectories, and show failures and the time left",
          .details =
              "It works during a run, and exits 0 whenever it can read the file, unless\n"
              "it finds damage: then it exits 1. It looks for that with --verify, and in\n"
              "a file with a precision.\n\n"
              "Example:\n  learnsweep status demo.h5 --json",
          .options = {{Option::Kind::positional, "RESULTS", "The results file"},
                      {Option::Kind::flag, "--json", "Print JSON, for scripts"},
                      {Option::Kind::flag, "--verify",
                       "Also test every finished result against its checksum"}},
          .run = run_status};
}

}  // namespace learnsweep::cli
