#include "store/symmetry.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <utility>

#include "formula/program.hpp"

namespace learnsweep {
namespace {

using Series = std::vector<double>;

constexpr double kSameWithin = 1e-11;
/// Of the other fields and of the time.
constexpr std::size_t kDraws = 128;

/// Values of one field, the same backwards but for the sign, and their normal weights.
struct FieldGrid {
  FieldGrid() {
    for (int i = -48; i < 48; ++i) {
      places.push_back((i + 0.5) * kSpacing);
      weights.push_back(0.3989422804014327 * kSpacing * std::exp(-std::pow(places.back(), 2) / 2));
    }
  }
  [[nodiscard]] double mean(const auto& of) const {
    double sum = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) sum += weights[i] * of(i);
    return sum / std::reduce(weights.begin(), weights.end());
  }

  static constexpr double kSpacing = 0.1237;
  Series places;
  Series weights;
};

/// Evaluates one formula on lines through the space of its variables.
class Lines {
 public:
  Lines(const formula::Graph& graph, formula::Id root, std::size_t variables)
      : program_(graph, root), sampler_(program_, variables) {}

  Series along(Series origin, std::size_t axis, const Series& places) {
    Series direction(origin.size());
    origin[axis] = 0;
    direction[axis] = 1;
    const std::span<const double> values = sampler_.along(origin, direction, places);
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      throw std::domain_error("a formula is not finite everywhere");
    return {values.begin(), values.end()};
  }
  double at(const Series& point) { return along(point, 0, {point[0]})[0]; }

 private:
  formula::Program program_;
  formula::Sampler sampler_;
};

/// Whether `other(i)` equals each of the values, to rounding.
bool agrees(const Series& values, const std::function<double(std::size_t)>& other) {
  Series sizes(values.size());
  std::ranges::transform(values, sizes.begin(), [](double value) { return std::abs(value); });
  const auto typical = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, typical);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i] - other(i)) > kSameWithin * (std::abs(values[i]) + *typical))
      return false;
  }
  return true;
}

bool is_polynomial(Series g, int degree) {
  const auto size = [](double value) { return std::abs(value); };
  const double floor = kSameWithin * size(std::ranges::max(g, {}, size));
  for (int order = 0; order <= degree; ++order) {
    std::adjacent_difference(g.begin(), g.end(), g.begin());
    g.erase(g.begin());
  }
  return size(std::ranges::max(g, {}, size)) <= floor;
}

/// The sign of the mean, or 0 unless it is clear.
int clear_sign(const Series& draws, double scale) {
  const auto count = static_cast<double>(draws.size());
  const double mean = std::reduce(draws.begin(), draws.end()) / count;
  double squares = 0;
  for (const double draw : draws) squares += (draw - mean) * (draw - mean);
  if (std::abs(mean) <= 4 * std::sqrt(squares) / count + kSameWithin * scale) return 0;
  return mean > 0 ? 1 : -1;
}

class Examiner {
 public:
  explicit Examiner(const UnitAndLabel& network)
      : network_(network),
        count_(network.lengths.size()),
        label_(network.graph, network.label, count_ + 1),
        g_(Lines(network.graph, network.unit, 1).along({0}, 0, grid().places)),
        changes_(network.graph[network.label].variables[count_]) {
    std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): files must be reproducible
    std::normal_distribution normal;
    for (std::size_t i = 0; i < kDraws; ++i) {
      Series& draw = draws_.emplace_back(count_);
      std::ranges::generate(draw, [&] { return normal(random); });
      draw.push_back(network.last_time * static_cast<double>(i) / (kDraws - 1));
    }
  }

  Symmetry examine() {
    Symmetry found;
    for (std::size_t teacher = 0; teacher < count_; ++teacher) add_signs(teacher, found);
    const auto has_parity = [&](double sign) {
      return agrees(g_, [&](std::size_t i) { return sign * g_[g_.size() - 1 - i]; });
    };
    found.parity = has_parity(1) ? 1 : -static_cast<int>(has_parity(-1));
    const auto shift = [](Series& b) { std::rotate(b.begin(), b.begin() + 1, b.end() - 1); };
    found.alike = count_ == 1 ||
                  (network_.lengths == Series(count_, network_.lengths[0]) && keeps_label(shift));
    if (changes_) {
      found.obstacle = "its target changes with time";
    } else if (count_ > 1 && !is_polynomial(g_, 1) && (is_polynomial(g_, 2) || teachers_rotate())) {
      found.obstacle = "rotating its units changes no output, so they need not specialise";
    } else if (found.odd == std::vector<int>(count_) && found.even == found.odd) {
      found.obstacle = "no unit explains any of the label by following one teacher";
    }
    return found;
  }

 private:
  static const FieldGrid& grid() {
    static const FieldGrid shared;
    return shared;
  }

  void add_signs(std::size_t teacher, Symmetry& found) {
    const std::size_t last = g_.size() - 1;
    const double g_mean = grid().mean([&](std::size_t i) { return g_[i]; });
    const double g_size = grid().mean([&](std::size_t i) { return std::abs(g_[i]); });
    // The other terms of a sum only add a constant.
    const std::size_t draws = network_.additive || (count_ == 1 && !changes_) ? 1 : kDraws;
    bool mirrored = network_.orthogonal;
    Series odd;
    Series even;
    double scale = 0;
    for (const Series& draw : std::span(draws_).first(draws)) {
      const Series y = label_.along(draw, teacher, grid().places);
      mirrored = mirrored && agrees(y, [&](std::size_t i) { return y[last - i]; });
      odd.push_back(grid().mean([&](std::size_t i) { return y[i] * (g_[i] - g_[last - i]); }));
      even.push_back(
          grid().mean([&](std::size_t i) { return y[i] * (g_[i] + g_[last - i] - 2 * g_mean); }));
      scale += g_size * grid().mean([&](std::size_t i) { return std::abs(y[i]); }) /
               static_cast<double>(draws);
    }
    found.mirrored.push_back(mirrored);
    found.odd.push_back(clear_sign(odd, scale));
    found.even.push_back(clear_sign(even, scale));
  }

  /// Whether a change of the fields leaves the label the same, for small and large fields.
  bool keeps_label(const std::function<void(Series&)>& change) {
    const auto scaled = [&](std::size_t i) {
      Series b = draws_[i];
      for (std::size_t m = 0; m < count_; ++m) b[m] *= std::array{0.3, 1.0, 3.0}[i % 3];
      return b;
    };
    while (labels_.size() < kDraws) labels_.push_back(label_.at(scaled(labels_.size())));
    return agrees(labels_, [&](std::size_t i) {
      Series b = scaled(i);
      change(b);
      return label_.at(b);
    });
  }

  bool teachers_rotate() {
    for (std::size_t m = 0; m + 1 < count_; ++m) {
      const auto turn = [m](Series& b) {
        b[m + 1] = 0.8 * std::exchange(b[m], 0.6 * b[m] - 0.8 * b[m + 1]) + 0.6 * b[m + 1];
      };
      if (keeps_label(turn)) return true;
    }
    return false;
  }

  const UnitAndLabel& network_;
  std::size_t count_;
  Lines label_;
  Series g_;
  bool changes_;
  std::vector<Series> draws_;
  Series labels_;
};

}  // namespace

Symmetry symmetry_of(const UnitAndLabel& network) {
  return Examiner(network).examine();
}

}  // namespace learnsweep
