#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "models/spaces/dense_students.hpp"

namespace learnsweep {

/// The faster space for many short vectors, without links. A row of lanes holds one component of
/// kMaxLanes students. A move waits for the next fields, so that both take one pass.
class UnitsInLanes final : public Space {
 public:
  static constexpr bool kAlwaysSavesVariance = false;

  explicit UnitsInLanes(DenseStudents& students)
      : Space(students.exchange.count, students.weights.size()),
        own_(students),
        size_(students.world.size()),
        rows_((students_ + kMaxLanes - 1) / kMaxLanes * size_),
        gains_(rows_.size() / size_),
        moved_along_(size_) {
    placed();
  }

  bool begin_step() {
    if (diverged_) return false;
    if (keep_ == 1 ? move_and_project<false>(own_.example->x)
                   : move_and_project<true>(own_.example->x)) {
      copy_to_vectors();
      diverged_ = own_.q() > kDivergenceThreshold;
    }
    return !diverged_;
  }
  Exchange& fields() { return own_.show({}); }

  void move(const Move& move) {
    keep_ = 1 - move.shrinkage;
    const Pack scale(move.gain * move.scale);
    // The lanes beyond the last student must stay 0.
    LaneTable& forces = own_.exchange.force;
    std::fill(forces.at(students_), forces.at(gains_.size() * kMaxLanes), 0.0);
    for (std::size_t block = 0; block < gains_.size(); ++block) {
      for_each_pack(kMaxLanes,
                    [&](std::size_t i) { put(gains_[block], i, scale * get(forces[block], i)); });
    }
    std::ranges::copy(own_.example->x.first(size_), moved_along_.begin());
  }
  static void end_step() {}

  [[nodiscard]] const std::vector<Vector>& shown() {
    finish_move();
    copy_to_vectors();
    return own_.weights;
  }
  void placed() {
    finish_move();
    for_each_weight([](double in_vector, double& in_lane) { in_lane = in_vector; });
  }
  void archive_students(Archive& archive) {
    finish_move();
    archive(diverged_);
    for_each_weight([&](double /*in_vector*/, double& in_lane) { archive(in_lane); });
  }
  void archive_sums(Archive& /*archive*/) {}

 private:
  /// Returns whether a field is huge.
  template <bool Shrinks>
  bool move_and_project(std::span<const double> x) {
    constexpr std::size_t kPacks = 4;
    const Pack keep(std::exchange(keep_, 1));
    const double* const along = moved_along_.data();
    const std::size_t size = size_;
    xsimd::batch_bool<double> is_huge(false);
    for (std::size_t k = 0; k < students_; k += kPacks * kPackSize) {
      double* const waiting = &gains_[k / kMaxLanes][k % kMaxLanes];
      double* row = &rows_[k / kMaxLanes * size][k % kMaxLanes];
      auto sums = zero_packs<kPacks>();
      std::array<Pack, kPacks> gains;
      for (std::size_t n = 0; n < kPacks; ++n) gains[n] = load(waiting + n * kPackSize);
      for (std::size_t j = 0; j < size; ++j, row += kMaxLanes) {
        const Pack last(along[j]);
        const Pack next(x[j]);
#pragma GCC unroll 4
        for (std::size_t n = 0; n < kPacks; ++n) {
          const Pack old = load(row + n * kPackSize);
          const Pack weight = fma(gains[n], last, Shrinks ? keep * old : old);
          store(row + n * kPackSize, weight);
          sums[n] = fma(weight, next, sums[n]);
        }
      }
      for (std::size_t n = 0; n < kPacks; ++n) {
        store(own_.exchange.field.at(k + n * kPackSize), sums[n]);
        is_huge = is_huge || abs(sums[n]) > kHugeField;
      }
    }
    std::ranges::fill(moved_along_, 0.0);
    return xsimd::any(is_huge);
  }
  void finish_move() {
    move_and_project<true>(moved_along_);
  }

  void for_each_weight(const auto& body) {
    for (std::size_t k = 0; k < students_; ++k) {
      for (std::size_t j = 0; j < size_; ++j)
        body(own_.weights[k][j], rows_[k / kMaxLanes * size_ + j][k % kMaxLanes]);
    }
  }
  void copy_to_vectors() {
    for_each_weight([](double& in_vector, double in_lane) { in_vector = in_lane; });
  }

  DenseStudents& own_;
  std::size_t size_;
  std::vector<Lanes> rows_;
  // The move that waits: w_k ← keep·w_k + gain_k·x.
  double keep_ = 1;
  std::vector<Lanes> gains_;
  std::vector<double> moved_along_;  ///< x, or else 0
  bool diverged_ = false;
};

}  // namespace learnsweep
