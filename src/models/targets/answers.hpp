#pragma once

#include <vector>

#include "models/core/target.hpp"
#include "models/targets/setting.hpp"

namespace learnsweep {

/// One student's answers to kMaxLanes inputs at a time.
class StudentAnswers {
 public:
  /// Both must outlive it.
  StudentAnswers(const StudentForm& student, const Scalars& scalars);

  /// The caller fills these in, and then calls `find`.
  [[nodiscard]] std::vector<Lanes>& fields() { return fields_; }
  /// Returns f, or the first class with the highest output.
  const Lanes& find();
  /// Then the chance of not answering these classes, if it guesses among equal outputs.
  void find_mistakes(const Lanes& classes, Lanes& mistakes) const;
  /// The time of one answer, on the reference machine.
  static double nanoseconds(const StudentForm& student);

 private:
  Lanes answers_;
  Lanes highest_;
  const StudentForm& student_;
  const Scalars& scalars_;
  std::vector<Lanes> fields_;
  std::vector<double> outputs_;
  std::vector<Lanes> values_;
  std::vector<Lanes> scores_;
};

}  // namespace learnsweep
