#include "models/core/lanes.hpp"

#include <cmath>
#include <utility>

namespace learnsweep {

std::unique_ptr<LaneStates> RuleProcess::lanes() const {
  if (has_tuned_lanes())
    return has_shells() ? lanes_of_one_field_in_shells(*this) : lanes_of_one_field(*this);
  return has_general_step() || has_shells() ? lanes_with_general_step(*this)
                                            : lanes_of_any_fields(*this);
}

RuleLanes::RuleLanes(const RuleProcess& process)
    : process_(process),
      students_(process.students()),
      teachers_(process.teachers()),
      rows_(process.followed_vectors()),
      first_student_(rows_ - students_),
      shells_(process.inputs().shells()),
      shell_entries_(rows_ * teachers_ + row_start(rows_)),
      entries_(shell_count() * shell_entries_),
      held_lengths_(process.held_lengths().size()),
      exchange_(students_),
      schedule_(process.schedule(), static_cast<double>(process.size())),
      labeller_(process.target().labeller()),
      learner_(process.rule().field_learner()),
      size_(static_cast<double>(process.size())),
      inverse_size_(1 / size_),
      reads_more_(process.traits().variance || process.traits().reads_input_norm ||
                  process.traits().reads_length || process.traits().reads_overlap),
      worlds_(shells_.empty() ? 0 : kMaxLanes),
      teacher_parts_(shells_.size()) {
  turn_to(0);
  for (std::size_t k = 0; k < held_lengths_.size(); ++k)
    std::ranges::fill(held_lengths_[k].value, process.held_lengths()[k]);
}

void RuleLanes::start(std::size_t lane, const StreamKey& key) {
  keys_[lane] = key;
  if (!shells_.empty()) return start_in_shells(lane);
  set(lane, {process_.target().start_overlaps(key), process_.traits().variance.value_or(0),
             process_.target().start_outputs(&key)});
}

void RuleLanes::observe(std::size_t lane, std::int64_t step, const Recorder& recorder) const {
  mishaps_[lane].throw_if_met(process_.traits().typed_key);
  RuleState state = state_of(lane);
  state.alpha = static_cast<double>(step) / size_;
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

void RuleLanes::archive(std::size_t lane, Archive& archive) {
  for_each_shell([&](std::size_t /*shell*/) {
    for (Lanes& entry : along_) archive(entry[lane]);
    for_each_pair(rows_, [&](auto k, auto j) { archive(across(k, j)[lane]); });
  });
  if (process_.one_field() || process_.traits().variance) archive(exchange_.variance[lane]);
  if (process_.is_typed()) mishaps_[lane].archive(archive);
  if (!process_.target().shape().has_outputs) return;
  for (Lanes& weight : exchange_.output) archive(weight[lane]);
}

std::vector<double> RuleLanes::order_parameters(std::size_t lane) const {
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
  for (const Lanes& entry : along_.subspan(first_student_ * teachers_)) list.push_back(entry[lane]);
  return process_.to_order(std::move(list), exchange_.variance[lane], outputs_of(lane));
}

bool RuleLanes::place(std::size_t lane, std::span<const double> order) {
  const std::optional<RuleState> state =
      shells_.empty() ? process_.from_order(order) : std::nullopt;
  if (state) set(lane, *state);
  return state.has_value();
}

RuleState RuleLanes::state_of(std::size_t lane) const {
  return {overlaps_of(lane), exchange_.variance[lane], outputs_of(lane)};
}

std::vector<double> RuleLanes::outputs_of(std::size_t lane) const {
  std::vector<double> outputs(process_.target().shape().has_outputs ? students_ : 0);
  for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k] = exchange_.output[k][lane];
  return outputs;
}

Overlaps RuleLanes::overlaps_of(std::size_t lane) const {
  if (!shells_.empty()) return process_.target().measure(shell_weights(lane), worlds_[lane]);
  Overlaps overlaps{Matrix(students_, teachers_), Matrix(students_, rows_)};
  for (std::size_t k = 0; k < students_; ++k) {
    const std::size_t row = first_student_ + k;
    for (std::size_t m = 0; m < teachers_; ++m)
      overlaps.along(k, m) = along_[row * teachers_ + m][lane];
    for (std::size_t j = 0; j <= row; ++j)
      overlaps.across(k, j) = across_[row_start(row) + j][lane];
  }
  if (first_student_ > 0) return Overlaps::from_rows(overlaps.along, overlaps.across);
  return overlaps;
}

void RuleLanes::set(std::size_t lane, const RuleState& state) {
  for (std::size_t k = 0; k < students_; ++k) {
    const std::size_t row = first_student_ + k;
    for (std::size_t m = 0; m < teachers_; ++m) along(row, m)[lane] = state.overlaps.along(k, m);
    for (std::size_t j = 0; j <= k; ++j)
      across(row, first_student_ + j)[lane] = state.overlaps.across(k, j);
    exchange_.output[k][lane] = state.output(k);
  }
  exchange_.variance[lane] = state.variance;
  mishaps_[lane] = {};
}

void RuleLanes::find_the_rest(const LaneExample& example) {
  const Rule::Traits& traits = process_.traits();
  if (traits.variance || traits.reads_input_norm) find_input_norms(example);
  if (traits.reads_length) find_lengths();
  if (traits.reads_overlap) find_overlap();
}

void RuleLanes::find_input_norms(const LaneExample& example) {
  const Pack inverse_size(inverse_size_);
  for (std::size_t shell = 0; shell < shell_count(); ++shell) {
    const LanePart part = part_of(example, shell);
    const Pack weight = variance_of(shell) * inverse_size;
    for_each_pack(example.lanes, [&](std::size_t i) {
      Pack sum = load(&(*part.rest)[i]);
      for (std::size_t j = part.along.size(); j-- > 0;)
        sum = fma(load(&part.along[j][i]), load(&part.along[j][i]), sum);
      double* const norm = &exchange_.input_norm[i];
      store(norm, shell == 0 ? sum * weight : fma(sum, weight, load(norm)));
    });
  }
}

void RuleLanes::find_lengths() {
  for (std::size_t i = 0; i < exchange_.count; i += kPackSize) {
    Pack sum(0.0);
    const auto add = [&](const Lanes& entry) { sum = fma(load(&entry[i]), load(&entry[i]), sum); };
    for_each_shell([&](std::size_t /*shell*/) {
      for_each_pair(rows_, [&](auto k, auto j) {
        if (k >= first_student_) add(across(k, j));
      });
      for (const Lanes& entry : along_.subspan(first_student_ * teachers_)) add(entry);
    });
    store(&exchange_.squared_length[i], sum);
  }
}

void RuleLanes::find_overlap() {
  exchange_.overlap = shells_.empty() ? along(first_student_, 0) : Lanes();
  for (std::size_t shell = 0; shell < shells_.size(); ++shell) {
    const Lanes& own = entries_[shell * shell_entries_ + place_of(first_student_, 0)];
    for_each_pack(exchange_.count, [&](std::size_t i) {
      store(&exchange_.overlap[i],
            fma(load(&own[i]), load(&teacher_parts_[shell][i]), load(&exchange_.overlap[i])));
    });
  }
}

void RuleLanes::shrink(double keep) {
  for (Lanes& entry : entries_) {
    for_each_pack(exchange_.count,
                  [&](std::size_t i) { store(&entry[i], keep * load(&entry[i])); });
  }
}

}  // namespace learnsweep
