#include "formula/program.hpp"

#include <algorithm>

#include "learnsweep/numerics/aligned.hpp"

namespace learnsweep::formula {

namespace {

/// A step with its operands. A sum takes in a product that nothing else needs, and then has three.
struct PlannedStep {
  Id id;
  std::array<Id, 3> in;
  std::size_t operands;
};

std::vector<PlannedStep> plan(const Graph& graph, std::span<const Id> results) {
  const std::vector<Id> order = graph.needed(results);
  std::vector<std::size_t> uses(graph.size());
  for (const Id id : results) ++uses[id];
  for (const Id id : order) {
    for (std::size_t i = 0; i < operand_count(graph[id].op); ++i) ++uses[graph[id].in[i]];
  }
  std::vector<PlannedStep> steps;
  for (const Id id : order) {
    PlannedStep step{id, graph[id].in, operand_count(graph[id].op)};
    for (std::size_t i = 0; i < 2 && graph[id].op == Op::add && step.operands == 2; ++i) {
      const Id term = step.in[i];
      if (graph[term].op != Op::multiply || uses[term] > 1) continue;
      uses[term] = 0;
      step = {id, {graph[term].in[0], graph[term].in[1], step.in[1 - i]}, 3};
    }
    steps.push_back(step);
  }
  std::erase_if(steps, [&](const PlannedStep& step) { return uses[step.id] == 0; });
  return steps;
}

}  // namespace

Program::Program(const Graph& graph, std::span<const Id> results) {
  const std::vector<PlannedStep> order = plan(graph, results);
  std::vector<Id> last_use(graph.size());
  for (const auto& [id, in, operands] : order) {
    for (std::size_t i = 0; i < operands; ++i) last_use[in[i]] = id;
  }
  for (const Id id : graph.needed(results)) {
    if (operand_count(graph[id].op) > 0) nanoseconds_ += kernel_of(graph[id].op).nanoseconds;
  }

  std::vector<Place> places(graph.size());
  std::vector<std::uint32_t> vacant;
  for (const auto& [id, in, operands] : order) {
    const Step& step = graph[id];
    if (step.op == Op::variable) {
      places[id] = {Place::variable, static_cast<std::uint32_t>(step.value)};
      continue;
    }
    if (step.op == Op::constant) {
      places[id] = {Place::constant, static_cast<std::uint32_t>(constants_.size())};
      std::ranges::fill(constants_.emplace_back().value, step.value);
      continue;
    }
    if (const auto found = std::ranges::find(results, id); found != results.end()) {
      places[id] = {Place::result, static_cast<std::uint32_t>(found - results.begin())};
    } else {
      if (vacant.empty()) vacant.push_back(scratch_size_++);
      places[id] = {Place::scratch, vacant.back()};
      vacant.pop_back();
    }
    instructions_.push_back(
        {operands > operand_count(step.op) ? product_and_sum() : kernel_of(step.op).run,
         places[id],
         {places[in[0]], places[in[1]], places[in[2]]}});
    for (const Id operand : in) {
      if (last_use[operand] != id || places[operand].kind != Place::scratch) continue;
      vacant.push_back(places[operand].index);
      last_use[operand] = 0;  // it may be an operand twice
    }
  }
  for (std::uint32_t n = 0; n < results.size(); ++n) {
    const Place from = places[results[n]];
    if (from.kind == Place::result && from.index == n) continue;
    const Kernel copy = kernel_of(Op::variable);
    instructions_.push_back({copy.run, {Place::result, n}, {from, from, from}});
    nanoseconds_ += copy.nanoseconds;
  }
}

void Program::run(std::size_t count, std::span<const double* const> variables,
                  std::span<double* const> results) const {
  thread_local std::vector<Lanes> workspace;
  if (workspace.size() < scratch_size_) workspace.resize(scratch_size_);
  Lanes* const scratch = workspace.data();
  const auto writable = [&](const Place& place) {
    return place.kind == Place::scratch ? &scratch[place.index][0] : results[place.index];
  };
  const auto readable = [&](const Place& place) -> const double* {
    if (place.kind == Place::variable) return variables[place.index];
    return place.kind == Place::constant ? &constants_[place.index][0] : writable(place);
  };
  for (const auto& [kernel, out, in] : instructions_)
    kernel(count, writable(out), readable(in[0]), readable(in[1]), readable(in[2]));
}

Sampler::Sampler(const Program& program, std::size_t variables)
    : program_(program), values_(variables) {
  for (const Lanes& lanes : values_) arrays_.push_back(&lanes[0]);
}

std::span<const double> Sampler::along(std::span<const double> origin,
                                       std::span<const double> direction,
                                       std::span<const double> places) {
  results_.resize(padded(places.size()));
  for (std::size_t first = 0; first < places.size(); first += kMaxLanes) {
    const std::size_t count = std::min(kMaxLanes, places.size() - first);
    for (std::size_t n = 0; n < values_.size(); ++n) {
      const double start = origin[n];
      const double slope = direction[n];
      std::ranges::transform(places.subspan(first, count), &values_[n][0],
                             [=](double t) { return start + slope * t; });
    }
    program_.run(count, arrays_, std::array{&results_[first]});
  }
  return std::span(results_).first(places.size());
}

}  // namespace learnsweep::formula
