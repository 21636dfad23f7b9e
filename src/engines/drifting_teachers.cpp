#include "engines/drifting_teachers.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/features.hpp"

namespace learnsweep {

DriftingTeachers::DriftingTeachers(World& world, const TeacherDrift& drift)
    : world_(world.features ? world.features->latent() : world),
      interval_(drift.interval),
      towards_(drift.rate > 0 ? world.teachers.size() : 0),
      squared_lengths_(towards_.size()),
      parts_(2 * towards_.size()),
      normals_(world_.key, Purpose::teacher_drift) {
  const double exponent =
      -drift.rate * static_cast<double>(interval_) / static_cast<double>(world.size());
  cosine_ = std::exp(exponent);
  sine_ = std::sqrt(-std::expm1(2 * exponent));
  for (Vector& direction : towards_) direction.resize(padded(world_.size()));
}

void DriftingTeachers::archive(Archive& archive) {
  for (std::size_t m = 0; m < towards_.size(); ++m)
    archive(std::span(world_.teachers[m]).first(world_.size()));
}

void DriftingTeachers::turn(std::int64_t update) {
  constexpr std::int64_t kTurnsPerRepair = 64;
  draw(update);
  for (std::size_t m = 0; m < towards_.size(); ++m) straighten(m);
  for (std::size_t m = 0; m < towards_.size(); ++m)
    scale_and_add(cosine_, world_.teachers[m], sine_ / std::sqrt(squared_lengths_[m]), towards_[m]);
  if ((update + 1) % kTurnsPerRepair == 0) restore_orthonormality();
}

void DriftingTeachers::draw(std::int64_t update) {
  normals_.draw_to(update, [&](VectorStream& stream, std::int64_t /*number*/, bool /*is_first*/) {
    for (Vector& direction : towards_) stream.normals(direction);
  });
  for (Vector& direction : towards_)
    std::ranges::fill(std::span(direction).subspan(world_.size()), 0.0);
}

void DriftingTeachers::straighten(std::size_t m) {
  const std::size_t count = towards_.size();
  Vector& direction = towards_[m];
  double& left = squared_lengths_[m];
  // A pass that removes most of the direction leaves its rounding errors, so another follows.
  double whole = 0;
  do {
    left = whole = project_with_length(world_.teachers, direction, parts_.data());
    if (m > 0) project(std::span(towards_).first(m), direction, &parts_[count]);
    for (std::size_t n = 0; n < count + m; ++n) {
      const double share = n < count ? parts_[n] : parts_[n] / squared_lengths_[n - count];
      scale_and_add(1, direction, -share, n < count ? world_.teachers[n] : towards_[n - count]);
      left -= share * parts_[n];
    }
  } while (left < whole / 4);
}

void DriftingTeachers::restore_orthonormality() {
  std::vector<Vector>& teachers = world_.teachers;
  for (std::size_t m = 0; m < teachers.size(); ++m) {
    for (std::size_t n = 0; n < m; ++n)
      scale_and_add(1, teachers[m], -dot(teachers[n], teachers[m]), teachers[n]);
    scale(teachers[m], 1 / std::sqrt(dot(teachers[m], teachers[m])));
  }
}

}  // namespace learnsweep
