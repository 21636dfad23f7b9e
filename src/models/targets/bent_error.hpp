#pragma once

#include <memory>

#include "models/averages/field_function.hpp"
#include "models/averages/field_setting.hpp"

namespace learnsweep {

/// `eg` on a regression whose labels are not the teacher's field plus a noise: half the mean
/// squared difference between the student's answer and the label's mean. The answer is h, or the
/// label's mean under the student's model if it has one. Threads may share it.
class BentError {
 public:
  explicit BentError(const FieldSetting& setting);
  ~BentError();

  [[nodiscard]] double normal_mean(const Overlap& overlap) const;
  [[nodiscard]] FieldFunction as_function() const;

 private:
  class MeanLabel;

  std::shared_ptr<const MeanLabel> label_;
  std::shared_ptr<const MeanLabel> answer_;
};

}  // namespace learnsweep
