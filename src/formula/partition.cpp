#include "formula/partition.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "learnsweep/numerics/quadrature.hpp"
#include "learnsweep/numerics/special.hpp"

namespace learnsweep::formula {
namespace {

/// Features closer than this part of the whole stretch count as one.
constexpr double kResolution = 1e-10;
constexpr int kMostStretches = 20'000;
constexpr int kMostPanels = 2000;
constexpr std::size_t kLandmarksInGroup = 16;
constexpr double kEnclosureNanoseconds = 15;
/// Cuts here do not fall on round numbers, where crossings tend to be.
constexpr double kUnevenHalf = 0.48713;

constexpr std::size_t kSamples = 16;
using Samples = std::array<double, kSamples>;

/// Row k holds Chebyshev's polynomial T_k at its extrema.
const std::array<Samples, kSamples>& chebyshev_table() {
  static const auto table = [] {
    std::array<Samples, kSamples> rows{};
    for (std::size_t n = 0; n < kSamples * kSamples; ++n) {
      const std::size_t turns = (n / kSamples) * (n % kSamples);
      rows[n / kSamples][n % kSamples] =
          std::cos(std::numbers::pi * static_cast<double>(turns) / (kSamples - 1));
    }
    return rows;
  }();
  return table;
}

}  // namespace

/// Halves the panels between crossings until a polynomial describes the formula on each. The
/// samples include the ends, which is where anything narrow must be.
class Partitioner::Refinement {
 public:
  Refinement(Partitioner& owner, const Line& line, double margin, double tolerance, bool is_normal)
      : owner_(owner), line_(line), margin_(margin), tolerance_(tolerance), is_normal_(is_normal) {}

  void refine(std::span<const double> ends, Partition& partition) {
    std::vector<Panel> open;
    for (std::size_t i = 1; i < ends.size(); ++i) open.push_back(panel(ends[i - 1], ends[i]));
    const double typical = typical_size(open);
    std::array<double, 2> totals{};
    std::array<double, 2> errors{};
    for (int panels = 0; !open.empty(); ++panels) {
      const Panel next = open.back();
      open.pop_back();
      // NaN passes, and shows in the integral itself.
      const bool rough = next.tail > tolerance_ * next.largest &&
                         next.weight * next.tail > 1e-2 * tolerance_ * typical;
      if (rough && next.to - next.from > 8 * margin_ && panels < kMostPanels) {
        const double middle = (next.from + next.to) / 2;
        partition.edges.insert(partition.edges.end(), {next.from, middle, next.to});
        open.insert(open.end(), {panel(next.from, middle), panel(middle, next.to)});
        continue;
      }
      partition.exhausted |= rough && panels >= kMostPanels;
      for (std::size_t n = 0; n < 2; ++n) {
        const double power = n == 0 ? 2 : 4;
        totals[n] += next.weight * std::pow(next.middling, power);
        if (rough) errors[n] += next.weight * next.tail * std::pow(next.largest, power - 1);
      }
    }
    if (errors[0] > 0) partition.error = errors[0] / totals[0];
    if (errors[1] > 0) partition.fourth_power_error = errors[1] / totals[1];
  }

 private:
  struct Panel {
    double from;
    double to;
    double weight;
    double largest = 0;   ///< of |F|
    double middling = 0;  ///< the mean of |F| away from the ends
    double tail = 0;      ///< the last Chebyshev coefficients
  };

  Panel panel(double from, double to) {
    const auto& table = chebyshev_table();
    Samples places{};
    const double half = std::max((to - from) / 2 - margin_, 0.0);
    for (std::size_t i = 0; i < kSamples; ++i) places[i] = (from + to) / 2 + half * table[1][i];
    const std::span<const double> values = owner_.values(line_, places);
    Panel result{from, to,
                 (to - from) * (is_normal_ ? normal_density(std::clamp(0.0, from, to))
                                           : kResolution / margin_)};
    for (const double value : values) result.largest = std::max(result.largest, std::abs(value));
    for (const double value : values.subspan(4, 8)) result.middling += std::abs(value) / 8;
    for (std::size_t k = 12; k < kSamples; ++k) {
      double sum = -(values.front() + values.back() * table[k].back()) / 2;
      for (std::size_t i = 0; i < kSamples; ++i) sum += values[i] * table[k][i];
      result.tail += std::abs(sum) / 8;
    }
    return result;
  }

  /// A mean of logarithms, since the formula may be huge where the labels make that improbable.
  static double typical_size(std::span<const Panel> panels) {
    double sum = 0;
    double weight = 0;
    double largest = 0;
    for (const Panel& part : panels) {
      if (!(part.middling > 0) || std::isinf(part.middling)) continue;
      sum += part.weight * std::log(part.middling);
      weight += part.weight;
      largest = std::max(largest, part.weight * part.middling);
    }
    return weight > 0 ? std::max(std::exp(sum / weight), 1e-6 * largest) : 0;
  }

  Partitioner& owner_;
  const Line& line_;
  double margin_;
  double tolerance_;
  bool is_normal_;
};

Partitioner::Partitioner(Graph graph, Id root, std::size_t variables, const Variables& moving,
                         WorkBudget* budget)
    : graph_(std::move(graph)),
      program_(graph_, root),
      sampler_(program_, variables),
      is_simple_(graph_.degree(root, moving, true) <= 3),
      budget_(budget) {
  for (const Id id : graph_.needed(root)) {
    if ((graph_[id].variables & moving).none()) continue;
    const std::optional<Landmark> landmark = landmark_of(id);
    if (!landmark || (graph_[landmark->argument].variables & moving).none()) continue;
    if (groups_.empty() || groups_.back().landmarks.size() == kLandmarksInGroup)
      groups_.emplace_back();
    groups_.back().landmarks.push_back(*landmark);
  }
  for (Group& group : groups_) {
    std::vector<Id> arguments;
    for (const Landmark& landmark : group.landmarks) arguments.push_back(landmark.argument);
    group.order = graph_.needed(arguments);
  }
  enclosures_.resize(graph_.size());
}

std::optional<Partitioner::Landmark> Partitioner::landmark_of(Id id) {
  const Op op = graph_[id].op;
  const Id a = graph_[id].in[0];
  const Id b = graph_[id].in[1];
  if (op >= Op::less && op <= Op::max) return Landmark{graph_.subtract(a, b), true, false};
  if (op >= Op::floor && op <= Op::round)
    return Landmark{op == Op::round ? graph_.add(a, graph_.constant(0.5)) : a, true, true};
  if (op == Op::divide) return Landmark{b, true, false};
  // The two parts of this cancel, which intervals cannot see, and have landmarks of their own.
  if (op == Op::exp && graph_[a].op == Op::subtract &&
      graph_[graph_[a].in[1]].op == Op::log_normal_cdf)
    return std::nullopt;
  if (op == Op::exp || op >= Op::tanh) return Landmark{a, false, false, true};
  if (is_product(op) && a == b) return Landmark{a, false, false};
  if (op == Op::power || (op >= Op::abs && op <= Op::log10)) return Landmark{a, true, false};
  return std::nullopt;
}

void Partitioner::enclose_all(const Group& group, const Line& line, double from, double to) {
  spend(kEnclosureNanoseconds * static_cast<double>(group.order.size()));
  for (const Id id : group.order) {
    const auto& [op, in, value, depends] = graph_[id];
    if (op == Op::constant) {
      enclosures_[id] = Enclosure::line(value, value);
    } else if (op == Op::variable) {
      const auto n = static_cast<std::size_t>(value);
      enclosures_[id] = Enclosure::line(line.origin[n] + line.direction[n] * from,
                                        line.origin[n] + line.direction[n] * to);
    } else {
      enclosures_[id] =
          enclose(op, enclosures_[in[0]], enclosures_[in[1]], enclosures_[in[2]], in[0] == in[1]);
    }
  }
}

double Partitioner::root(const Group& group, const Line& line, Id argument, double level,
                         double from, double to) {
  const Enclosure ends = enclosures_[argument];
  if (ends.linear) return std::lerp(from, to, (level - ends.first) / (ends.last - ends.first));
  for (int halving = 0; halving < 56; ++halving) {
    const double middle = (from + to) / 2;
    enclose_all(group, line, middle, middle);
    ((enclosures_[argument].first < level) == (ends.first < level) ? from : to) = middle;
  }
  return to;
}

double Partitioner::level_of(const Landmark& landmark) const {
  return landmark.at_integers ? std::floor(enclosures_[landmark.argument].low) + 1 : 0;
}

bool Partitioner::may_cross(const Landmark& landmark) const {
  const Enclosure& bounds = enclosures_[landmark.argument];
  const double level = level_of(landmark);
  return std::isinf(level) || (bounds.low < level && level < bounds.high);
}

bool Partitioner::search(const Group& group, const Line& line, double from, double to,
                         int& stretches, std::vector<Find>& found) {
  const double margin = kResolution * (to - from);
  std::vector<std::pair<double, double>> open{{from, to}};
  for (; !open.empty(); --stretches) {
    if (stretches == 0) return false;
    const auto [start, end] = open.back();
    open.pop_back();
    if (!(end - start > margin)) continue;
    enclose_all(group, line, start, end);
    // The innermost comes first: what lies outside it may only seem to cross, by jumping there.
    const auto landmark = std::ranges::find_if(
        group.landmarks, [this](const Landmark& one) { return may_cross(one); });
    if (landmark == group.landmarks.end()) continue;
    const Enclosure& bounds = enclosures_[landmark->argument];
    const double level = level_of(*landmark);
    if (!((bounds.first - level) * (bounds.last - level) < 0)) {
      const double middle = std::lerp(start, end, kUnevenHalf);
      open.insert(open.end(), {{middle, end}, {start, middle}});
      continue;
    }
    const double at = root(group, line, landmark->argument, level, start, end);
    enclose_all(group, line, at - margin, at + margin);
    const auto is_sharp_here = [&](const Landmark& other) {
      return other.sharp && may_cross(other);
    };
    found.push_back(
        {{at, landmark->sharp || std::ranges::any_of(group.landmarks, is_sharp_here)}, &group});
    open.insert(open.end(), {{at + margin, end}, {start, at - margin}});
  }
  return true;
}

std::vector<Partitioner::Find> Partitioner::find_all(const Line& line, double from, double to,
                                                     bool& exhausted) {
  std::vector<Find> found;
  int stretches = kMostStretches;
  for (const Group& group : groups_) exhausted |= !search(group, line, from, to, stretches, found);
  if (groups_.size() > 1) std::ranges::sort(found, {}, &Find::at);
  return found;
}

std::vector<Partitioner::Crossing> Partitioner::crossings(const Line& line, double from, double to,
                                                          bool& exhausted) {
  std::vector<Crossing> distinct;
  for (const Find& find : find_all(line, from, to, exhausted)) {
    // Several groups may have found the same one.
    if (distinct.empty() || std::abs(find.at - distinct.back().at) > kResolution * (to - from) / 2)
      distinct.push_back({find.at, false});
    distinct.back().sharp |= find.sharp;
  }
  return distinct;
}

bool Partitioner::is_gentle(const Group& group, const Line& line, double from, double to) {
  enclose_all(group, line, from, to);
  return std::ranges::all_of(group.landmarks, [this](const Landmark& landmark) {
    const Enclosure& bounds = enclosures_[landmark.argument];
    return !may_cross(landmark) || (landmark.has_unit_scale && bounds.high - bounds.low < 1);
  });
}

Partition Partitioner::cut(const Line& line, double from, double to, double tolerance,
                           bool is_normal) {
  const double margin = kResolution * (to - from);
  Partition partition;
  for (const Find& find : find_all(line, from, to, partition.exhausted)) {
    // Smooth steps that overlap share an edge, from which the refinement sees them all. Otherwise a
    // long formula would have as many panels as terms.
    const bool shares =
        groups_.size() > 1 && !partition.edges.empty() &&
        (find.at - partition.edges.back() < margin / 2 ||
         (!find.sharp && is_gentle(*find.group, line, partition.edges.back(), find.at + margin)));
    if (!shares) partition.edges.push_back(find.at);
  }
  std::ranges::sort(partition.edges);
  if (!is_simple_) {
    std::vector<double> ends{from};
    ends.insert(ends.end(), partition.edges.begin(), partition.edges.end());
    ends.push_back(to);
    Refinement(*this, line, margin, tolerance, is_normal)
        .refine(is_normal ? normal_panels(as_kinks(partition.edges)) : ends, partition);
    std::erase_if(partition.edges, [&](double edge) { return edge <= from || edge >= to; });
    std::ranges::sort(partition.edges);
    partition.edges.erase(std::unique(partition.edges.begin(), partition.edges.end()),
                          partition.edges.end());
  }
  if (partition.exhausted) partition.error = partition.fourth_power_error = 1;
  return partition;
}

Partition Partitioner::normal(const Line& line) {
  return cut(line, -kNormalReach, kNormalReach, 1e-8, true);
}

Partition Partitioner::plain(const Line& line, double from, double to, double tolerance) {
  return cut(line, from, to, tolerance, false);
}

}  // namespace learnsweep::formula
