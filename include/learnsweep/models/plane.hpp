#pragma once

#include <algorithm>
#include <array>

#include "learnsweep/models/field_learner.hpp"
#include "learnsweep/models/schedule.hpp"
#include "learnsweep/models/step.hpp"
#include "learnsweep/numerics/simd.hpp"

// Many steps of the reduced engine with one field, compiled so that the state stays in registers.
// The bits are those of single steps.

namespace learnsweep {

/// The space of one student w = r B + p e beside one teacher, for a Pack of replicas. The input is
/// x = b B + z e + the rest, of squared length χ², so the step w′ = w + f x gives
///
///     r′ = r + f b        p′ = √((p + f z)² + f² χ²)
struct Plane {
  /// w ← keep·w + rate·force·scale·x
  struct Move {
    Pack force;
    double rate, scale, keep;
  };

  Pack r;
  Pack p;
  Pack b = Pack(0.0);
  Pack z = Pack(0.0);
  Pack rest = Pack(0.0);

  [[nodiscard, gnu::always_inline]] Pack fields() const { return fma(p, z, r * b); }
  [[nodiscard, gnu::always_inline]] Pack squared_length() const { return fma(r, r, p * p); }

  [[gnu::always_inline]] void add(const Pack& gain) {
    const Pack in_plane = fma(gain, z, p);
    r = fma(gain, b, r);
    p = sqrt(fma(in_plane, in_plane, gain * gain * rest));
  }

  [[gnu::always_inline]] void move(const Move& move) {
    // The factor is off the chain that leads from one step to the next.
    r *= move.keep;
    p *= move.keep;
    add(move.rate * move.force * move.scale);
  }

  [[nodiscard, gnu::always_inline]] bool is_extreme() const {
    const Pack length = squared_length();
    return xsimd::any(length > Pack(kDivergenceThreshold) ||
                      (length > Pack(0.0) && length < Pack(kVanishingLength)));
  }
};

/// One replica is a chain of square roots, which a step without force can skip.
struct LonePlane : Plane {
  [[gnu::always_inline]] void move(const Move& move) {
    if (move.keep != 1) {
      r *= move.keep;
      p *= move.keep;
    }
    // √(p²) is p unless the square leaves the range of doubles.
    if (!xsimd::all(move.force == Pack(0.0) && p > Pack(1e-150) && p < Pack(1e150)))
      add(move.rate * move.force * move.scale);
  }
};

/// Follows a stretch of one replica. `student_for(plane, s)` gives the student of step number s.
template <class StudentFor>
[[gnu::always_inline]] inline std::size_t follow_one_replica(const Stretch stretch,
                                                             const StudentFor& student_for) {
  const LaneExample& steps = stretch.examples[0];
  const Lanes* const along = steps.along.data();
  LonePlane plane{{Pack(stretch.r[0]), Pack(stretch.p[0])}};
  std::size_t s = stretch.from;
  while (s < stretch.to) {
    plane.b = Pack(along[0][s]);
    plane.z = Pack(along[1][s]);
    plane.rest = Pack(steps.rest[s]);
    auto student = student_for(plane, s);
    take_step(plane, student, kNoLinks, stretch.step(s));
    if (stretch.step(s++) % kStepsPerLengthCheck == 0 && plane.is_extreme()) break;
  }
  store(stretch.r, plane.r);
  store(stretch.p, plane.p);
  return s;
}

namespace detail {

/// What the schedules make of each step of a stretch.
struct Paces {
  struct Pace {
    double rate, scale, keep;
  };

  Paces(const RateSchedule& schedule, const Stretch& stretch) {
    const bool is_steady = schedule.decay == 0 && stretch.factors == nullptr;
    mask = is_steady ? 0 : kMaxLanes - 1;
    for (std::size_t s = stretch.from; s < (is_steady ? stretch.from + 1 : stretch.to); ++s) {
      const double alpha = static_cast<double>(stretch.step(s)) * stretch.inverse_size;
      const double factor = stretch.factors != nullptr ? stretch.factors[s] : 1;
      steps[s & mask] = {schedule.rate(alpha), factor * stretch.inverse_size,
                         1 - factor * (schedule.shrinkage(alpha) * stretch.inverse_size)};
    }
  }

  std::array<Pace, kMaxLanes> steps;
  std::size_t mask;
};

/// The student of one step, for a rule that is compiled in.
template <class Rule>
struct CompiledStudent {
  Pack label;
  const Rule& rule;
  Paces::Pace pace;

  [[nodiscard, gnu::always_inline]] Plane::Move respond(const Pack& field,
                                                        std::int64_t /*step*/) const {
    return {rule(field, label), pace.rate, pace.scale, pace.keep};
  }
  static void move(const Plane::Move& /*move*/) {}
};

template <std::size_t Width, class Rule>
std::size_t follow_lanes(const Rule& rule, const Paces& paces, const Stretch stretch) {
  constexpr std::size_t kPacks = std::max<std::size_t>(Width / kPackSize, 1);
  std::array<Pack, kPacks> r;
  std::array<Pack, kPacks> p;
  const auto each = [](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 16
    for (std::size_t n = 0; n < kPacks; ++n) body(n, n * kPackSize);
  };
  each([&](std::size_t n, std::size_t i) {
    r[n] = load(stretch.r + i);
    p[n] = load(stretch.p + i);
  });
  std::size_t s = stretch.from;
  for (bool must_stop = false; s < stretch.to && !must_stop; ++s) {
    const Paces::Pace pace = paces.steps[s & paces.mask];
    const LaneExample& example = stretch.examples[s];
    const Lanes* const along = example.along.data();
    each([&](std::size_t n, std::size_t i) __attribute__((always_inline)) {
      Plane plane{r[n], p[n], load(&along[0][i]), load(&along[1][i]), load(&example.rest[i])};
      CompiledStudent<Rule> student{load(&stretch.labels[s][i]), rule, pace};
      take_step(plane, student, kNoLinks, example.step);
      r[n] = plane.r;
      p[n] = plane.p;
    });
    if (stretch.step(s) % kStepsPerLengthCheck != 0) continue;
    each([&](std::size_t n, std::size_t) { must_stop |= Plane{r[n], p[n]}.is_extreme(); });
  }
  each([&](std::size_t n, std::size_t i) {
    store(stretch.r + i, r[n]);
    store(stretch.p + i, p[n]);
  });
  return s;
}

}  // namespace detail

/// `FieldLearner::follow` for a rule F(h, y).
template <class Rule>
std::size_t follow_stretch(const Rule& rule, const RateSchedule& schedule, const Stretch& stretch) {
  const detail::Paces paces(schedule, stretch);
  const std::size_t lanes = stretch.examples[0].lanes;
  if (stretch.has_steps_in_lanes) {
    return follow_one_replica(stretch, [&, labels = stretch.labels](const Plane& /*plane*/,
                                                                    std::size_t s) {
      return detail::CompiledStudent<Rule>{Pack(labels[0][s]), rule, paces.steps[s & paces.mask]};
    });
  }
  if (lanes <= 4) return detail::follow_lanes<4>(rule, paces, stretch);
  if (lanes <= 8) return detail::follow_lanes<8>(rule, paces, stretch);
  if (lanes <= 16) return detail::follow_lanes<16>(rule, paces, stretch);
  return detail::follow_lanes<kMaxLanes>(rule, paces, stretch);
}

}  // namespace learnsweep
