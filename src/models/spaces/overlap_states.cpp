#include "models/spaces/overlap_states.hpp"

#include <cmath>
#include <utility>

#include "learnsweep/models/step.hpp"
#include "models/inputs/shells.hpp"

namespace learnsweep {

std::unique_ptr<LaneStates> RuleProcess::lanes() const {
  if (!links_.empty() || has_shells() || teacher_drift().rate > 0)
    return std::make_unique<OverlapStates>(*this);
  return is_planar() ? plane_states(*this) : few_field_states(*this);
}

// A thousand shells in all lanes can take gigabytes, so the count is continued from the first two.
double RuleProcess::state_size(Engine engine, std::int64_t steps) const {
  const std::span<const Shell> shells = inputs().shells();
  if (engine == Engine::full || shells.size() < 2) return TargetProcess::state_size(engine, steps);
  const auto size_with = [&](std::size_t first_shells) {
    OverlapStates states(*this, shells.first(first_shells));
    return static_cast<double>(Archive::count([&](Archive& each) { states.archive(0, each); }));
  };
  const double first = size_with(1);
  return first + static_cast<double>(shells.size() - 1) * (size_with(2) - first);
}

OverlapStates::OverlapStates(const RuleProcess& process, std::span<const Shell> shells)
    : student_(process),
      space_(process, student_.exchange, keys_, shells),
      process_(process),
      students_(process.students()),
      teachers_(process.teachers()),
      drift_(process.teacher_drift()),
      chain_(process.links(), student_.trained()),
      shells_(shells),
      worlds_(shells_.empty() ? 0 : kMaxLanes) {}

void OverlapStates::start(std::size_t lane, const StreamKey& key) {
  keys_[lane] = key;
  if (shells_.empty()) {
    set(lane, process_.target().start_overlaps(key));
  } else {
    start_in_shells(lane);
  }
  student_.set(lane, process_.traits().variance.value_or(0), process_.target().start_scalars(&key));
  student_.exchange.count = lane + 1;
  chain_.start(space_, lane);
}

void OverlapStates::learn(const LaneExample& example) {
  space_.begin_step(example);
  take_step(space_, student_, chain_, example.step);
  if (drift_.rate > 0) turn_teachers(example);
  if (example.step % kStepsPerLengthCheck == 0) space_.check_lengths();
}

void OverlapStates::turn_teachers(const LaneExample& example) {
  std::int64_t update = example.step;
  if (drift_.interval > 1) {
    if ((example.step + 1) % drift_.interval != 0) return;
    update /= drift_.interval;
  }
  if (!turns_) turns_.emplace(process_, std::span(keys_).first(example.lanes));
  turns_->turn_to(update);
  space_.turn_teachers(*turns_);
}

void OverlapStates::observe(std::size_t lane, std::int64_t step, const Recorder& recorder) const {
  student_.check(lane);
  RuleState state = state_of(lane);
  state.alpha = static_cast<double>(step) / static_cast<double>(process_.size());
  state.inputs = process_.target().inputs_of(keys_[lane], state.overlaps);
  process_.report(state, recorder);
  if (!std::isfinite(state.overlaps.squared_length())) return;
  if (!shells_.empty()) {
    process_.target().observe({worlds_[lane], step, recorder, [] {}}, shell_weights(lane), {});
    return;
  }
  const auto trace = process_.traits().variance ? std::optional(state.variance) : std::nullopt;
  process_.target().observe_lane(keys_[lane], step, state.overlaps, trace, recorder);
}

void OverlapStates::archive(std::size_t lane, Archive& archive) {
  space_.archive_students(lane, archive);
  student_.archive(lane, archive, process_.one_field());
  space_.archive_sums(lane, archive);
  chain_.archive(lane, archive);
}

std::vector<double> OverlapStates::order_parameters(std::size_t lane) const {
  if (!shells_.empty()) {
    const RuleState state = state_of(lane);
    return process_.to_order(state.overlaps.order_parameters(), state);
  }
  // The audit asks after each of millions of steps, so no matrices are made.
  const std::size_t in_pack = lane % kPackSize;
  std::vector<double> list;
  list.reserve(students_ * (students_ + teachers_ + 1) + 1);
  for_each_pair(students_, [&](auto k, auto l) {
    list.push_back(student_overlap(k, l, lane - in_pack).get(in_pack));
  });
  const Lanes* const along = &space_.entry(0, shown_row(0), 0);
  for (const Lanes& entry : std::span(along, students_ * teachers_)) list.push_back(entry[lane]);
  return process_.to_order(std::move(list), student_.exchange.variance[lane],
                           student_.scalars(lane, chain_));
}

bool OverlapStates::place(std::size_t lane, std::span<const double> order) {
  const std::optional<RuleState> state =
      shells_.empty() ? process_.from_order(order) : std::nullopt;
  if (!state) return false;
  set(lane, state->overlaps);
  student_.set(lane, state->variance, state->scalars);
  return true;
}

RuleState OverlapStates::state_of(std::size_t lane) const {
  return {overlaps_of(lane), student_.exchange.variance[lane], student_.scalars(lane, chain_)};
}

Overlaps OverlapStates::overlaps_of(std::size_t lane) const {
  if (!shells_.empty()) return process_.target().measure(shell_weights(lane), worlds_[lane]);
  Overlaps overlaps{Matrix(students_, teachers_), Matrix(students_, space_.rows())};
  for (std::size_t k = 0; k < students_; ++k) {
    const std::size_t row = shown_row(k);
    for (std::size_t m = 0; m < teachers_; ++m)
      overlaps.along(k, m) = space_.entry(0, row, m)[lane];
    for (std::size_t j = 0; j <= row; ++j)
      overlaps.across(k, j) = space_.entry(0, row, teachers_ + j)[lane];
  }
  if (space_.rows() > students_) return Overlaps::from_rows(overlaps.along, overlaps.across);
  return overlaps;
}

void OverlapStates::set(std::size_t lane, const Overlaps& overlaps) {
  const std::size_t first = space_.row_of(kStudents, 0);
  for (std::size_t k = 0; k < students_; ++k) {
    for (std::size_t m = 0; m < teachers_; ++m)
      space_.entry(0, first + k, m)[lane] = overlaps.along(k, m);
    for (std::size_t j = 0; j <= k; ++j)
      space_.entry(0, first + k, teachers_ + first + j)[lane] = overlaps.across(k, j);
  }
}

void OverlapStates::start_in_shells(std::size_t lane) {
  const std::size_t width = teachers_ + space_.rows();
  const World& world = worlds_[lane] = shell_world(keys_[lane], shells_, teachers_, width);
  const std::vector<Vector> weights = process_.target().start_weights(world);
  for (std::size_t s = 0; s < shells_.size(); ++s) {
    const double spread = std::sqrt(shells_[s].variance);
    space_.teacher_parts[s][lane] = spread * world.teachers[0][s * width];
    for (std::size_t k = 0; k < students_; ++k) {
      for (std::size_t j = 0; j <= teachers_ + k; ++j)
        space_.entry(s, space_.row_of(kStudents, k), j)[lane] = spread * weights[k][s * width + j];
    }
  }
}

std::vector<Vector> OverlapStates::shell_weights(std::size_t lane) const {
  const std::size_t width = teachers_ + space_.rows();
  std::vector<Vector> weights(students_, Vector(padded(shells_.size() * width)));
  for (std::size_t s = 0; s < shells_.size(); ++s) {
    const double spread = std::sqrt(shells_[s].variance);
    for (std::size_t k = 0; k < students_; ++k) {
      const std::size_t row = shown_row(k);
      for (std::size_t j = 0; j < space_.width(row); ++j)
        weights[k][s * width + j] = space_.entry(s, row, j)[lane] / spread;
    }
  }
  return weights;
}

}  // namespace learnsweep
