#include "models/core/student.hpp"

#include <cmath>

#include <fmt/format.h>

namespace learnsweep {

Student::Student(const RuleProcess& process, bool is_packed)
    : exchange(process.target().shape().counts(), is_packed),
      schedule_(process.schedule(), static_cast<double>(process.size())),
      process_(process),
      learner_(process.rule().field_learner()),
      moves_{{{&exchange.output}, {&exchange.bias}}},
      first_trained_(process.trained_outputs() > 0 ? 0 : 1),
      trained_count_((process.trained_biases() > 0 ? 2 : 1) - first_trained_),
      size_(static_cast<double>(process.size())),
      inverse_size_(1 / size_),
      batch_(process.stepping().batch),
      keeps_variance_(process.traits().variance.has_value()),
      is_typed_(process.is_typed()) {
  if (process.target().shape().has_outputs) return;
  // Output weights of 1 are not part of a saved state.
  for (std::size_t lane = 0; lane < (is_packed ? 1 : kMaxLanes); ++lane) {
    for (std::size_t k = 0; k < exchange.output.size(); ++k) exchange.output(k, lane) = 1;
  }
}

void Student::set(std::size_t lane, double variance, const Scalars& scalars) {
  exchange.variance[lane] = variance;
  for (std::size_t n = 0; n < exchange.output.size(); ++n)
    exchange.output(n, lane) = scalars.output(n);
  for (std::size_t k = 0; k < exchange.bias.size(); ++k) exchange.bias(k, lane) = scalars.bias(k);
  undefined_[lane] = {};
}

Scalars Student::scalars(std::size_t lane, const Chain& chain) const {
  std::array tables{&exchange.output, &exchange.bias};
  for (std::size_t n = first_trained_; const LaneTable& shown : chain.shown_scalars())
    tables.at(n++) = &shown;
  const auto numbers = [lane](const LaneTable& table) {
    std::vector<double> own(table.size());
    for (std::size_t n = 0; n < own.size(); ++n) own[n] = table(n, lane);
    return own;
  };
  return {process_.target().shape().has_outputs ? numbers(*tables[0]) : std::vector<double>(),
          numbers(*tables[1])};
}

void Student::check(std::size_t lane) const {
  const auto [alpha, field, label] = undefined_[lane];
  if (alpha < 0) return;
  throw UndefinedFormula(
      process_.traits().typed_key,
      fmt::format("alpha = {:.6g}, with h = {:.6g} and y = {:.6g}", alpha, field, label));
}

void Student::archive(std::size_t lane, Archive& archive, bool with_variance) {
  if (with_variance || keeps_variance_) archive(exchange.variance[lane]);
  if (UndefinedForce& met = undefined_[lane]; is_typed_) {
    for (double* number : {&met.alpha, &met.field, &met.label}) archive(*number);
  }
  if (process_.target().shape().has_outputs) {
    for (std::size_t n = 0; n < exchange.output.size(); ++n) archive(exchange.output(n, lane));
  }
  for (std::size_t k = 0; k < exchange.bias.size(); ++k) archive(exchange.bias(k, lane));
}

void Student::note_undefined_forces(std::int64_t step) {
  // Past this the weights have diverged already, and are the cause.
  constexpr double kLargestField = 1e12;
  const std::size_t students = exchange.force.size();
  for (std::size_t lane = 0; lane < exchange.count; ++lane) {
    bool is_sound = true;
    for (const LaneTable* table : {&exchange.field, &exchange.output, &exchange.bias}) {
      for (std::size_t n = 0; n < table->size(); ++n)
        is_sound = is_sound && std::abs((*table)(n, lane)) < kLargestField;
    }
    for (std::size_t k = 0; k < students && is_sound && undefined_[lane].alpha < 0; ++k) {
      if (std::isnan(exchange.force(k, lane)))
        undefined_[lane] = {static_cast<double>(step) / size_, exchange.field(k, lane),
                            exchange.label[lane]};
    }
  }
}

}  // namespace learnsweep
