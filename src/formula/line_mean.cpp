#include "formula/line_mean.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "learnsweep/numerics/special.hpp"

namespace learnsweep::formula {
namespace {

constexpr std::size_t kCells = 12;
constexpr int kMostHalvings = 6;
constexpr int kMostRounds = 40;
constexpr double kRootPrecision = 1e-9;

int side_of(double value) {
  return int{value > 0} - int{value < 0};
}

bool is_stepwise(const Graph& graph, Id id) {
  return graph.degree(id, Variables().set(), true) == 0;
}

/// A product's factors are followed apart, since their zeros may lie too close to be seen in it.
void add_factors(const Graph& graph, Id id, std::vector<Id>& found) {
  if (is_stepwise(graph, id)) return;
  const Step& step = graph[id];
  if (step.op == Op::multiply || step.op == Op::divide || step.op == Op::negate) {
    for (std::size_t n = 0; n < operand_count(step.op); ++n) add_factors(graph, step.in[n], found);
  } else if (std::ranges::count(found, id) == 0) {
    found.push_back(id);
  }
}

/// It keeps its digits in both tails.
double mass_between(double from, double to) {
  return from > 0 ? normal_cdf(-from) - normal_cdf(-to) : normal_cdf(to) - normal_cdf(from);
}

}  // namespace

std::vector<Id> boundaries_of(Graph& graph, Id root) {
  std::vector<Id> found;
  if (!is_stepwise(graph, root)) return {};
  for (const Id id : graph.needed(root)) {
    const auto [op, in, value, variables] = graph[id];
    if (op == Op::floor || op == Op::ceil || op == Op::round) return {};
    if (!jumps(op)) continue;
    const bool compares = operand_count(op) == 2;
    if (!compares || graph.constant_value(in[1]) == 0) {
      add_factors(graph, in[0], found);
    } else {
      add_factors(graph, graph.constant_value(in[0]) == 0 ? in[1] : graph.subtract(in[0], in[1]),
                  found);
    }
  }
  return found;
}

LineMean::LineMean(const Graph& graph, Id root, std::span<const Id> boundaries,
                   std::vector<double> direction, double reach)
    : formula_(graph, root),
      direction_(std::move(direction)),
      reach_(reach),
      variables_(direction_.size()) {
  for (const Id boundary : boundaries) boundaries_.emplace_back(graph, boundary);
  for (const Lanes& lanes : variables_) arrays_.push_back(&lanes[0]);
}

void LineMean::evaluate(const Program& program, std::span<Probe> probes) {
  Lanes values;
  for (std::size_t first = 0; first < probes.size(); first += kMaxLanes) {
    const std::span<Probe> part = probes.subspan(first, std::min(kMaxLanes, probes.size() - first));
    for (std::size_t n = 0; n < variables_.size(); ++n) {
      for (std::size_t i = 0; i < part.size(); ++i)
        variables_[n][i] = origins_[n][part[i].line] + direction_[n] * part[i].at;
    }
    program.run(part.size(), arrays_, std::array{&values[0]});
    for (std::size_t i = 0; i < part.size(); ++i) part[i].value = values[i];
  }
}

/// Between two values on one side, a boundary can reach 0 only if it bends by as much.
void LineMean::keep_if_suspect(const Probe& low, const Probe& high, double bend, int rounds) {
  if (side_of(low.value) != side_of(high.value)) {
    brackets_.push_back({low, high});
  } else if (rounds < kMostHalvings && std::min(std::abs(low.value), std::abs(high.value)) < bend) {
    brackets_.push_back({low, high, rounds});
  }
}

void LineMean::scan(const Program& boundary) {
  std::array<Lanes, kCells + 1> values;
  const auto place = [&](std::size_t node) {
    return reach_ * (2 * static_cast<double>(node) / kCells - 1);
  };
  for (std::size_t node = 0; node <= kCells; ++node) {
    for (std::size_t n = 0; n < variables_.size(); ++n) {
      const double shift = direction_[n] * place(node);
      for (std::size_t i = 0; i < kMaxLanes; ++i) variables_[n][i] = origins_[n][i] + shift;
    }
    boundary.run(kMaxLanes, arrays_, std::array{&values[node][0]});
  }
  for (std::size_t cell = 0; cell < kCells; ++cell) {
    for (std::size_t i = 0; i < kMaxLanes; ++i) {
      const auto bend_at = [&](std::size_t node) {
        node = std::clamp<std::size_t>(node, 1, kCells - 1);
        return std::abs(values[node - 1][i] + values[node + 1][i] - 2 * values[node][i]);
      };
      keep_if_suspect({i, place(cell), values[cell][i]}, {i, place(cell + 1), values[cell + 1][i]},
                      (bend_at(cell) + bend_at(cell + 1)) / 2, 0);
    }
  }
}

/// By the Illinois method. A boundary may also be 0 on a whole stretch, whose end bisection finds.
void LineMean::follow(Bracket bracket, const Probe& probe) {
  auto& [low, high, rounds, low_stayed] = bracket;
  const int side = side_of(probe.value);
  ++rounds;
  if (side_of(low.value) == side_of(high.value)) {
    const double bend = std::abs(low.value + high.value - 2 * probe.value);
    keep_if_suspect(low, probe, bend, rounds);
    keep_if_suspect(probe, high, bend, rounds);
    return;
  }
  const double slope = std::abs(high.value - low.value) / (high.at - low.at);
  if (rounds == kMostRounds || high.at - low.at < kRootPrecision ||
      (side != 0 && low.value != 0 && high.value != 0 &&
       std::abs(probe.value) < kRootPrecision * slope)) {
    cuts_.push_back(probe);
  } else if (side == side_of(low.value)) {
    low = probe;
    if (!std::exchange(low_stayed, false) && rounds > 1) high.value /= 2;
    brackets_.push_back(bracket);
  } else if (side == side_of(high.value)) {
    high = probe;
    if (std::exchange(low_stayed, true)) low.value /= 2;
    brackets_.push_back(bracket);
  } else {
    brackets_.push_back({low, probe});
    brackets_.push_back({probe, high});
  }
}

void LineMean::narrow(const Program& boundary) {
  std::vector<Probe> probes;
  std::vector<Bracket> open;
  while (!brackets_.empty()) {
    open.swap(brackets_);
    brackets_.clear();
    probes.clear();
    for (const auto& [low, high, rounds, low_stayed] : open) {
      double at = (low.at + high.at) / 2;
      if (side_of(low.value) * side_of(high.value) < 0) {
        const double share = low.value / (low.value - high.value);
        if (std::isfinite(share)) at = low.at + share * (high.at - low.at);
      } else if (rounds == 0 && (low.value == 0) != (high.value == 0)) {
        // Most often the zero is a single point.
        at = low.value == 0 ? low.at + kRootPrecision / 2 : high.at - kRootPrecision / 2;
      }
      probes.push_back({low.line, at});
    }
    evaluate(boundary, probes);
    for (std::size_t i = 0; i < open.size(); ++i) follow(open[i], probes[i]);
  }
}

void LineMean::operator()(std::span<const Lanes> origins, Lanes& means, Lanes& sizes) {
  origins_ = origins;
  cuts_.clear();
  for (const Program& boundary : boundaries_) {
    scan(boundary);
    narrow(boundary);
  }
  for (std::size_t line = 0; line < kMaxLanes; ++line) cuts_.push_back({line, 2 * reach_});
  std::ranges::sort(cuts_, {}, [](const Probe& cut) { return std::pair(cut.line, cut.at); });
  const auto start_of = [&](std::size_t piece) {
    return piece > 0 && cuts_[piece - 1].line == cuts_[piece].line ? cuts_[piece - 1].at
                                                                   : -2 * reach_;
  };
  std::vector<Probe> middles = cuts_;
  for (std::size_t piece = 0; piece < cuts_.size(); ++piece) {
    middles[piece].at =
        (std::max(start_of(piece), -reach_) + std::min(cuts_[piece].at, reach_)) / 2;
  }
  evaluate(formula_, middles);
  means = sizes = {};
  for (std::size_t piece = 0; piece < cuts_.size(); ++piece) {
    const auto& [line, at, value] = middles[piece];
    if (value == 0) continue;
    const double part = value * mass_between(start_of(piece), cuts_[piece].at);
    means[line] += part;
    sizes[line] += std::abs(part);
  }
}

}  // namespace learnsweep::formula
