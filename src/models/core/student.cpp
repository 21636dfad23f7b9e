#include "models/core/student.hpp"

#include <cmath>

#include <fmt/format.h>

namespace learnsweep {

Student::Student(const RuleProcess& process)
    : exchange(process.students()),
      schedule_(process.schedule(), static_cast<double>(process.size())),
      process_(process),
      learner_(process.rule().field_learner()),
      output_forces_(exchange.output_force.data(), process.trained_outputs()),
      size_(static_cast<double>(process.size())),
      inverse_size_(1 / size_),
      batch_(process.stepping().batch),
      keeps_variance_(process.traits().variance.has_value()),
      is_typed_(process.is_typed()) {}

void Student::set(std::size_t lane, double variance, std::span<const double> outputs) {
  exchange.variance[lane] = variance;
  for (std::size_t k = 0; k < exchange.output.size(); ++k)
    exchange.output[k][lane] = outputs.empty() ? 1 : outputs[k];
  undefined_[lane] = {};
}

std::vector<double> Student::outputs(std::size_t lane) const {
  std::vector<double> outputs(process_.target().shape().has_outputs ? process_.students() : 0);
  for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k] = exchange.output[k][lane];
  return outputs;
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
  if (!process_.target().shape().has_outputs) return;
  for (Lanes& weight : exchange.output) archive(weight[lane]);
}

void Student::note_undefined_forces(std::int64_t step) {
  // Past this the weights have diverged already, and are the cause.
  constexpr double kLargestField = 1e12;
  const std::size_t students = exchange.force.size();
  for (std::size_t lane = 0; lane < exchange.count; ++lane) {
    bool is_sound = true;
    for (std::size_t k = 0; k < students; ++k) {
      is_sound =
          is_sound &&
          std::abs(exchange.field[k][lane]) + std::abs(exchange.output[k][lane]) < kLargestField;
    }
    for (std::size_t k = 0; k < students && is_sound && undefined_[lane].alpha < 0; ++k) {
      if (std::isnan(exchange.force[k][lane]))
        undefined_[lane] = {static_cast<double>(step) / size_, exchange.field[k][lane],
                            exchange.label[lane]};
    }
  }
}

}  // namespace learnsweep
