#pragma once

#include <span>
#include <utility>
#include <vector>

namespace learnsweep {

/// The polynomial that takes a vector of values at each of some places, in Newton's form.
class Interpolant {
 public:
  /// `places` outlives it.
  Interpolant(std::span<const double> places, std::vector<std::vector<double>> values)
      : places_(places), terms_(std::move(values)) {
    for (std::size_t order = 1; order < terms_.size(); ++order) {
      for (std::size_t k = terms_.size() - 1; k >= order; --k) {
        for (std::size_t i = 0; i < terms_[k].size(); ++i)
          terms_[k][i] = (terms_[k][i] - terms_[k - 1][i]) / (places[k] - places[k - order]);
      }
    }
  }

  [[nodiscard]] std::vector<double> at(double x) const {
    std::vector<double> sum = terms_.back();
    for (std::size_t k = terms_.size() - 1; k-- > 0;) {
      for (std::size_t i = 0; i < sum.size(); ++i)
        sum[i] = terms_[k][i] + (x - places_[k]) * sum[i];
    }
    return sum;
  }

  [[nodiscard]] const std::vector<double>& highest_coefficient() const { return terms_.back(); }

 private:
  std::span<const double> places_;
  std::vector<std::vector<double>> terms_;
};

}  // namespace learnsweep
