// ln Z, g1 and g2 on a grid in asinh(d/s) and ln v. Here d is h for a classifier and h − y
// otherwise, and s² = v + width².
#include "models/averages/evidence_table.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "numerics/chebyshev_table.hpp"

namespace learnsweep {
namespace {

/// So many intervals lie on either side of 0.
constexpr std::size_t kDistanceReach = 64;
constexpr std::size_t kVarianceReach = 256;
constexpr double kLogVariancesInCell = 1.5;

GridPlace even_place(double x, std::size_t reach) {
  const double corner = std::floor(x);
  return {static_cast<std::size_t>(corner + static_cast<double>(reach)), 2 * (x - corner) - 1};
}

double even_number(const GridPlace& place, std::size_t reach) {
  return static_cast<double>(place.interval) - static_cast<double>(reach) + (place.within + 1) / 2;
}

class EvidenceTable final : public Likelihood {
 public:
  explicit EvidenceTable(std::shared_ptr<const Likelihood> exact)
      : exact_(std::move(exact)),
        classifies_(exact_->classifies()),
        width_(exact_->width()),
        usual_outcomes_(std::ranges::equal(
            exact_->outcomes(0, 0), exact_->Likelihood::outcomes(0, 0), {}, &Node::x, &Node::x)),
        table_([this](GridPlace x, GridPlace y) { return exact_at(x, y); },
               {.tolerance = 1e-8, .most_halvings = 5}) {}

  [[nodiscard]] double log_density(double label, double field) const override {
    return exact_->log_density(label, field);
  }
  [[nodiscard]] bool classifies() const override { return classifies_; }
  [[nodiscard]] double width() const override { return width_; }
  [[nodiscard]] Evidence at(double label, double field) const override {
    return exact_->at(label, field);
  }
  [[nodiscard]] std::vector<Node> outcomes(double field, double variance) const override {
    return usual_outcomes_ ? Likelihood::outcomes(field, variance)
                           : exact_->outcomes(field, variance);
  }
  [[nodiscard]] double slope_nanoseconds() const override { return 100; }

  [[nodiscard]] Evidence averaged(double label, double field, double variance) const override {
    const double scale = scale_at(variance);
    const double x = std::asinh((classifies_ ? field : field - label) / scale);
    const double y = std::log(variance) / kLogVariancesInCell;
    if (std::abs(x) < kDistanceReach && std::abs(y) < kVarianceReach &&
        (!classifies_ || std::abs(label) == 1)) {
      GridPlace distance = even_place(x, kDistanceReach);
      distance.interval = 2 * distance.interval + (classifies_ && label < 0 ? 1 : 0);
      const auto [values, has_converged] = table_.at(distance, even_place(y, kVarianceReach));
      if (has_converged) return {values[0], values[1] / scale, values[2] / (scale * scale)};
    }
    return exact_->averaged(label, field, variance);
  }

 private:
  /// The intervals of the distance come in pairs, for the labels 1 and −1.
  using Table = ChebyshevTable<3, 4 * kDistanceReach, 12, 2 * kVarianceReach, 12>;

  [[nodiscard]] double scale_at(double variance) const {
    return std::sqrt(variance + width_ * width_);
  }

  [[nodiscard]] Table::Values exact_at(GridPlace x, GridPlace y) const {
    const double label = !classifies_ ? 0 : x.interval % 2 == 0 ? 1 : -1;
    const double variance = std::exp(even_number(y, kVarianceReach) * kLogVariancesInCell);
    const double scale = scale_at(variance);
    const double field = scale * std::sinh(even_number({x.interval / 2, x.within}, kDistanceReach));
    const Evidence evidence = exact_->averaged(label, field, variance);
    return {evidence.log, evidence.g1 * scale, evidence.g2 * scale * scale};
  }

  std::shared_ptr<const Likelihood> exact_;
  bool classifies_;
  double width_;
  bool usual_outcomes_;
  Table table_;
};

}  // namespace

bool is_additive(const Likelihood& likelihood) {
  if (likelihood.classifies()) return false;
  // With a power of two as the unit, y − h does not round.
  const double unit = std::exp2(std::round(std::log2(std::max(likelihood.width(), 1e-9))));
  for (const double miss : {-2.25 * unit, 0.375 * unit, 5 * unit}) {
    const double centred = likelihood.log_density(miss, 0);
    for (const double field : {-miss, -64.0, -3.5, -0.75, 0.125, 1.25, 6.0, 64.0}) {
      const double shifted = likelihood.log_density(field + miss, field);
      if (shifted != centred && !(std::abs(shifted - centred) < 1e-10 * (1 + std::abs(centred))))
        return false;
    }
  }
  return true;
}

std::shared_ptr<const Likelihood> tabulated(std::shared_ptr<const Likelihood> likelihood) {
  if (!likelihood || likelihood->slope_nanoseconds() < 1000) return likelihood;
  if (!likelihood->classifies() && !is_additive(*likelihood)) return likelihood;
  return std::make_shared<EvidenceTable>(std::move(likelihood));
}

}  // namespace learnsweep
