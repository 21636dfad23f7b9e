#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace learnsweep {

/// What some examples' forgetting does to a belief: w ← mean·w and C ← covariance·C + prior·I.
struct Fading {
  double mean = 1;
  double covariance = 1;
  double prior = 0;
};

/// After each example a belief relaxes to N(0, prior·I), as befits a teacher that drifts.
class Forgetting {
 public:
  static constexpr std::size_t kMostExamples = 96;

  /// None.
  Forgetting() = default;
  /// `prior_variance` is that of all N weights together.
  Forgetting(double drift, double prior_variance, std::size_t size) {
    const auto n = static_cast<double>(size);
    for (std::size_t count = 0; drift > 0 && count <= kMostExamples; ++count) {
      const double exponent = -drift * static_cast<double>(count) / n;
      fadings_.push_back({std::exp(exponent), std::exp(2 * exponent),
                          -std::expm1(2 * exponent) * prior_variance / n});
    }
  }

  explicit operator bool() const { return !fadings_.empty(); }
  [[nodiscard]] Fading after(std::size_t examples) const {
    return fadings_.empty() ? Fading() : fadings_[examples];
  }

 private:
  std::vector<Fading> fadings_;
};

}  // namespace learnsweep
