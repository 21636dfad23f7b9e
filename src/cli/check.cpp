#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/forecast.hpp"
#include "cli/json_values.hpp"
#include "cli/run_options.hpp"
#include "cli/sweep_argument.hpp"
#include "cli/table.hpp"
#include "learnsweep/runner/launch.hpp"
#include "learnsweep/theory/predict.hpp"
#include "text/phrases.hpp"
#include "text/remarks.hpp"

namespace learnsweep::cli {
namespace {

/// If it were run alone, sharing its inputs with no other point.
double point_seconds(const Demand& demand, const Request& request) {
  return (demand.cost.input_seconds + demand.cost.own_seconds) *
         static_cast<double>(request.replicas);
}

void warn_of_memory(const Forecast& forecast, std::optional<double> limit, Sweep& sweep) {
  const auto largest = std::ranges::max_element(forecast.demands, {}, &Demand::least_bytes);
  const double available = limit.value_or(node_memory());
  const auto count = std::ranges::count_if(
      forecast.demands, [&](const Demand& demand) { return demand.least_bytes() > available; });
  if (count == 0) return;
  sweep.warnings.push_back(fmt::format(
      "point {} needs {} of memory and {} {}, so it would fail{}.{}", largest->point,
      format_bytes(largest->least_bytes()), limit ? "--memory allows" : "this machine has",
      format_bytes(available), limit ? "" : " here",
      count > 1 ? fmt::format(" So would {}.", counted(count - 1, "smaller point")) : ""));
}

std::string note_of(const Catalog& catalog, const Sweep& sweep, std::size_t point) {
  return theory_outlook(Setup(catalog, sweep.protocol, sweep.requests[point]));
}

/// The points are printed one by one, since there may be a million.
void print_check_json(const Catalog& catalog, const Sweep& sweep, const Forecast& forecast,
                      const Forecast& greatest) {
  const nlohmann::ordered_json totals{{"trajectories", forecast.trajectories},
                                      {"recording_times", sweep.protocol.alpha.size()},
                                      {"core_hours", forecast.cost.core_seconds / 3600},
                                      {"memory_bytes", std::ceil(forecast.cost.rank_bytes)},
                                      {"file_bytes", forecast.file_bytes},
                                      {"max_trajectories", greatest.trajectories},
                                      {"max_core_hours", greatest.cost.core_seconds / 3600},
                                      {"max_file_bytes", greatest.file_bytes},
                                      {"warnings", sweep.warnings}};
  print_result("{\n");
  for (const auto& item : totals.items()) {
    const auto lenient = nlohmann::ordered_json::error_handler_t::replace;
    print_result(
        fmt::format("  \"{}\": {},\n", item.key(), item.value().dump(-1, ' ', false, lenient)));
  }
  print_result("  \"points\": [");
  for (const Demand& demand : forecast.demands) {
    const Request& request = sweep.requests[demand.point];
    nlohmann::ordered_json point = json_of_point(request.point);
    point["replicas"] = request.replicas;
    if (request.precision > 0) {
      point["precision"] = request.precision;
      point["max_replicas"] = request.max_replicas;
    }
    point["alpha_max"] = request.alpha_max;  // infinity becomes null
    point["core_hours"] = point_seconds(demand, request) / 3600;
    point["memory_bytes"] = std::ceil(demand.least_bytes());
    point["theory_note"] = note_of(catalog, sweep, demand.point);
    print_result((demand.point == 0 ? "\n    " : ",\n    ") + point.dump());
  }
  print_result("\n  ]\n}\n");
}

constexpr std::size_t kMostRows = 200;

/// Why a point must take the full engine; empty if it need not.
std::string engine_note_of(const Catalog& catalog, const Sweep& sweep, std::size_t number) {
  const Point& point = sweep.requests[number].point;
  try {
    if (point.text("engine") == "full")
      std::ignore = catalog.build(point.with("engine", "reduced"), sweep.protocol.record);
  } catch (const Refusal& refusal) {
    return refusal.problem;
  }
  return "";
}

std::string cell_of(const Request& request, const std::string& key) {
  const Value* value = request.point.find(key);
  return value != nullptr ? to_text(*value) : "-";
}

void print_points(const Catalog& catalog, const Sweep& sweep, const Forecast& forecast, bool all) {
  Row varied;
  std::string shared;
  for (const std::string& key : keys_in_use(catalog, sweep)) {
    const std::string first = cell_of(sweep.requests.front(), key);
    const auto differs = [&](const Request& request) { return cell_of(request, key) != first; };
    if (key == "engine" || std::ranges::any_of(sweep.requests, differs)) {
      varied.push_back(key);
    } else {
      shared += fmt::format(" {}={}", key, first);
    }
  }
  std::vector<Row> rows{{"point"}};
  rows[0].insert(rows[0].end(), varied.begin(), varied.end());
  rows[0].insert(rows[0].end(), {"replicas", "alpha_max", "time alone", "memory"});
  const std::size_t count = sweep.requests.size();
  const std::size_t shown = all ? count : std::min(count, kMostRows);
  for (std::size_t i = 0; i < shown; ++i) {
    const Request& request = sweep.requests[i];
    Row& row = rows.emplace_back(Row{std::to_string(i)});
    for (const std::string& key : varied) row.push_back(cell_of(request, key));
    const std::string most =
        request.precision > 0 ? fmt::format(" to {}", request.max_replicas) : "";
    row.insert(row.end(), {std::to_string(request.replicas) + most,
                           to_text(std::min(request.alpha_max, sweep.protocol.alpha.back())),
                           format_duration(point_seconds(forecast.demands[i], request)),
                           format_bytes(forecast.demands[i].least_bytes())});
  }
  print_result(fmt::format("All points have{}\n\n{}", shared, aligned(rows)));
  if (shown < count) print_result(fmt::format("  ... and {} more; see --all\n", count - shown));
}

/// "points 0-3, 7", from ascending numbers. A long list is cut short.
std::string numbered(const std::vector<std::size_t>& points) {
  constexpr std::size_t kLongest = 40;
  std::string text = points.size() == 1 ? "point " : "points ";
  for (std::size_t first = 0, last = 0; first < points.size(); first = ++last) {
    if (text.size() > kLongest) return fmt::format("{} and {} more", text, points.size() - first);
    while (last + 1 < points.size() && points[last + 1] == points[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", points[first]);
    if (last > first) text += fmt::format("-{}", points[last]);
  }
  return text;
}

void print_notes(std::string_view topic, std::size_t points,
                 const std::function<std::string(std::size_t)>& note_at) {
  Remarks notes;
  for (std::size_t point = 0; point < points; ++point) {
    if (const std::string note = note_at(point); !note.empty()) notes.add(note, point);
  }
  if (!notes.groups().empty()) print_result(fmt::format("\nNotes on the {}:\n", topic));
  for (const Remarks::Group& group : notes.groups()) {
    print_result(fmt::format("  {}: {}\n", numbered(group.points), group.text));
  }
}

std::string estimates_of(const Forecast& forecast) {
  double data = 0;
  for (const Demand& demand : forecast.demands) data = std::max(data, demand.cost.data_bytes);
  const std::string shared = data > 0 ? " and " + format_bytes(data) + " of data per rank" : "";
  return aligned({{"core-hours", fmt::format("{:.3g} ({} on {})", forecast.cost.core_seconds / 3600,
                                             format_duration(forecast.cost.wall_seconds),
                                             counted(forecast.ranks, "core"))},
                  {"memory", fmt::format("{} per thread{}, beside the program",
                                         format_bytes(forecast.cost.rank_bytes - data), shared)},
                  {"file size", format_bytes(forecast.file_bytes)}});
}

void print_totals(const Sweep& sweep, const Forecast& forecast,
                  const std::optional<Forecast>& greatest) {
  print_result(fmt::format("\nThe sweep is valid: {}, {}, {}. {}:\n{}",
                           counted(sweep.requests.size(), "point"),
                           counted(forecast.trajectories, "trajectory", "trajectories"),
                           counted(sweep.protocol.alpha.size(), "recording time"),
                           greatest ? "Estimates at least, if no replicas double" : "Estimates",
                           estimates_of(forecast)));
  if (!greatest) return;
  print_result(fmt::format("At most, with max_replicas everywhere ({}):\n{}",
                           counted(greatest->trajectories, "trajectory", "trajectories"),
                           estimates_of(*greatest)));
}

/// Only a warning, since a run may name another results file.
void warn_of_default_output(const Arguments& arguments, Sweep& sweep) {
  try {
    results_path(arguments.value("SWEEP").value_or(""), sweep, arguments);
  } catch (const InputError& refusal) {
    sweep.warnings.emplace_back(refusal.what());
  }
}

int check_sweep(const Catalog& catalog, const Arguments& arguments) {
  Sweep sweep = sweep_from(catalog, arguments);
  const bool keep_state = arguments.has("--keep-state");
  const auto cores = static_cast<std::size_t>(allowed_cores());
  const Forecast forecast = forecast_of(catalog, sweep, keep_state, cores);
  const std::optional<Forecast> greatest = greatest_forecast_of(catalog, sweep, keep_state, cores);
  warn_of_memory(forecast, read_memory(arguments), sweep);
  warn_of_default_output(arguments, sweep);
  if (arguments.has("--json")) {
    print_check_json(catalog, sweep, forecast, greatest ? *greatest : forecast);
  } else {
    print_points(catalog, sweep, forecast, arguments.has("--all"));
    const std::size_t points = sweep.requests.size();
    print_notes("engine", arguments.has("--all") ? points : std::min(points, kMostRows),
                [&](std::size_t point) { return engine_note_of(catalog, sweep, point); });
    print_notes("theory", points,
                [&](std::size_t point) { return note_of(catalog, sweep, point); });
    print_totals(sweep, forecast, greatest);
  }
  flush_results();
  for (const std::string& warning : sweep.warnings) print_warning(warning);
  return 0;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Validate a sweep, list its points, and estimate time, memory and file size",
          .details =
              "Example:\n  learnsweep check sweep.yaml --set 'N=[1e4, 1e6]' --set replicas=1000\n\n"
              "Exits 0 if the sweep is valid, and 2 with all its faults if it is not.",
          .options = sweep_options(
              {{Option::Kind::flag, "--json", "Print JSON"},
               {Option::Kind::flag, "--all", "List all points, and not just the first 200"},
               {Option::Kind::flag, "--keep-state", "Estimate for a run with --keep-state"},
               {Option::Kind::value, "--memory",
                "Warn of points that need more than this, as a run with --memory would fail them",
                "SIZE"}}),
          .run = check_sweep};
}

}  // namespace learnsweep::cli
