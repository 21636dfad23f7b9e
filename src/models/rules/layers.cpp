#include "models/rules/layers.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_math.hpp"
#include "models/core/overlaps.hpp"

namespace learnsweep {
namespace {

/// Unlike Lanes, it is not cleared at every step.
using LaneRow = std::array<double, kMaxLanes>;

/// A number of the table, as `LaneTable::packs` wants it.
const double* row_of(const LaneTable& table, std::size_t n, LaneRow& spare) {
  if (!table.is_packed()) return table.at(n);
  store(spare.data(), Pack(table(n, 0)));
  return spare.data();
}

/// Joins each example's numbers into one, in order.
template <class Join>
void fold(const LaneTable& table, std::size_t lanes, LaneRow& result, const Join& join) {
  for_each_pack(lanes, [&](std::size_t i) {
    const auto number = [&](std::size_t n) {
      return table.is_packed() ? Pack(table(n, 0)) : load(table.at(n) + i);
    };
    Pack all = number(0);
    for (std::size_t n = 1; n < table.size(); ++n) all = join(all, number(n));
    store(&result[i], all);
  });
}

/// Turns the outputs f into δ_c = [c = y] − softmax(f)_c.
void softmax_descent(const LaneTable& outputs, Exchange& exchange) {
  const std::size_t lanes = exchange.count;
  double* const score = exchange.score.at();
  LaneRow all;
  fold(outputs, lanes, all, [](const Pack& a, const Pack& b) { return max(a, b); });
  outputs.packs(lanes, [&, from = outputs.at()](std::size_t i, std::size_t lane) {
    const Pack gap = load(from + i) - load(&all[lane]);
    // The second term keeps a NaN, which the clamp would hide.
    store(score + i, clamped_exp(gap) + 0.0 * gap);
  });
  fold(exchange.score, lanes, all, std::plus());
  for_each_pack(lanes, [&](std::size_t i) { store(&all[i], -1.0 / load(&all[i])); });
  outputs.packs(lanes, [&](std::size_t i, std::size_t lane) {
    store(score + i, load(score + i) * load(&all[lane]));
  });
  for (std::size_t lane = 0; lane < lanes; ++lane)
    exchange.score(static_cast<std::size_t>(exchange.label[lane]), lane) += 1;
}

/// From the force on each unit's field.
template <class Force>
void set_forces(double rate, Exchange& exchange, const Force& force) {
  const bool has_biases = exchange.bias.size() > 0;
  exchange.force.packs(exchange.count,
                       [&, on_vectors = exchange.force.at(), on_biases = exchange.bias_force.at()](
                           std::size_t i, std::size_t /*lane*/) {
                         const Pack own = force(i);
                         store(on_vectors + i, rate * own);
                         if (has_biases) store(on_biases + i, own);
                       });
}

}  // namespace

const LaneTable& shifted_fields(Exchange& exchange) {
  if (exchange.bias.size() == 0) return exchange.field;
  exchange.field.packs(exchange.count,
                       [field = exchange.field.at(), bias = exchange.bias.at(),
                        sum = exchange.shifted.at()](std::size_t i, std::size_t /*lane*/) {
                         store(sum + i, load(field + i) + load(bias + i));
                       });
  return exchange.shifted;
}

void activate_units(const UnitFunction& activation, const LaneTable& fields, Exchange& exchange) {
  fields.for_each_run(exchange.count, [&](std::size_t first, std::size_t count) {
    activation.apply(count, fields.at() + first, exchange.value.at() + first,
                     exchange.force.at() + first);
  });
}

void subtract_output(const Exchange& exchange, std::size_t first, double* from) {
  const double* const weights = exchange.output.at(first);
  const double* const values = exchange.value.at();
  if (!exchange.value.is_packed()) {
    exchange.value.packs(exchange.count, [=](std::size_t i, std::size_t lane) {
      store(from + lane, load(from + lane) - load(weights + i) * load(values + i));
    });
    return;
  }
  // A few units are summed in turn, as on the reduced engine.
  const std::size_t units = exchange.value.size();
  const std::size_t many = units > kMaxUnits ? units / kPadding * kPadding : 0;
  double rest = many > 0 ? *from - dot({weights, many}, {values, many}) : *from;
  for (std::size_t k = many; k < units; ++k) rest -= weights[k] * values[k];
  store(from, Pack(rest));
}

void propagate(const double* descent, double rate, bool trains_outputs, Exchange& exchange) {
  const double* const weight = exchange.output.at();
  const double* const value = exchange.value.at();
  double* const force = exchange.force.at();
  double* const on_outputs = exchange.output_force.at();
  double* const on_biases = exchange.bias.size() > 0 ? exchange.bias_force.at() : nullptr;
  exchange.force.packs(exchange.count, [=](std::size_t i, std::size_t lane) {
    const Pack delta = load(descent + lane);
    const Pack slope = load(weight + i) * load(force + i);
    store(force + i, rate * delta * slope);
    if (trains_outputs) store(on_outputs + i, delta * load(value + i));
    if (on_biases != nullptr) store(on_biases + i, delta * slope);
  });
}

void descend_softmax(const UnitFunction* activation, double rate, bool trains_outputs,
                     Exchange& exchange) {
  const LaneTable& fields = shifted_fields(exchange);
  LaneTable& scores = exchange.score;
  if (activation == nullptr) {
    softmax_descent(fields, exchange);
    return set_forces(rate, exchange, [&](std::size_t i) { return load(scores.at() + i); });
  }
  const std::size_t lanes = exchange.count;
  const std::size_t units = fields.size();
  activate_units(*activation, fields, exchange);
  LaneRow row;
  for (std::size_t c = 0; c < scores.size(); ++c) {
    for_each_pack(lanes, [&](std::size_t i) { store(&row[i], Pack(0.0)); });
    subtract_output(exchange, c * units, row.data());
    // In a packed table the later classes overwrite what this leaves in their places.
    for_each_pack(lanes, [&](std::size_t i) { store(scores.at(c) + i, -load(&row[i])); });
  }
  softmax_descent(scores, exchange);
  double* const pull = exchange.pull.at();
  const double* const value = exchange.value.at();
  for (std::size_t c = 0; c < scores.size(); ++c) {
    const double* const descent = row_of(scores, c, row);
    const double* const weight = exchange.output.at(c * units);
    double* const on_outputs = exchange.output_force.at(c * units);
    fields.packs(lanes, [=](std::size_t i, std::size_t lane) {
      const Pack delta = load(descent + lane);
      store(pull + i, fma(delta, load(weight + i), c == 0 ? Pack(0.0) : load(pull + i)));
      if (trains_outputs) store(on_outputs + i, delta * load(value + i));
    });
  }
  set_forces(rate, exchange,
             [&](std::size_t i) { return load(pull + i) * load(exchange.force.at() + i); });
}

}  // namespace learnsweep
