// The time of a step for every task, learner and input law, beside its count of operations. What
// takes longest for each operation is where tuning pays next. An argument picks rows by their text.
#include <algorithm>
#include <cmath>
#include <ctime>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "cli/combinations.hpp"
#include "learnsweep/engines/simulate.hpp"

namespace learnsweep {
namespace {

constexpr double kSecondsToTime = 0.02;

std::vector<Point> surveyed_points(const Catalog& catalog) {
  std::vector<Point> points;
  for (const cli::Combination& combination : cli::list_combinations(catalog)) {
    if (!combination.example || combination.task == "data") continue;
    for (const std::string& engine : combination.engines)
      points.push_back(combination.example->with("engine", engine));
  }
  const Point rule{{"task", "perceptron"}, {"learner", "perceptron"}};
  for (const Point& law :
       {rule.with("inputs", "sphere"), rule.with("inputs", "mixed"), rule.with("inputs", "binary"),
        rule.with("inputs", "student-t").with("dof", 5.0), rule.with("condition", 10.0),
        rule.with("spectrum", "1/j").with("shells", 5.0), rule.with("pool", 1.0)}) {
    if (catalog.build(law.with("N", 10.0)).engine == Engine::reduced)
      points.push_back(law.with("engine", "reduced"));
    points.push_back(law.with("engine", "full"));
  }
  return points;
}

/// Of the method, in floating point. A random number counts as 30, and a unit's response as 40.
double operations_of(const Setup& setup) {
  const Process& process = setup.process();
  const auto n = static_cast<double>(process.size());
  const auto k = static_cast<double>(process.students());
  const auto m = static_cast<double>(process.teachers());
  if (setup.model.engine == Engine::reduced) {
    const double shells = std::max(static_cast<double>(process.inputs().shells().size()), 1.0);
    return shells * (30 * (k + m + 1) + 4 * k * m + 8 * k * k) + 40 * k;
  }
  const bool keeps_matrix = static_cast<double>(estimate(setup).state_size) > n * n / 2;
  return n * (32 + 2 * m + 4 * k) + 40 * k + (keeps_matrix ? 3 * k * k * k * n * n : 0);
}

Setup setup_for(const Catalog& catalog, const Point& point, double steps) {
  return {catalog, {.alpha = {steps / point.number("N")}}, {point}};
}

double seconds_for(const Setup& setup, std::size_t replicas) {
  const std::clock_t start = std::clock();
  simulate(setup, replicas);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// The difference between two lengths leaves out the start and the recording.
std::string cell_for(const Catalog& catalog, const Point& point, std::size_t replicas) {
  const auto cost = [&](double steps) {
    const Estimate each = estimate(setup_for(catalog, point, steps));
    return (each.input_seconds + each.own_seconds) * static_cast<double>(replicas);
  };
  double steps = 128;
  if (point.number("N") > 1e5 && point.text("engine") == "full") steps = 4;
  if (cost(steps) > 1.5 || estimate(setup_for(catalog, point, steps)).working_bytes > 1e9)
    return "-";
  while (cost(2 * steps) - cost(steps) < kSecondsToTime / (replicas == 1 ? 4 : 1)) steps *= 2;
  const Setup shorter = setup_for(catalog, point, steps);
  const double first = seconds_for(shorter, replicas);
  const double second = seconds_for(setup_for(catalog, point, 3 * steps), replicas);
  const double nanoseconds = 1e9 * (second - first) / (2 * steps * static_cast<double>(replicas));
  return fmt::format("{:.3g}/{:.3g}", nanoseconds, operations_of(shorter));
}

void survey(const std::string& wanted) {
  const Catalog catalog = standard_catalog();
  fmt::print(
      "Nanoseconds/operations of a step, at N = 10, 1000 and 1e6, each with 1 and 64 replicas\n");
  for (const Point& point : surveyed_points(catalog)) {
    std::string name;
    for (const auto& [key, value] : point.values()) name += key == "N" ? "" : to_text(value) + " ";
    if (name.find(wanted) == std::string::npos) continue;
    fmt::print("{:<44}", name);
    for (const double size : {10.0, 1e3, 1e6}) {
      for (const std::size_t replicas : {1, 64}) {
        try {
          fmt::print(" {:>17}", cell_for(catalog, point.with("N", size), replicas));
        } catch (const Refusal&) {
          fmt::print(" {:>17}", "-");
        }
      }
    }
    fmt::print("\n");
  }
}

}  // namespace
}  // namespace learnsweep

int main(int argc, char** argv) {
  learnsweep::survey(argc > 1 ? argv[1] : "");
}
