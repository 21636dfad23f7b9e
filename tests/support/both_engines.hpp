#pragma once

#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {

/// Compares the distribution of every observable at alpha = 3.
inline void expect_same_on_both_engines(const Point& point,
                                        const std::vector<std::string>& omit = {}) {
  const auto on = [&](const char* engine) {
    return Experiment({catalog(), {.alpha = {3}, .omit = omit}, {point.with("engine", engine)}},
                      6000);
  };
  const Experiment full = on("full");
  const Experiment reduced = on("reduced");
  for (const Quantity& observable : full.setup.observables) {
    for (std::size_t i = 0; i < observable.size(); ++i) {
      EXPECT_TRUE(same_distribution(full.sample(observable.name, 0, i),
                                    reduced.sample(observable.name, 0, i)))
          << point.describe() << ": " << observable.name << " " << i;
    }
  }
}

}  // namespace learnsweep::test
