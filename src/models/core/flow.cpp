#include "models/core/flow.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/row_steps.hpp"
#include "models/core/update_map.hpp"

namespace learnsweep {

Nodes Nodes::repeated(std::size_t copies) const {
  const std::size_t count = field.rows();
  Nodes all(copies * count, field.columns(), teacher.columns());
  const auto repeat = [&](std::span<const double> from, std::span<double> into) {
    for (std::size_t n = 0; n < copies; ++n) std::copy_n(from.begin(), count, &into[n * count]);
  };
  repeat(weight, all.weight);
  repeat(label, all.label);
  repeat(teacher_spread, all.teacher_spread);
  for (std::size_t k = 0; k < field.columns(); ++k) repeat(field.column(k), all.field.column(k));
  for (std::size_t m = 0; m < teacher.columns(); ++m)
    repeat(teacher.column(m), all.teacher.column(m));
  return all;
}

RuleFlow::RuleFlow(const RuleProcess& process, double seconds)
    : process_(process),
      layout_(process.students(), process.teachers(), 1, 1, process.trained_scalars()),
      teacher_drift_(process.teacher_drift().rate),
      seconds_(seconds),
      gain_(process.linear_update().gain()) {}

std::vector<double> RuleFlow::start() const {
  const Overlaps limit = process_.target().start().limit;
  std::vector<double> at = limit.split().list();
  const Rule::Traits& traits = process_.traits();
  const double q = limit.squared_length();
  if (traits.variance) {
    at.push_back(traits.normalises ? 1 - q : *traits.variance);
  } else if (traits.normalises) {
    at = {at[0] / q, at[1] / std::sqrt(q)};
  }
  process_.append_trained(process_.target().start_scalars(nullptr), at);
  return at;
}

double RuleFlow::average(double alpha, std::span<const double> at, std::span<double> mean) const {
  const MeanForces forces = mean_forces(alpha, at);
  auto next = mean.begin();
  for_each_pair(process_.students(), [&](auto k, auto l) {
    *next++ = forces.with_across(k, l) + forces.with_across(l, k) + forces.with_force(k, l);
  });
  next = std::ranges::copy(forces.with_teacher.by_rows(), next).out;
  std::ranges::copy(forces.on_scalars, next);
  return forces.decay;
}

void RuleFlow::keep_lengths(std::span<const double> at, std::span<double> change) const {
  // A rule that normalises by itself has seen to that.
  if (process_.held_lengths().empty() || process_.traits().normalises) return;
  const std::size_t students = process_.students();
  const std::size_t teachers = process_.teachers();
  const std::size_t triangle = students * (students + 1) / 2;
  std::array<double, kMaxUnits> shrinkage;
  for (std::size_t k = 0; k < students; ++k) {
    double length = at[k * (k + 3) / 2];
    double growth = change[k * (k + 3) / 2];
    for (std::size_t i = triangle + k * teachers; i < triangle + (k + 1) * teachers; ++i) {
      length += at[i] * at[i];
      growth += 2 * at[i] * change[i];
    }
    shrinkage[k] = growth / (2 * length);
  }
  std::size_t i = 0;
  for_each_pair(students, [&](auto k, auto l) {
    change[i] -= (shrinkage[k] + shrinkage[l]) * at[i];
    ++i;
  });
  for (; i < triangle + students * teachers; ++i)
    change[i] -= shrinkage[(i - triangle) / teachers] * at[i];
}

// A rule that cannot tell B from −B stays at R = 0, even where any other overlap would grow.
std::string RuleFlow::doubt(double alpha, std::span<const double> at) const {
  const OrderParameters parts = split(at);
  const double length = std::sqrt(parts.q.trace());
  if (!std::ranges::all_of(parts.r.by_rows(),
                           [&](double r) { return std::abs(r) < 1e-7 * length; }))
    return "";
  // The rate at which the first student turns to a teacher, with all of them at this cosine to it.
  const auto turning = [&](std::size_t m, double cosine) {
    OrderParameters turned = parts;
    for (std::size_t k = 0; k < turned.q.rows(); ++k) {
      turned.r(k, m) = cosine * std::sqrt(parts.q(k, k));
      scale(turned.q.column(k), 1 - cosine * cosine);
    }
    std::vector<double> moved(at.begin(), at.end());
    std::ranges::copy(turned.list(), moved.begin());
    const MeanForces forces = mean_forces(alpha, moved);
    const double along = forces.with_teacher(0, m);
    const double growth =
        2 * forces.with_across(0, 0) + forces.with_force(0, 0) + 2 * turned.r(0, m) * along;
    return (along - cosine * growth / (2 * std::sqrt(parts.q(0, 0)))) /
           std::sqrt(forces.with_force(0, 0));
  };
  // Sampled averages break the symmetry by their own error.
  const double rest = roughness().relative > 1e-7 ? 2e-3 : 1e-9;
  // A run's cosine wanders over a few times 1/√N, which may carry it past a barrier.
  const double wander = std::clamp(4 / std::sqrt(static_cast<double>(process_.size())), 0.05, 0.7);
  bool grows = false;
  for (std::size_t m = 0; m < parts.r.columns(); ++m) {
    if (!(std::abs(turning(m, 0)) < rest)) return "";
    for (const double cosine : {0.05, wander})
      grows |= turning(m, cosine) > rest || turning(m, -cosine) < -rest;
  }
  if (!grows) return "";
  return "The start is an unstable fixed point: symmetry holds the flow at r = 0, which finite "
         "systems leave. Use start: exact, with a larger r0.";
}

std::unique_ptr<Flow> RuleFlow::at_finite_size(double size, double side) const {
  if (process_.traits().variance) return nullptr;
  return flow_at_finite_size(process_, {size, side});
}

std::vector<double> RuleFlow::jumps(double horizon) const {
  Timetable timetable;
  if (const Schedule* schedule = process_.schedule())
    timetable.add(schedule->expression(), 0, horizon);
  process_.target().add_jumps(timetable, horizon);
  process_.rule().add_jumps(timetable, horizon);
  process_.linear_update().add_jumps(timetable, horizon);
  last_time_ = timetable.end;
  return timetable.jumps;
}

double RuleFlow::schedule_at(double alpha) const {
  if (alpha > last_time_) {
    why_undefined_ = "a formula changes too often in time";
    return std::numeric_limits<double>::quiet_NaN();
  }
  return process_.schedule() != nullptr ? process_.schedule()->at(alpha) : 1;
}

void RuleFlow::drift(double alpha, std::span<const double> at, std::span<double> rate) const {
  const double forgetting = process_.traits().forgetting;
  const double decay = average(alpha, at, rate) + forgetting;
  const std::size_t students = process_.students();
  const std::size_t triangle = students * (students + 1) / 2;
  for (std::size_t i = 0; i < rate.size(); ++i) {
    rate[i] *= process_.inputs().activity();
    if (i < triangle + students * process_.teachers())
      rate[i] -= (i < triangle ? 2 : 1) * decay * at[i];
  }
  if (forgetting > 0)
    rate.back() += 2 * forgetting * (process_.traits().prior_variance() - at.back());
  keep_lengths(at, rate);
  turn_teachers(layout_, teacher_drift_, 0, at, rate);
}

void RuleFlow::report(double alpha, std::span<const double> at, const Recorder& recorder) const {
  RuleState state = state_at(at);
  state.alpha = alpha;
  process_.report(state, recorder);
}

std::vector<Flow::Gram> RuleFlow::grams() const {
  std::vector<Gram> all{{0, process_.students()}};
  if (process_.traits().variance) all.push_back({start().size() - 1, 1});
  return all;
}

std::vector<double> RuleFlow::invariants(std::span<const double> at) const {
  std::vector<double> held = process_.class_sums(at);
  if (process_.held_lengths().empty() && !process_.traits().normalises) return held;
  const Matrix q = split(at).shifted(1).q;
  for (std::size_t k = 0; k < q.rows(); ++k)
    held.push_back(q(k, k) + (process_.traits().variance ? at.back() : 0));
  return held;
}

std::vector<double> RuleFlow::order_parameters(std::span<const double> at) const {
  const RuleState state = state_at(at);
  return process_.to_order(state.overlaps.order_parameters(), state);
}

void RuleFlow::order_drift(double alpha, std::span<const double> order,
                           std::span<double> rate) const {
  const std::optional<RuleState> state = process_.from_order(order);
  if (!state) {
    std::ranges::fill(rate, std::numeric_limits<double>::quiet_NaN());
    return;
  }
  drift(alpha, process_.to_order(state->overlaps.split(), *state), rate);
  const Matrix& r = state->overlaps.along;
  const Matrix r_rate = split(rate).r;
  auto next = rate.begin();
  for_each_pair(r.rows(), [&](auto k, auto l) {
    for (std::size_t m = 0; m < r.columns(); ++m)
      *next += r_rate(k, m) * r(l, m) + r_rate(l, m) * r(k, m);
    ++next;
  });
}

OrderParameters RuleFlow::split(std::span<const double> at) const {
  return OrderParameters::from_list(at, process_.students(), process_.teachers());
}

RuleState RuleFlow::state_at(std::span<const double> at) const {
  const OrderParameters parts = split(at);
  return {Overlaps::nearest(parts.r, parts.q),
          process_.traits().variance ? std::max(at.back(), 0.0) : 0, process_.scalars_from(at)};
}

}  // namespace learnsweep
