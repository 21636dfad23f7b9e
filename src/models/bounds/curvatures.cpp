#include "models/bounds/curvatures.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "learnsweep/numerics/special.hpp"
#include "models/averages/evidence_table.hpp"
#include "models/averages/evidence_time.hpp"
#include "numerics/adaptive.hpp"

namespace learnsweep {
namespace {

/// For the difference from Gauss's rule. Kronrod's own error is some thousand times smaller.
constexpr double kCurvatureTolerance = 1e-6;
constexpr int kMostCurvatureHalvings = 40;
/// For the two identities that the sums must obey.
constexpr double kLargestImbalance = 1e-5;

struct ExampleSums {
  double mass = 0;
  double information = 0;
  double curvature = 0;
  double absolute = 0;  ///< of the curvature
  double judged = 0;    ///< a positive mixture of what must be accurate
  std::vector<Curvatures::Value> values;

  void add(const ExampleSums& other, double weight) {
    mass += weight * other.mass;
    information += weight * other.information;
    curvature += weight * other.curvature;
    absolute += weight * other.absolute;
    judged += weight * other.judged;
    for (const auto& [own, a, kept] : other.values) values.push_back({weight * own, a, kept});
  }
};

/// Adds what belongs to one place, with a weight.
using AddExamples = std::function<void(double x, double weight, ExampleSums& sums)>;

ExampleSums integrate_examples(std::vector<double> edges, const AddExamples& add) {
  struct Panel {
    double from;
    double to;
    ExampleSums sums;
    double error = 0;
  };
  const auto panel_over = [&](double from, double to) {
    const auto& rule = KronrodRule<15>::get();
    const double half = (to - from) / 2;
    Panel panel{from, to, {}};
    double by_gauss = 0;
    for (std::size_t i = 0; i < rule.x.size(); ++i) {
      const double before = panel.sums.judged;
      add(from + half * (1 + rule.x[i]), half * rule.weight[i], panel.sums);
      by_gauss += (panel.sums.judged - before) * rule.gauss_weight[i] / rule.weight[i];
    }
    panel.error = std::abs(panel.sums.judged - by_gauss);
    return panel;
  };
  std::ranges::sort(edges);
  std::vector<Panel> panels;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i] > edges[i - 1]) panels.push_back(panel_over(edges[i - 1], edges[i]));
  }
  refine_panels(panels, kMostCurvatureHalvings, panel_over, [&](const Panel& worst) {
    double scale = 0;
    for (const Panel& panel : panels) scale += panel.sums.judged;
    return !(worst.error > kCurvatureTolerance * scale);
  });
  ExampleSums total;
  for (const Panel& panel : panels) total.add(panel.sums, 1);
  return total;
}

/// Adds edges that close in on a narrow feature from a distance of `reach`.
void close_in(std::vector<double>& edges, const Feature& feature, double reach) {
  edges.push_back(feature.at);
  for (double distance = 2 * feature.width; distance < reach; distance *= 4)
    edges.insert(edges.end(), {feature.at - distance, feature.at + distance});
}

/// The sums at one v. Nothing in them is narrower in h than √v.
class CalibratedExamples {
 public:
  CalibratedExamples(const LabelLaw& law, double v, const Interruption& interruption)
      : law_(law),
        likelihood_(*law.likelihood),
        v_(v),
        blur_(std::sqrt(v)),
        is_additive_(is_additive(likelihood_)),
        bends_(likelihood_.bends()),
        interruption_(interruption) {}

  [[nodiscard]] ExampleSums over_fields(double deviation) const {
    ExampleSums sums;
    if (is_additive_) {
      add_labels(0, 1, sums);
    } else if (deviation < 0.3 * blur_) {
      for (const Node& node : hermite_nodes(deviation < 0.02 * blur_ ? 3 : 8))
        add_labels(deviation * node.x, node.weight, sums);
    } else {
      sums = integrate_examples(field_edges(deviation), [&](double z, double weight, auto& part) {
        add_labels(deviation * z, weight * normal_density(z), part);
      });
    }
    return sums;
  }

 private:
  /// In units of the field's deviation.
  [[nodiscard]] std::vector<double> field_edges(double deviation) const {
    std::vector<double> edges{-kNormalReach, -3, 0, 3, kNormalReach};
    if (!likelihood_.classifies()) return edges;
    for (const double place : features())
      close_in(edges, {place / deviation, blur_ / deviation}, 2);
    std::erase_if(edges, [](double z) { return std::abs(z) > kNormalReach; });
    return edges;
  }

  [[nodiscard]] std::vector<double> features() const {
    std::vector<double> places = bends_;
    // A step that names its places has no others.
    if (places.empty() || likelihood_.width() > 0) places.push_back(0);
    return places;
  }

  void add_labels(double field, double weight, ExampleSums& sums) const {
    if (likelihood_.classifies()) {
      for (const double label : {-1.0, 1.0}) add_example(label, field, weight, sums);
      return;
    }
    interruption_();
    const auto add = [&](double label, double share, ExampleSums& part) {
      add_example(label, field, share, part);
    };
    sums.add(integrate_examples(label_edges(field), add), weight);
  }

  [[nodiscard]] std::vector<double> label_edges(double field) const {
    const auto centre = [&](double b) { return law_.centre ? law_.centre(b) : b; };
    const double middle = centre(field);
    // A teacher's function often turns or levels off at 0.
    const auto [low, high] =
        std::minmax({middle, centre(field - 6 * blur_), centre(field + 6 * blur_),
                     centre(std::clamp(0.0, field - 6 * blur_, field + 6 * blur_))});
    const double spread = std::hypot(law_.noise, (high - low) / 12);
    std::vector<double> edges{middle};
    for (const double side : {-1.0, 1.0}) {
      for (double distance = 2.5 * spread; distance < 1e12 * spread; distance *= 3) {
        const double label = middle + side * distance;
        edges.push_back(label);
        const bool is_beyond = distance > 7 * spread && (label < low || label > high);
        if (is_beyond && !(std::exp(evidence(label, field).log) * distance > 1e-9)) break;
      }
    }
    if (is_additive_) {
      for (const double place : features()) close_in(edges, {field + place, blur_}, spread);
    } else if (law_.centre && law_.noise < spread / 2) {
      for (const double extreme : {low, high}) close_in(edges, {extreme, law_.noise}, 2 * spread);
    }
    return edges;
  }

  [[nodiscard]] Evidence evidence(double label, double field) const {
    Evidence found = likelihood_.averaged(label, field, v_);
    if (law_.excess) found.log -= law_.excess(label, field);
    return found;
  }

  void add_example(double label, double field, double weight, ExampleSums& sums) const {
    const auto [log, g1, g2] = evidence(label, field);
    weight *= std::exp(log);
    // Such a label need not have slopes.
    if (weight < 1e-100) return;
    sums.mass += weight;
    sums.information += weight * g1 * g1;
    sums.curvature -= weight * g2;
    sums.absolute += weight * std::abs(g2);
    sums.judged += weight * (g1 * g1 + v_ * g2 * g2);
    // The probability of real labels must come out too.
    if (!likelihood_.classifies()) sums.judged += weight / (v_ + law_.noise * law_.noise);
    sums.values.push_back({weight, -g2, std::max(1 + v_ * g2, 0.0)});
  }

  const LabelLaw& law_;
  const Likelihood& likelihood_;
  double v_;
  double blur_;
  bool is_additive_;
  std::vector<double> bends_;
  const Interruption& interruption_;
};

}  // namespace

std::optional<Curvatures> Curvatures::at(const LabelLaw& law, double q, double v,
                                         const Interruption& interruption) {
  interruption();
  if (law.likelihood->is_gaussian()) {
    // With little noise, 1 − v a would lose its digits.
    const double noise = std::pow(law.likelihood->width(), 2);
    return Curvatures{1 / (v + noise), {{1, 1 / (v + noise), noise / (v + noise)}}};
  }
  ExampleSums sums = CalibratedExamples(law, v, interruption).over_fields(std::sqrt(q));
  if (!(std::abs(sums.mass - 1) < kLargestImbalance &&
        std::abs(sums.curvature - sums.information) < kLargestImbalance * sums.absolute + 1e-12))
    return std::nullopt;
  // At any later time, an example takes at most this share from the variance along its input.
  std::erase_if(sums.values, [&](const Value& value) {
    const double share = std::min(std::abs(v * value.a) / std::min(value.kept, 1.0), 1.0);
    return value.weight * share * share <= 1e-13 * v * sums.information;
  });
  return Curvatures{sums.information, std::move(sums.values)};
}

double Curvatures::seconds(const LabelLaw& law) {
  const Likelihood& likelihood = *law.likelihood;
  if (likelihood.is_gaussian()) return 1e-6;
  const double examples = likelihood.classifies() || is_additive(likelihood) ? 300 : 1e4;
  return examples * (evidence_seconds(likelihood, true) + 1e-7);
}

}  // namespace learnsweep
