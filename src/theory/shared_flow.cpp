#include "theory/shared_flow.hpp"

#include <algorithm>

#include <boost/container_hash/hash.hpp>

#include "formula/tokens.hpp"
#include "models/core/update_facts.hpp"
#include "text/spelling.hpp"
#include "theory/follower.hpp"

namespace learnsweep {
namespace {

Point apart_from_size(const Point& point) {
  return point.with("N", 0.0).with("engine", "");
}

bool has_formula_of_size(const Point& point) {
  return std::ranges::any_of(point.values(), [](const auto& entry) {
    const auto* text = std::get_if<std::string>(&entry.second);
    return text != nullptr && std::ranges::count(formula::words_in(*text), "n", folded) > 0;
  });
}

/// All that the solver asks of a flow, at one place.
std::vector<double> answers_of(const Flow& flow, double time, std::span<const double> at) {
  const std::size_t size = at.size();
  const bool has_diffusion = flow.has_fluctuations() && !flow.has_costly_diffusion();
  std::vector<double> answers(size * (3 + (has_diffusion ? size : 0)));
  const std::span room(answers);
  flow.drift(time, at, room.first(size));
  flow.smooth_scales(at, room.subspan(size, size));
  flow.magnitudes(at, room.subspan(2 * size, size));
  if (has_diffusion) flow.diffusion(time, at, room.subspan(3 * size));
  return answers;
}

}  // namespace

std::vector<double> theory_times(const Setup& setup) {
  std::vector<double> times;
  times.reserve(setup.steps.size());
  for (const std::int64_t step : setup.steps)
    times.push_back(static_cast<double>(step) / static_cast<double>(setup.process().size()));
  return times;
}

std::size_t flow_family(const Setup& setup) {
  const Process& process = setup.process();
  const std::unique_ptr<Flow> flow = process.follows_flow() ? process.flow() : nullptr;
  if (!flow || flow->stride() > 0 || has_formula_of_size(setup.model.point)) return 0;
  std::size_t hash = boost::hash_value(apart_from_size(setup.model.point).describe());
  boost::hash_combine(hash, theory_times(setup));
  boost::hash_combine(hash, flow->start());
  return hash;
}

// A model is free to use N in its flow, so the two flows are also compared along the solution.
bool SharedFlow::serves(const Setup& setup, const Flow& flow,
                        const std::vector<double>& times) const {
  constexpr std::size_t kMostProbes = 4;
  if (!process_ || times.empty() || times != times_ || flow.stride() > 0 ||
      apart_from_size(setup.model.point) != keys_ || has_formula_of_size(keys_))
    return false;
  const std::unique_ptr<Flow> solved = process_->flow();
  const auto agree_at = [&](double time, std::span<const double> at) {
    return answers_of(flow, time, at) == answers_of(*solved, time, at);
  };
  if (solved->stride() > 0 || flow.has_fluctuations() != solved->has_fluctuations() ||
      flow.start() != solved->start() || flow.start_covariance() != solved->start_covariance() ||
      flow.jumps(times.back()) != solved->jumps(times.back()) || !agree_at(0, flow.start()))
    return false;
  const std::size_t count = solution_.samples.size();
  for (std::size_t back = 0; back < count; back += 1 + count / kMostProbes) {
    if (!agree_at(times[count - 1 - back], solution_.samples[count - 1 - back].own.at))
      return false;
  }
  return true;
}

const CheckedFlow& SharedFlow::solution(const Setup& setup, const Flow& flow,
                                        const std::vector<double>& times,
                                        const Interruption& interruption) {
  if (serves(setup, flow, times)) return solution_;
  solution_ = (flow.stride() > 0 ? solve_map : solve_checked)(flow, times, interruption);
  followed_from_ = std::numeric_limits<double>::infinity();
  keys_ = apart_from_size(setup.model.point);
  process_ = setup.model.process;
  times_ = times;
  return solution_;
}

Withheld SharedFlow::departure(const Process& process, const Flow& flow,
                               const Interruption& interruption) {
  // A delay is judged at the point's own N.
  const double size =
      delay_of(process) == 0 ? judged_size(process) : static_cast<double>(process.size());
  if (size >= followed_from_) return {};
  Withheld found = departures(process, flow, solution_, times_, interruption);
  if (found.sentence.empty() && found.gaps.empty() && found.variance_gaps.empty())
    followed_from_ = size;
  return found;
}

}  // namespace learnsweep
