// The variables of a condition, in all lanes at once.
#include <limits>

#include <fmt/format.h>

#include "models/spaces/overlap_states.hpp"

namespace learnsweep {
namespace {

template <class Value>
LaneStates::Reader by_pack(Value value) {
  return [value](std::size_t lanes, Lanes& values) {
    for (std::size_t i = 0; i < lanes; i += kPackSize) store(&values[i], value(i));
  };
}

}  // namespace

Pack OverlapStates::student_overlap(std::size_t k, std::size_t l, std::size_t i) const {
  Pack sum(0.0);
  const std::size_t first = shown_row(0);
  for (std::size_t j = 0; j < space_.width(first + std::min(k, l)); ++j)
    sum = fma(get(space_.entry(0, first + k, j), i), get(space_.entry(0, first + l, j), i), sum);
  return sum;
}

Pack OverlapStates::teacher_overlap(std::size_t k, std::size_t m, std::size_t i) const {
  const Lanes* const row = &space_.entry(0, shown_row(k), 0);
  const std::optional<Matrix>& basis = process_.target().shape().basis;
  if (!basis) return load(&row[m][i]);
  Pack sum(0.0);
  for (std::size_t n = 0; n <= m; ++n) sum += (*basis)(m, n) * load(&row[n][i]);
  return sum;
}

LaneStates::Reader OverlapStates::reader(const std::string& name) const {
  if (!shells_.empty()) return nullptr;
  if (name == "c")
    return by_pack([this](std::size_t i) { return load(&student_.exchange.variance[i]); });
  if (name == "r") return by_pack([this](std::size_t i) { return teacher_overlap(0, 0, i); });
  if (name == "q") {
    return by_pack([this](std::size_t i) {
      Pack q(0.0);
      for (std::size_t k = 0; k < students_; ++k) q += student_overlap(k, k, i);
      return select(xsimd::isnan(q), Pack(std::numeric_limits<double>::infinity()), q);
    });
  }
  if (name == "cosine") {
    return by_pack([this](std::size_t i) {
      const std::optional<Matrix>& basis = process_.target().shape().basis;
      Pack largest(0.0);
      for (std::size_t k = 0; k < students_; ++k) {
        const Pack q = student_overlap(k, k, i);
        for (std::size_t m = 0; m < teachers_; ++m) {
          const Pack cosine =
              abs(teacher_overlap(k, m, i)) / sqrt(basis ? q * basis->gram(m, m) : q);
          largest = select(cosine > largest, cosine, largest);
        }
      }
      return largest;
    });
  }
  if (const Target::LaneError error = process_.target().lane_error(); name == "eg" && error) {
    if (space_.rows() > 1) return nullptr;
    return [this, error](std::size_t lanes, Lanes& values) {
      error(lanes, space_.entry(0, 0, 0), space_.entry(0, 0, 1), values);
    };
  }
  for (std::size_t k = 0; k < students_; ++k) {
    if (name == fmt::format("v[{}]", k + 1) && !process_.averages())
      return by_pack([this, k](std::size_t i) { return load(&student_.exchange.output[k][i]); });
    for (std::size_t l = 0; l < std::max(students_, teachers_); ++l) {
      if (name == fmt::format("q[{},{}]", k + 1, l + 1))
        return by_pack([this, k, l](std::size_t i) { return student_overlap(k, l, i); });
      if (name == fmt::format("r[{},{}]", k + 1, l + 1))
        return by_pack([this, k, l](std::size_t i) { return teacher_overlap(k, l, i); });
    }
  }
  return nullptr;
}

}  // namespace learnsweep
