// The variables of a condition, in all lanes at once.
#include <limits>

#include <fmt/format.h>

#include "models/core/lanes.hpp"

namespace learnsweep {
namespace {

template <class Value>
LaneStates::Gauge by_pack(Value value) {
  return [value](std::size_t lanes, Lanes& values) {
    for (std::size_t i = 0; i < lanes; i += kPackSize) store(&values[i], value(i));
  };
}

}  // namespace

Pack RuleLanes::student_overlap(std::size_t k, std::size_t l, std::size_t i) const {
  Pack sum(0.0);
  for (std::size_t j = 0; j <= teachers_ + first_student_ + std::min(k, l); ++j) {
    sum = fma(load(&entries_[place_of(first_student_ + k, j)][i]),
              load(&entries_[place_of(first_student_ + l, j)][i]), sum);
  }
  return sum;
}

Pack RuleLanes::teacher_overlap(std::size_t k, std::size_t m, std::size_t i) const {
  const Lanes* const row = &along_[(first_student_ + k) * teachers_];
  const std::optional<Matrix>& basis = process_.target().shape().basis;
  if (!basis) return load(&row[m][i]);
  Pack sum(0.0);
  for (std::size_t n = 0; n <= m; ++n) sum += (*basis)(m, n) * load(&row[n][i]);
  return sum;
}

LaneStates::Gauge RuleLanes::gauge(const std::string& name) const {
  if (!shells_.empty()) return nullptr;
  if (name == "c") return by_pack([this](std::size_t i) { return load(&exchange_.variance[i]); });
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
    if (first_student_ > 0) return nullptr;
    return [this, error](std::size_t lanes, Lanes& values) {
      error(lanes, along_[0], across_[0], values);
    };
  }
  for (std::size_t k = 0; k < students_; ++k) {
    if (name == fmt::format("v[{}]", k + 1))
      return by_pack([this, k](std::size_t i) { return load(&exchange_.output[k][i]); });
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
