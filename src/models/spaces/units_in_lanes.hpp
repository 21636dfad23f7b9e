#pragma once

#include <algorithm>
#include <vector>

#include "models/spaces/dense_students.hpp"
#include "numerics/lane_algebra.hpp"

namespace learnsweep {

/// The faster space for many short vectors, without links. A row of lanes holds one component of
/// kMaxLanes students.
class UnitsInLanes final : public Space {
 public:
  static constexpr bool kAlwaysSavesVariance = false;

  explicit UnitsInLanes(DenseStudents& students)
      : Space(students.exchange.count, students.weights.size()),
        own_(students),
        size_(students.world.size()),
        rows_((students_ + kMaxLanes - 1) / kMaxLanes * size_) {
    placed();
  }

  bool begin_step() {
    if (diverged_) return false;
    xsimd::batch_bool<double> is_huge(false);
    for (std::size_t block = 0; block * kMaxLanes < students_; ++block) {
      Lanes& fields = own_.exchange.field[block] = {};
      add_combination(own_.example->x.first(size_), &rows_[block * size_], fields);
      for_each_pack(kMaxLanes,
                    [&](std::size_t i) { is_huge = is_huge || abs(get(fields, i)) > kHugeField; });
    }
    if (xsimd::any(is_huge)) {
      copy_to_vectors();
      diverged_ = own_.q() > kDivergenceThreshold;
    }
    return !diverged_;
  }
  Exchange& fields() { return own_.show({}); }

  void move(const Move& move) {
    const Pack keep(1 - move.shrinkage);
    const Pack scale(move.gain * move.scale);
    // The lanes beyond the last student must stay 0.
    std::fill(own_.exchange.force.at(students_),
              own_.exchange.force.at(rows_.size() / size_ * kMaxLanes), 0.0);
    Lanes* row = rows_.data();
    for (std::size_t block = 0; block * kMaxLanes < students_; ++block) {
      auto gains = zero_packs<kMaxLanes / kPackSize>();
      for_each_pack(kMaxLanes, [&](std::size_t i) {
        gains[i / kPackSize] = scale * get(own_.exchange.force[block], i);
      });
      for (const double x : own_.example->x.first(size_)) {
        for_each_pack(kMaxLanes, [&](std::size_t i) {
          put(*row, i, fma(gains[i / kPackSize], Pack(x), keep * get(*row, i)));
        });
        ++row;
      }
    }
  }
  static void end_step() {}

  [[nodiscard]] const std::vector<Vector>& shown() const {
    copy_to_vectors();
    return own_.weights;
  }
  void placed() {
    for_each_weight(*this, [](double& in_vector, double& in_lane) { in_lane = in_vector; });
  }
  void archive_students(Archive& archive) {
    archive(diverged_);
    for_each_weight(*this, [&](double& /*in_vector*/, double& in_lane) { archive(in_lane); });
  }
  void archive_sums(Archive& /*archive*/) {}

 private:
  static void for_each_weight(auto& self, const auto& body) {
    for (std::size_t k = 0; k < self.students_; ++k) {
      for (std::size_t j = 0; j < self.size_; ++j)
        body(self.own_.weights[k][j], self.rows_[k / kMaxLanes * self.size_ + j][k % kMaxLanes]);
    }
  }
  void copy_to_vectors() const {
    for_each_weight(*this, [](double& in_vector, double in_lane) { in_vector = in_lane; });
  }

  DenseStudents& own_;
  std::size_t size_;
  std::vector<Lanes> rows_;
  bool diverged_ = false;
};

}  // namespace learnsweep
