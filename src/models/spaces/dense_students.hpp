#pragma once

#include <span>
#include <vector>

#include "models/core/student.hpp"

namespace learnsweep {

/// Only the first lane counts, but a Pack that is loaded just after one number was stored waits.
inline void repeat(Lanes& lanes, double value) {
  put(lanes, 0, Pack(value));
}

/// The students as N-vectors, and the example that they are learning.
struct DenseStudents {
  /// Completes the exchange, given the students' fields.
  [[gnu::always_inline]] Exchange& show(std::span<const double> fields) const {
    const Rule::Traits& traits = process.traits();
    if (exchange.field.is_packed()) {
      gather(fields.size(), exchange.field.at(), [=](std::size_t k) { return fields[k]; });
    } else {
      for (std::size_t k = 0; k < fields.size(); ++k) repeat(exchange.field[k], fields[k]);
    }
    repeat(exchange.label, process.target().label(*example));
    if (traits.reads_length) repeat(exchange.squared_length, q());
    if (traits.reads_overlap) repeat(exchange.overlap, r());
    repeat(exchange.input_norm, example->squared_length * inverse_size);
    return exchange;
  }

  [[nodiscard]] double r() const {
    return world.features ? Overlaps::of(std::span(weights).first(1), world).along(0, 0)
                          : world.overlap(weights[0], world.teachers[0]);
  }
  [[nodiscard]] double q() const {
    if (world.features) return Overlaps::of(weights, world).squared_length();
    double sum = 0;
    for (const Vector& student : weights) sum += world.overlap(student, student);
    return sum;
  }

  const RuleProcess& process;
  const World& world;
  Exchange& exchange;
  std::vector<Vector> weights = process.target().start_weights(world);
  double inverse_size = 1 / static_cast<double>(world.size());
  const Example* example = nullptr;
};

}  // namespace learnsweep
