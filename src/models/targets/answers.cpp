#include "models/targets/answers.hpp"

#include <algorithm>

#include "models/update/space.hpp"
#include "numerics/products.hpp"

namespace learnsweep {

StudentAnswers::StudentAnswers(const StudentForm& student, const Scalars& scalars)
    : student_(student),
      scalars_(scalars),
      fields_(student.units),
      outputs_(scalars.outputs),
      values_(student.units),
      scores_(std::max<std::size_t>(student.classes, 1)) {
  if (outputs_.empty()) outputs_.resize(student.units, 1);
}

const Lanes& StudentAnswers::find() {
  const bool is_direct = student_.kind == StudentForm::Kind::field_for_each_class;
  std::vector<Lanes>& values = is_direct ? scores_ : values_;
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const Pack bias(scalars_.bias(k));
    Lanes shifted;
    for_each_pack(kMaxLanes, [&](std::size_t i) { put(shifted, i, get(fields_[k], i) + bias); });
    student_.activation->apply(kMaxLanes, &shifted[0], &values[k][0]);
  }
  if (!is_direct) {
    const std::size_t units = fields_.size();
    add_product(
        0, {&scores_[0][0], kMaxLanes},
        {scores_.size(), units, kMaxLanes, {outputs_.data(), units}, 1, &values_[0][0], kMaxLanes});
  }
  if (student_.classes == 0) return scores_[0];
  highest_ = scores_[0];
  answers_ = {};
  for (std::size_t c = 1; c < scores_.size(); ++c) {
    for_each_pack(kMaxLanes, [&](std::size_t i) {
      const auto is_higher = get(scores_[c], i) > get(highest_, i);
      put(answers_, i, select(is_higher, Pack(static_cast<double>(c)), get(answers_, i)));
      put(highest_, i, select(is_higher, get(scores_[c], i), get(highest_, i)));
    });
  }
  return answers_;
}

void StudentAnswers::find_mistakes(const Lanes& classes, Lanes& mistakes) const {
  for_each_pack(kMaxLanes, [&](std::size_t i) {
    Pack equals(0.0);
    Pack hits(0.0);
    for (std::size_t c = 0; c < scores_.size(); ++c) {
      // A NaN stays one.
      const Pack score = get(scores_[c], i);
      const Pack is_highest = select(score == get(highest_, i), Pack(1.0), 0.0 * score);
      equals += is_highest;
      hits += select(get(classes, i) == Pack(static_cast<double>(c)), is_highest, Pack(0.0));
    }
    put(mistakes, i, 1.0 - hits / equals);
  });
}

double StudentAnswers::nanoseconds(const StudentForm& student) {
  const bool is_direct = student.kind == StudentForm::Kind::field_for_each_class;
  const auto classes = static_cast<double>(student.classes);
  return 0.6 * classes +
         static_cast<double>(student.units) *
             (0.4 + student.activation->nanoseconds(false) + (is_direct ? 0 : 0.06 * classes));
}

}  // namespace learnsweep
