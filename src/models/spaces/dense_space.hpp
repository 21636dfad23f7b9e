#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/spaces/dense_mixing.hpp"
#include "models/spaces/dense_students.hpp"

namespace learnsweep {

/// Any number of students, with any links.
class DenseSpace : public Space {
 public:
  static constexpr bool kAlwaysSavesVariance = false;

  explicit DenseSpace(DenseStudents& students)
      : Space(students.exchange.count, students.weights.size()),
        own_(students),
        memories_(students.process.memories()),
        fields_(students.weights.size()),
        lifts_(students.process.lifts_vanishing_weights()) {
    for (std::vector<Vector>& memory : memories_) memory = zeros();
    if (students.process.stepping().collects()) collected_ = zeros();
    if (students.process.averages()) averages_ = zeros();
  }

  /// False once the students have diverged. They then stay as they are, past the threshold.
  bool begin_step() {
    if (diverged_) return false;
    project(own_.weights, own_.example->x, fields_.data());
    const auto is_huge = [](double field) { return std::abs(field) > kHugeField; };
    if (std::ranges::any_of(fields_, is_huge)) diverged_ = own_.q() > kDivergenceThreshold;
    return !diverged_;
  }
  Exchange& fields() { return own_.show(fields_); }

  void move(const Move& move) {
    for (std::size_t k = 0; k < students(); ++k) {
      const double keep = move.keeps != nullptr ? move.keeps[k][0] : 1 - move.shrinkage;
      const auto [factor, vector] = input_for(k);
      if (move.mixing.factors != nullptr) {
        std::array<double*, kMaxMemories + 1> sets{};
        for (std::size_t n = 0; n <= move.mixing.memories; ++n)
          sets[n] = vectors(move.set_at(n))[k].data();
        mix_vectors(move, keep, sets, factor, vector);
      } else if (const double gain = move.gain * move.scale * factor; gain != 0 || keep != 1) {
        scale_and_add(keep, own_.weights[k], gain, vector);
      }
    }
    for (Vector& sum : collected_) std::ranges::fill(sum, 0.0);
  }

  void end_step() {
    // A field this small is the first sign of a student that vanishes.
    if (lifts_ && std::abs(fields_[0]) < 1e-90 && own_.example->step % kStepsPerLengthCheck == 0)
      lift();
  }

  /// Averages would hide that the students have diverged.
  [[nodiscard]] const std::vector<Vector>& shown() const {
    return averages_.empty() || diverged_ ? own_.weights : averages_;
  }

  void squared_length(std::size_t k, Lanes& out) override {
    repeat(out, dot(own_.weights[k], own_.weights[k]));
  }

  void along_direction(std::size_t k, const Move& move, Lanes& out) override {
    const auto [factor, vector] = input_for(k);
    const Vector& student = own_.weights[k];
    double sum = move.scale * factor * (collected_.empty() ? fields_[k] : dot(student, vector));
    if (const Mixing& mixing = move.mixing; mixing.factors != nullptr) {
      sum *= mixing(mixing.memories, mixing.memories + 1);
      for (std::size_t place = 0; place <= mixing.memories; ++place) {
        if (const double share = mixing(mixing.memories, place); share != 0)
          sum += share * dot(student, vectors(move.set_at(place))[k]);
      }
    }
    repeat(out, sum);
  }

  void scale(VectorSet set, std::size_t k, const Lanes& factor) override {
    learnsweep::scale(vectors(set)[k], factor[0]);
  }

  void average(double share) override {
    for (std::size_t k = 0; k < students(); ++k) {
      double* const mean = averages_[k].data();
      const Vector& now = own_.weights[k];
      for (std::size_t i = 0; i < now.size(); i += kPackSize)
        store(mean + i, averaged(load(mean + i), share, load(&now[i])));
    }
  }

  WeightArrays arrays(std::size_t k) override {
    WeightArrays arrays{own_.world.size(), own_.weights[k], collected_[k], {}};
    for (std::size_t n = 0; n < std::min(memories_.size(), kMaxMemories); ++n)
      arrays.memories[n] = memories_[n][k].data();
    return arrays;
  }

  void collect(double scale) override {
    for (std::size_t k = 0; k < students(); ++k) {
      const double gain = scale * own_.exchange.force(k, 0);
      if (gain != 0) scale_and_add(1, collected_[k], gain, own_.example->x);
    }
  }

  void placed() { diverged_ = false; }

  void archive_students(Archive& archive) {
    archive(diverged_);
    archive_each(own_.weights, archive);
  }
  void archive_sums(Archive& archive) {
    for (std::vector<Vector>& memory : memories_) archive_each(memory, archive);
    if (own_.process.stepping().batch > 1) archive_each(collected_, archive);
    archive_each(averages_, archive);
  }

 protected:
  DenseStudents& own_;
  std::vector<Vector> collected_;
  bool diverged_ = false;

 private:
  [[nodiscard]] std::vector<Vector> zeros() const {
    std::vector<Vector> set(students());
    for (Vector& vector : set) vector.resize(own_.weights[0].size());
    return set;
  }
  std::vector<Vector>& vectors(VectorSet set) {
    if (set == kAverages) return averages_;
    return set == kStudents ? own_.weights : memories_[set];
  }

  void lift() {
    const double length = dot(own_.weights[0], own_.weights[0]);
    if (!(length > 0 && length < kVanishingLength)) return;
    const auto lift_each = [&](std::vector<Vector>& set) {
      for (Vector& vector : set) learnsweep::scale(vector, std::sqrt(kLiftedLength / length));
    };
    lift_each(own_.weights);
    lift_each(collected_);
    std::ranges::for_each(memories_, lift_each);
    if (!averages_.empty() && dot(averages_[0], averages_[0]) < kVanishingAverage)
      lift_each(averages_);
  }

  /// F_k·x, or what was collected for it, as a factor and a vector.
  std::pair<double, std::span<const double>> input_for(std::size_t k) {
    if (!collected_.empty()) return {1, collected_[k]};
    return {own_.exchange.force(k, 0), own_.example->x};
  }

  void archive_each(std::vector<Vector>& vectors, Archive& archive) const {
    for (Vector& vector : vectors) archive(std::span(vector).first(own_.world.size()));
  }

  std::vector<std::vector<Vector>> memories_;
  std::vector<Vector> averages_;
  std::vector<double> fields_;
  bool lifts_;
};

}  // namespace learnsweep
