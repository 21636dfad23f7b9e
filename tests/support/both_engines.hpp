#pragma once

#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {

/// Compares the distribution of every observable at alpha = 3.
inline void expect_same_on_both_engines(const Point& point) {
  const Experiment full(point.with("engine", "full"), {3}, 6000);
  const Experiment reduced(point.with("engine", "reduced"), {3}, 6000);
  for (const Quantity& observable : full.setup.observables) {
    for (std::size_t i = 0; i < observable.size(); ++i) {
      EXPECT_TRUE(same_distribution(full.sample(observable.name, 0, i),
                                    reduced.sample(observable.name, 0, i)))
          << point.describe() << ": " << observable.name << " " << i;
    }
  }
}

}  // namespace learnsweep::test
