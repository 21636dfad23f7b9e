#pragma once

#include <algorithm>
#include <array>

#include "learnsweep/models/field_learner.hpp"
#include "learnsweep/models/schedule.hpp"
#include "learnsweep/numerics/simd.hpp"

// Many steps of the reduced engine with a rule compiled in, so that the state stays in registers.
// The bits are those of single steps.

namespace learnsweep {

/// With w = r B + p e and x = b B + z e + the rest, of squared length χ², the step w += gain·x.
[[gnu::always_inline]] inline void add_input(Pack& r, Pack& p, const Pack& gain, const Pack& b,
                                             const Pack& z, const Pack& rest) {
  const Pack in_plane = fma(gain, z, p);
  r = fma(gain, b, r);
  p = sqrt(fma(in_plane, in_plane, gain * gain * rest));
}

/// Whether `add_input` would change nothing. √(p²) is p unless the square leaves the range of
/// doubles.
[[gnu::always_inline]] inline bool leaves_as_it_is(const Pack& force, const Pack& p) {
  return xsimd::all(force == Pack(0.0) && p > Pack(1e-150) && p < Pack(1e150));
}

namespace detail {

/// What the schedules make of each step of a course.
struct Paces {
  struct Pace {
    double rate, scale, keep;
  };

  Paces(const RateSchedule& schedule, const Course& course) {
    const bool is_steady = schedule.decay == 0 && course.factors == nullptr;
    mask = is_steady ? 0 : kMaxLanes - 1;
    for (std::size_t s = course.from; s < (is_steady ? course.from + 1 : course.to); ++s) {
      const double alpha = static_cast<double>(course.step(s)) * course.inverse_size;
      const double factor = course.factors != nullptr ? course.factors[s] : 1;
      steps[s & mask] = {schedule.rate(alpha), factor * course.inverse_size,
                         1 - factor * (schedule.shrinkage(alpha) * course.inverse_size)};
    }
  }

  std::array<Pace, kMaxLanes> steps;
  std::size_t mask;
};

[[gnu::always_inline]] inline auto is_extreme(const Pack& r, const Pack& p) {
  const Pack length = fma(r, r, p * p);
  return length > Pack(kDivergenceThreshold) ||
         (length > Pack(0.0) && length < Pack(kVanishingLength));
}

/// One replica is a chain of square roots, which a step without force can skip.
template <class Rule>
std::size_t follow_sheet(const Rule& rule, const Paces& paces, const Course course) {
  const LaneExample& sheet = course.examples[0];
  const Lanes* const along = sheet.along.data();
  Pack r(course.r[0]);
  Pack p(course.p[0]);
  std::size_t s = course.from;
  while (s < course.to) {
    const auto [rate, scale, keep] = paces.steps[s & paces.mask];
    const Pack b(along[0][s]);
    const Pack z(along[1][s]);
    const Pack force = rule(fma(p, z, r * b), Pack(course.labels[0][s]));
    if (keep != 1) {
      r *= keep;
      p *= keep;
    }
    if (!leaves_as_it_is(force, p))
      add_input(r, p, rate * force * scale, b, z, Pack(sheet.rest[s]));
    if (course.step(s++) % kStepsPerLengthCheck == 0 && xsimd::any(is_extreme(r, p))) break;
  }
  store(course.r, r);
  store(course.p, p);
  return s;
}

template <std::size_t Width, class Rule>
std::size_t follow_lanes(const Rule& rule, const Paces& paces, const Course course) {
  constexpr std::size_t kPacks = std::max<std::size_t>(Width / kPackSize, 1);
  std::array<Pack, kPacks> r;
  std::array<Pack, kPacks> p;
  const auto each = [](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 16
    for (std::size_t n = 0; n < kPacks; ++n) body(n, n * kPackSize);
  };
  each([&](std::size_t n, std::size_t i) {
    r[n] = load(course.r + i);
    p[n] = load(course.p + i);
  });
  std::size_t s = course.from;
  for (bool must_stop = false; s < course.to && !must_stop; ++s) {
    const Paces::Pace pace = paces.steps[s & paces.mask];
    const LaneExample& example = course.examples[s];
    const Lanes* const along = example.along.data();
    each([&](std::size_t n, std::size_t i) __attribute__((always_inline)) {
      const Pack b = load(&along[0][i]);
      const Pack z = load(&along[1][i]);
      const Pack force = rule(fma(p[n], z, r[n] * b), load(&course.labels[s][i]));
      // The factor is off the chain that leads from one step to the next.
      r[n] *= pace.keep;
      p[n] *= pace.keep;
      add_input(r[n], p[n], pace.rate * force * pace.scale, b, z, load(&example.rest[i]));
    });
    if (course.step(s) % kStepsPerLengthCheck == 0)
      each([&](std::size_t n, std::size_t) { must_stop |= xsimd::any(is_extreme(r[n], p[n])); });
  }
  each([&](std::size_t n, std::size_t i) {
    store(course.r + i, r[n]);
    store(course.p + i, p[n]);
  });
  return s;
}

}  // namespace detail

/// `FieldLearner::follow` for a rule F(h, y).
template <class Rule>
std::size_t follow_course(const Rule& rule, const RateSchedule& schedule, const Course& course) {
  const detail::Paces paces(schedule, course);
  const std::size_t lanes = course.examples[0].lanes;
  if (course.is_sheet) return detail::follow_sheet(rule, paces, course);
  if (lanes <= 4) return detail::follow_lanes<4>(rule, paces, course);
  if (lanes <= 8) return detail::follow_lanes<8>(rule, paces, course);
  if (lanes <= 16) return detail::follow_lanes<16>(rule, paces, course);
  return detail::follow_lanes<kMaxLanes>(rule, paces, course);
}

}  // namespace learnsweep
