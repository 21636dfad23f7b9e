#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/summary_table.hpp"
#include "learnsweep/runner/run.hpp"
#include "store/addressing.hpp"
#include "store/damage_report.hpp"
#include "store/facts.hpp"
#include "store/outdated.hpp"
#include "text/phrases.hpp"

namespace learnsweep::cli {
namespace {

/// Only the scaling of alpha_stop needs them.
std::map<Point, Point> spellings_of(const Catalog& catalog, const ResultsReader& results) {
  const Layout& layout = results.layout();
  if (find_array(layout, "alpha_stop") == nullptr || layout.protocol.derived_keys.empty())
    return {};
  try {
    return points_as_written(catalog, layout.path);
  } catch (const InputError&) {
    print_warning(
        "this program cannot read the file's formulas, so alpha_stop has no slope where a key is "
        "a formula of N");
    return {};
  }
}

void explain(const Withheld& withheld) {
  if (withheld.means > 0) {
    print_warning(fmt::format(
        "runs had stopped or diverged, and the rest are no fair sample, which leaves {} empty. Use "
        "earlier times, or run without until",
        counted(withheld.means, "mean")));
  }
  if (withheld.errors > 0) {
    print_warning(fmt::format(
        "a few runs carry the mean, which leaves {} empty. Such a mean may be far off: add "
        "replicas, or use the median",
        counted(withheld.errors, "standard error")));
  }
}

int run_summary(const Catalog& catalog, const Arguments& arguments) {
  const ResultsReader results(arguments.value("RESULTS").value());
  const Verification verification = verify(results.layout().path, catalog);
  if (!verification.damages.empty()) {
    print_error(damage_error(verification.damages, results.layout()));
    return kExitError;
  }
  if (verification.has_older_results) print_warning(describe_older_results(verification));
  if (const Counts counts = results.counts(); counts.pending > 0) {
    print_warning(fmt::format("{} of {} trajectories are pending, and are left out", counts.pending,
                              counts.total()));
  }
  if (const auto outdated = outdated_points(catalog, results); !outdated.empty())
    print_warning(outdated_warning(outdated, results.layout()));
  explain(
      write_summary(results, print_result, kSummaryValuesAtOnce, spellings_of(catalog, results)));
  return 0;
}

}  // namespace

Command summary_command() {
  return {.name = "summary",
          .summary = "Print ensemble statistics and theory as CSV, a row for each point and time",
          .details =
              "The statistics are over the finite values of finished trajectories. They are\n"
              "empty once a run has stopped or diverged, and the error is also where a few\n"
              "runs carry the mean. It works during a run. With until, further columns give\n"
              "the distribution of alpha_stop and its growth with N. A damaged file gives no\n"
              "table, and exit code 1.\n\n"
              "Example:\n  learnsweep summary demo.h5 > demo.csv",
          .options = {{Option::Kind::positional, "RESULTS", "The results file"}},
          .run = run_summary};
}

}  // namespace learnsweep::cli
