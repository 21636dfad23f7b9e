#include "theory/stability/stability.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/parallel.hpp"
#include "cli/sweep_argument.hpp"
#include "sweep/for_theory.hpp"
#include "sweep/variation.hpp"
#include "text/csv.hpp"
#include "text/phrases.hpp"
#include "text/remarks.hpp"

namespace learnsweep::cli {
namespace {

constexpr std::size_t kMostNotesShown = 8;

using PointsRows = std::vector<std::vector<stability::Row>>;

/// `variation` may be null.
PointsRows fixed_points_of(const Catalog& catalog, const Sweep& sweep, const Variation* variation) {
  PointsRows rows(sweep.requests.size());
  const auto search = [&](std::size_t i) {
    const Model model = catalog.build(sweep.requests[i].point, {});
    std::optional<stability::VariedKey> varied;
    if (variation != nullptr) {
      varied = {&variation->key(), variation->value(i),
                [=](double value) { return variation->build(i, value); }};
    }
    rows[i] = stability::rows_of(*model.process, varied ? &*varied : nullptr);
  };
  for_each_index(rows.size(), search, "points");
  return rows;
}

/// Without the digits that differences leave to chance.
std::string with_digits(double number, int digits) {
  return std::isnan(number) ? "" : fmt::format("{:.{}g}", number, digits);
}

int print_stability(const Catalog& catalog, const Arguments& arguments) {
  const Sweep sweep =
      read_sweep_for_theory(catalog, arguments.value("SWEEP").value_or(""), arguments.all("--set"));
  const std::optional<std::string> critical = arguments.value("--critical");
  const std::vector<std::string> keys = keys_in_use(catalog, sweep);
  PointsRows rows;
  if (critical) {
    with_variation(catalog, sweep, *critical, [&](const Variation& variation) {
      rows = fixed_points_of(catalog, sweep, &variation);
    });
  } else {
    rows = fixed_points_of(catalog, sweep, nullptr);
  }

  std::vector<std::string> headings = keys;
  for (std::string& name : headings) {
    if (name == "growth" || name == "critical" || name == "note") name.insert(0, "key_");
  }
  print_result(key_headings(headings) + "alpha,eg,growth," + (critical ? "critical," : "") +
               "note\n");
  Remarks notes;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const stability::Row& row : rows[i]) {
      print_result(
          fmt::format("{}{},{},{},{}{}\n", key_fields(keys, sweep.requests[i].point),
                      with_digits(row.alpha, 5), with_digits(row.eg, 9), with_digits(row.growth, 8),
                      critical ? with_digits(row.critical, 8) + ',' : "", csv_text(row.note)));
      if (!row.note.empty()) notes.add(row.note, i);
    }
  }
  flush_results();
  const std::size_t shown = std::min(notes.groups().size(), kMostNotesShown);
  for (std::size_t n = 0; n < shown; ++n) print_warning(notes.groups()[n].text);
  if (const std::size_t more = notes.groups().size() - shown; more > 0)
    print_warning(fmt::format("The column note has {}.", counted(more, "other note")));
  return 0;
}

}  // namespace

Command stability_command() {
  return {
      .name = "stability",
      .summary = "Print the fixed points that each flow visits, with their growth rates, as CSV",
      .details =
          "A row for each fixed point, in the order of the visits. growth is the rate of the\n"
          "fastest deviation, and is positive on a plateau. A point that has no fixed point\n"
          "gets one row with empty fields. The last column, note, gives the reasons.\n\n"
          "Example:\n  learnsweep stability sweep.yaml --critical eta > stability.csv",
      .options =
          sweep_options({{Option::Kind::value, "--critical",
                          "Find the value of this key at which growth changes sign", "KEY"}}),
      .run = print_stability};
}

}  // namespace learnsweep::cli
