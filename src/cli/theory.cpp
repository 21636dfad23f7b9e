#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/parallel.hpp"
#include "cli/sweep_argument.hpp"
#include "learnsweep/runner/launch.hpp"
#include "learnsweep/theory/predict.hpp"
#include "store/single_overlaps.hpp"
#include "sweep/for_theory.hpp"
#include "text/csv.hpp"

namespace learnsweep::cli {
namespace {

/// One number of a quantity.
struct TheoryColumn {
  std::string quantity;
  std::vector<std::size_t> index;  ///< along each of its axes
};

/// Matrices get a column for each element that any point has, row by row.
std::vector<TheoryColumn> theory_columns(const Catalog& catalog, const Sweep& sweep) {
  std::map<std::string, std::vector<std::size_t>> widest;
  for (const Request& request : sweep.requests) {
    const Setup setup(catalog, sweep.protocol, request);
    for (const Quantity& quantity : setup.predictions) {
      std::vector<std::size_t>& extents = widest[quantity.name];
      extents.resize(quantity.extents.size());
      std::ranges::transform(extents, quantity.extents, extents.begin(), std::ranges::max);
    }
  }
  std::vector<TheoryColumn> columns;
  for (const QuantitySpec& spec : all_quantities(catalog, sweep.protocol)) {
    if (spec.scope != QuantitySpec::Scope::theory) continue;
    if (!widest.contains(spec.name) && !(spec.always && spec.axes.empty())) continue;
    const Quantity whole{.extents = widest[spec.name]};
    for (std::size_t flat = 0; flat < whole.size(); ++flat) {
      TheoryColumn& column = columns.emplace_back(TheoryColumn{spec.name, whole.extents});
      for (std::size_t axis = whole.extents.size(), rest = flat; axis-- > 0;) {
        column.index[axis] = rest % whole.extents[axis];
        rest /= whole.extents[axis];
      }
    }
  }
  return columns;
}

std::string theory_field(const Setup& setup, const Columns& values, const TheoryColumn& column,
                         std::size_t time) {
  const std::optional<ColumnSource> source = source_of(column.quantity, setup, setup.predictions);
  if (!source) return "";
  std::size_t flat = time;
  for (std::size_t axis = 0; axis < column.index.size(); ++axis) {
    const std::size_t extent =
        source->is_copy ? 1 : setup.predictions[source->column].extents[axis];
    if (column.index[axis] >= extent) return "";
    flat = flat * extent + column.index[axis];
  }
  return csv_number(values[source->column][flat]);
}

struct PointRows {
  std::string text;
  std::string note;
};

struct TheoryTable {
  const Catalog& catalog;
  const Sweep& sweep;
  std::vector<std::string> keys = keys_in_use(catalog, sweep);
  std::vector<TheoryColumn> columns = theory_columns(catalog, sweep);

  [[nodiscard]] std::string header() const {
    std::string text = key_headings(keys) + "alpha";
    for (const TheoryColumn& column : columns) {
      std::string name = column.quantity;
      for (const std::size_t i : column.index) name += fmt::format("_{}", i);
      text += ',' + csv_text(name);
    }
    return text + ",theory_note\n";
  }

  [[nodiscard]] PointRows rows(const Request& request, Predictor& predictor) const {
    const Setup setup(catalog, sweep.protocol, request);
    const auto [values, note] = predictor(setup);
    const std::string fields = key_fields(keys, request.point);
    std::string text;
    for (std::size_t time = 0; time < setup.steps.size(); ++time) {
      text += fields + csv_number(sweep.protocol.alpha[time]);
      for (const TheoryColumn& column : columns) {
        text += ',' + theory_field(setup, values, column, time);
      }
      text += ',' + csv_text(note) + '\n';
    }
    return {text, note};
  }

  /// On all cores. Points that can share a solution of their flow go to one.
  [[nodiscard]] std::vector<PointRows> rows(std::span<const Request> requests) const {
    std::vector<std::vector<std::size_t>> families;
    std::map<std::size_t, std::size_t> places;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const std::size_t family = flow_family(Setup(catalog, sweep.protocol, requests[i]));
      const std::size_t place =
          family == 0 ? families.size() : places.try_emplace(family, families.size()).first->second;
      families.resize(std::max(families.size(), place + 1));
      families[place].push_back(i);
    }
    std::vector<PointRows> all(requests.size());
    for_each_index(families.size(), [&](std::size_t place) {
      Predictor predictor;
      for (const std::size_t i : families[place]) all[i] = rows(requests[i], predictor);
    });
    return all;
  }
};

int print_theory(const Catalog& catalog, const Arguments& arguments) {
  constexpr std::size_t kPointsPerThread = 128;
  const Sweep sweep =
      read_sweep_for_theory(catalog, arguments.value("SWEEP").value_or(""), arguments.all("--set"));
  const TheoryTable table{catalog, sweep};
  const auto threads = static_cast<std::size_t>(allowed_cores());
  print_result(table.header());
  std::set<std::string> notes_shown;
  for (std::span<const Request> left = sweep.requests; !left.empty();) {
    const std::vector<PointRows> rows =
        table.rows(left.first(std::min(left.size(), threads * kPointsPerThread)));
    for (const auto& [text, note] : rows) {
      print_result(text);
      if (!note.empty() && notes_shown.insert(note).second) print_warning(note);
    }
    left = left.subspan(rows.size());
  }
  return 0;
}

}  // namespace

Command theory_command() {
  return {
      .name = "theory",
      .summary = "Print the theory of a sweep as CSV, with no simulation",
      .details =
          "A row for each point and recording time. A field is empty where there is no theory.\n"
          "A matrix has a column for each element: theory_Q_0_1 is row 0, column 1.\n"
          "The last column, theory_note, says why a theory is missing, ends early or is\n"
          "inaccurate. Each distinct note also goes to standard error.\n\n"
          "Example:\n  learnsweep theory sweep.yaml --set N=1e9 > theory.csv",
      .options = sweep_options(),
      .run = print_theory};
}

}  // namespace learnsweep::cli
