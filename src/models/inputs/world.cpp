#include "learnsweep/models/examples.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "learnsweep/models/input_law.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"

namespace learnsweep {
namespace {

Vector draw_normals(const World& world, Purpose purpose, std::uint64_t index) {
  if (world.normal_vector) return world.normal_vector(purpose, index);
  Vector vector(padded(world.size()));
  VectorStream(world.key, purpose, index).normals(vector);
  std::ranges::fill(std::span(vector).subspan(world.size()), 0.0);
  return vector;
}

Vector orthonormal_part(const World& world, Vector direction, std::span<const Vector> others) {
  // The second pass removes what rounding left of the first.
  for (int pass = 0; pass < 2; ++pass) {
    for (const auto basis : {std::span(world.teachers), others}) {
      for (const Vector& unit : basis)
        scale_and_add(1, direction, -world.overlap(unit, direction), unit);
    }
    scale(direction, 1 / std::sqrt(world.overlap(direction, direction)));
  }
  return direction;
}

}  // namespace

void World::spread(std::span<double> x) const {
  const bool is_ready = !spreads.empty();
  for (std::size_t i = 0; i < variances.size(); i += kPackSize)
    store(&x[i], load(&x[i]) * (is_ready ? load(&spreads[i]) : sqrt(load(&variances[i]))));
}

double World::overlap(std::span<const double> u, std::span<const double> v) const {
  return dot(u, v, variances);
}

Vector World::orthogonal_direction(Purpose purpose, std::uint64_t index,
                                   std::span<const Vector> others) const {
  return orthonormal_part(*this, draw_normals(*this, purpose, index), others);
}

void World::add_teacher(std::span<const double> component_variances) {
  Vector teacher = draw_normals(*this, Purpose::teacher, teachers.size());
  std::size_t room = component_variances.empty() ? size() : 0;
  for (std::size_t i = 0; i < component_variances.size(); ++i) {
    teacher[i] *= std::sqrt(component_variances[i]);
    room += teacher[i] != 0 ? 1 : 0;
  }
  if (room <= teachers.size())
    throw std::runtime_error("teacher_spectrum leaves fewer components than there are teachers");
  teachers.push_back(orthonormal_part(*this, std::move(teacher), {}));
}

bool World::add_teacher_along(Vector direction) {
  const double whole = overlap(direction, direction);
  Vector rest = direction;
  for (const Vector& unit : teachers) scale_and_add(1, rest, -overlap(unit, rest), unit);
  if (!(overlap(rest, rest) > 1e-20 * whole)) return false;
  teachers.push_back(orthonormal_part(*this, std::move(direction), {}));
  return true;
}

Vector World::random_direction(Purpose purpose, std::uint64_t index) const {
  Vector direction = draw_normals(*this, purpose, index);
  scale(direction, 1 / std::sqrt(overlap(direction, direction)));
  return direction;
}

World draw_world(const StreamKey& key, const InputLaw& law, std::size_t teachers) {
  World world{.key = key, .variances = law.variances(key.size)};
  world.spreads = world.variances;
  for (double& spread : world.spreads) spread = std::sqrt(spread);
  const Vector teacher_variances = law.teacher_variances(key.size);
  for (std::size_t m = 0; m < teachers; ++m) {
    if (Vector fixed = law.fresh().fixed_teacher(key.size, m); fixed.empty()) {
      world.add_teacher(teacher_variances);
    } else if (!world.add_teacher_along(std::move(fixed))) {
      throw std::runtime_error("teacher_components gives teachers that are linearly dependent");
    }
  }
  return world;
}

}  // namespace learnsweep
