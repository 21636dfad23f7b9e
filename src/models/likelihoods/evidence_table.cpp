// ln Z, g1 and g2 as Chebyshev series on a fixed grid of cells in ln v and asinh(d/s). Here d is h
// for a classifier and h − y otherwise, and s² = v + width². A cell is halved until its series
// converges.
#include "models/likelihoods/evidence_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <optional>
#include <tuple>
#include <utility>

namespace learnsweep {
namespace {

constexpr std::size_t kTerms = 12;
constexpr double kSeriesTolerance = 1e-8;
/// A cell that is still rough after so many halvings is left to the quadrature.
constexpr int kMostHalvings = 5;
constexpr double kLogVariancesInCell = 1.5;

/// A place in a cell, from 0 to 1 along each axis: the distance, and then the variance.
using CellPlace = std::array<double, 2>;
using Entry = std::array<double, 3>;
using Series = std::array<Entry, kTerms>;
using EntryFunction = std::function<Entry(const CellPlace&)>;

double chebyshev_cosine(std::size_t term, std::size_t node) {
  return std::cos(std::numbers::pi * static_cast<double>(term * (2 * node + 1)) / (2 * kTerms));
}

/// From values at the Chebyshev nodes.
Series fit_series(const Series& values) {
  static const auto weights = [] {
    std::array<std::array<double, kTerms>, kTerms> table{};
    for (std::size_t k = 0; k < kTerms; ++k) {
      for (std::size_t i = 0; i < kTerms; ++i)
        table[k][i] = (k == 0 ? 1 : 2) * chebyshev_cosine(k, i) / kTerms;
    }
    return table;
  }();
  Series series{};
  for (std::size_t k = 0; k < kTerms; ++k) {
    for (std::size_t i = 0; i < kTerms; ++i) {
      for (std::size_t c = 0; c < 3; ++c) series[k][c] += weights[k][i] * values[i][c];
    }
  }
  return series;
}

/// Clenshaw's recurrence, for a place from 0 to 1.
Entry sum_series(const Series& series, double place) {
  const double x = 2 * place - 1;
  Entry last{};
  Entry before{};
  for (std::size_t k = kTerms - 1; k > 0; --k) {
    for (std::size_t c = 0; c < 3; ++c) {
      before[c] = std::exchange(last[c], 2 * x * last[c] + (series[k][c] - before[c]));
    }
  }
  for (std::size_t c = 0; c < 3; ++c) last[c] = x * last[c] - before[c] + series[0][c];
  return last;
}

class Cell {
 public:
  Cell(EntryFunction function, int halvings) : function_(std::move(function)), halvings_(halvings) {
    for (std::size_t j = 0; j < kTerms; ++j) {
      Series row{};
      for (std::size_t i = 0; i < kTerms; ++i)
        row[i] = function_({(1 + chebyshev_cosine(1, i)) / 2, (1 + chebyshev_cosine(1, j)) / 2});
      row = fit_series(row);
      for (std::size_t i = 0; i < kTerms; ++i) terms_[i][j] = row[i];
    }
    for (Series& series : terms_) series = fit_series(series);

    CellPlace tails{};
    for (std::size_t c = 0; c < 3; ++c) {
      const double size = std::max(1.0, std::abs(terms_[0][0][c]));
      for (const std::size_t high : {kTerms - 2, kTerms - 1}) {
        for (const std::size_t low : {0U, 1U}) {
          tails[0] += std::abs(terms_[high][low][c]) / size;
          tails[1] += std::abs(terms_[low][high][c]) / size;
        }
      }
    }
    converged_ = tails[0] + tails[1] < kSeriesTolerance;
    rough_axis_ = tails[1] > tails[0] ? 1 : 0;
    if (!std::isfinite(tails[0] + tails[1])) halvings_ = kMostHalvings;
  }

  /// Empty where no series converges.
  std::optional<Entry> at(CellPlace place) {
    Cell* cell = this;
    while (!cell->converged_) {
      if (cell->halvings_ == kMostHalvings) return std::nullopt;
      double& along = place.at(cell->rough_axis_);
      const int side = along < 0.5 ? 0 : 1;
      along = 2 * along - side;
      cell = &cell->half(side);
    }
    return cell->sum(place);
  }

 private:
  Cell& half(int side) {
    std::unique_ptr<Cell>& half = halves_.at(side);
    if (half) return *half;
    const auto part = [this, side](CellPlace place) {
      place.at(rough_axis_) = (place.at(rough_axis_) + side) / 2;
      return function_(place);
    };
    half = std::make_unique<Cell>(part, halvings_ + 1);
    return *half;
  }

  /// The nodes of one average share their variance, so the sum over it is kept.
  Entry sum(const CellPlace& place) {
    if (place[1] != row_place_) {
      row_place_ = place[1];
      for (std::size_t i = 0; i < kTerms; ++i) row_[i] = sum_series(terms_[i], row_place_);
    }
    return sum_series(row_, place[0]);
  }

  EntryFunction function_;
  int halvings_;
  bool converged_ = false;
  std::size_t rough_axis_ = 0;
  std::array<Series, kTerms> terms_{};
  std::array<std::unique_ptr<Cell>, 2> halves_;
  double row_place_ = -1;
  Series row_{};
};

class EvidenceTable final : public Likelihood {
 public:
  explicit EvidenceTable(std::shared_ptr<const Likelihood> exact)
      : exact_(std::move(exact)),
        classifies_(exact_->classifies()),
        width_(exact_->width()),
        usual_outcomes_(std::ranges::equal(
            exact_->outcomes(0, 0), exact_->Likelihood::outcomes(0, 0), {}, &Node::x, &Node::x)) {}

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
    const CellPlace place{std::asinh((classifies_ ? field : field - label) / scale),
                          std::log(variance) / kLogVariancesInCell};
    if (std::isfinite(place[0] + place[1])) {
      const CellPlace corner{std::floor(place[0]), std::floor(place[1])};
      Cell& cell = cell_at(classifies_ ? label : 0, corner);
      if (const auto entry = cell.at({place[0] - corner[0], place[1] - corner[1]}))
        return {(*entry)[0], (*entry)[1] / scale, (*entry)[2] / (scale * scale)};
    }
    return exact_->averaged(label, field, variance);
  }

 private:
  [[nodiscard]] double scale_at(double variance) const {
    return std::sqrt(variance + width_ * width_);
  }

  Cell& cell_at(double label, const CellPlace& corner) const {
    std::unique_ptr<Cell>& cell = cells_[{corner[0], corner[1], label}];
    if (cell) return *cell;
    const auto entry = [this, label, corner](const CellPlace& place) {
      const double variance = std::exp((corner[1] + place[1]) * kLogVariancesInCell);
      const double scale = scale_at(variance);
      const Evidence evidence =
          exact_->averaged(label, scale * std::sinh(corner[0] + place[0]), variance);
      return Entry{evidence.log, evidence.g1 * scale, evidence.g2 * scale * scale};
    };
    cell = std::make_unique<Cell>(entry, 0);
    return *cell;
  }

  std::shared_ptr<const Likelihood> exact_;
  bool classifies_;
  double width_;
  bool usual_outcomes_;
  mutable std::map<std::tuple<double, double, double>, std::unique_ptr<Cell>> cells_;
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

bool is_worth_tabulating(const Likelihood& likelihood) {
  return likelihood.slope_nanoseconds() >= 1000 &&
         (likelihood.classifies() || is_additive(likelihood));
}

std::shared_ptr<const Likelihood> tabulated(std::shared_ptr<const Likelihood> likelihood) {
  if (!likelihood || !is_worth_tabulating(*likelihood)) return likelihood;
  return std::make_shared<EvidenceTable>(std::move(likelihood));
}

}  // namespace learnsweep
