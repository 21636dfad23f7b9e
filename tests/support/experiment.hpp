#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/engines/simulate.hpp"
#include "learnsweep/theory/predict.hpp"

namespace learnsweep::test {

inline const Catalog& catalog() {
  static const Catalog standard = standard_catalog();
  return standard;
}

/// `base`, with the keys of `changes` added or replaced.
inline Point changed(Point base, const Point& changes) {
  for (const auto& [key, value] : changes.values()) base.set(key, value);
  return base;
}

inline Setup setup_of(const Point& point, std::vector<double> alpha,
                      std::vector<std::string> record = {}, std::uint64_t seed = 1) {
  return {catalog(), {seed, std::move(alpha), std::move(record)}, {point}};
}

inline std::size_t column_of(const std::vector<Quantity>& quantities, std::string_view name) {
  const auto found = std::ranges::find(quantities, name, &Quantity::name);
  if (found == quantities.end()) throw std::out_of_range("no quantity " + std::string(name));
  return static_cast<std::size_t>(found - quantities.begin());
}

/// A quantity's values at one recording time.
inline std::vector<double> values_of(const std::vector<Quantity>& quantities,
                                     const Columns& columns, std::string_view name,
                                     std::size_t time) {
  const std::size_t column = column_of(quantities, name);
  const Quantity& quantity = quantities[column];
  const std::size_t row = quantity.scope == QuantitySpec::Scope::trajectory ? 0 : time;
  const auto values = std::span(columns[column]).subspan(row * quantity.size(), quantity.size());
  return {values.begin(), values.end()};
}

/// One point, simulated and predicted.
class Experiment {
 public:
  Experiment(const Point& point, std::vector<double> alpha, std::size_t replicas,
             std::vector<std::string> record = {}, std::uint64_t seed = 1)
      : Experiment(setup_of(point, std::move(alpha), std::move(record), seed), replicas) {}
  Experiment(Setup given, std::size_t replicas)
      : setup(std::move(given)), trajectories(simulate(setup, replicas)) {}

  /// One element of an observable at one recording time, for each replica.
  [[nodiscard]] std::vector<double> sample(std::string_view name, std::size_t time,
                                           std::size_t element = 0) const {
    const std::size_t column = column_of(setup.observables, name);
    std::vector<double> values;
    values.reserve(trajectories.size());
    for (const Trajectory& trajectory : trajectories) {
      values.push_back(
          trajectory.values[column].at(time * setup.observables[column].size() + element));
    }
    return values;
  }

  /// The column "theory_" + `name`.
  [[nodiscard]] double theory(std::string_view name, std::size_t time,
                              std::size_t element = 0) const {
    if (predictions_.empty()) predictions_ = predict(setup);
    const std::size_t column = column_of(setup.predictions, "theory_" + std::string(name));
    return predictions_[column].at(time * setup.predictions[column].size() + element);
  }

  [[nodiscard]] std::size_t count(Status status) const {
    return static_cast<std::size_t>(std::ranges::count(trajectories, status, &Trajectory::status));
  }

  Setup setup;
  std::vector<Trajectory> trajectories;

 private:
  mutable Columns predictions_;
};

inline bool same_bits(const Columns& first, const Columns& second) {
  const auto bits = [](double x) { return std::bit_cast<std::uint64_t>(x); };
  return std::ranges::equal(first, second, [&](const auto& a, const auto& b) {
    return std::ranges::equal(a, b, {}, bits, bits);
  });
}

/// Computes the assignments, pausing at every chance to do so. Returns the number of pauses.
inline int simulate_with_pauses(std::span<const Assignment> assignments) {
  struct Restless final : Monitor {
    bool should_pause(bool measuring) override { return !measuring && ++asked % 3 == 0; }
    int asked = 0;
  } monitor;
  int pauses = 0;
  while (!simulate(assignments, monitor)) ++pauses;
  return pauses;
}

}  // namespace learnsweep::test
