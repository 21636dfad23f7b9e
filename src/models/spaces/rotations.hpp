#pragma once

#include <utility>

#include "learnsweep/numerics/simd.hpp"

// The plane rotations of the exact step, which overlap_space.hpp derives.

namespace learnsweep {

/// A sum of squares below this may have lost digits to underflow.
inline constexpr double kTinySquare = 1e-290;

/// The rotation that takes a component z of the input into the part of `length` that follows it.
struct Gathering {
  Pack square, length, cosine, sine;

  [[gnu::always_inline]] Gathering(const Pack& z, const Pack& old_square, const Pack& old_length)
      : square(fma(z, z, old_square)), length(sqrt(square)) {
    const auto turns = square > Pack(kTinySquare);
    const Pack inverse = 1.0 / select(turns, length, Pack(1.0));
    cosine = select(turns, z * inverse, Pack(1.0));
    sine = old_length * inverse;
  }
};

/// The rotation that turns (a, b) into (diagonal, 0). It is left unnormalised until last, and is
/// not fused, so that a twin of that row gets the same entry and an exact zero.
struct Clearing {
  Pack cosine, sine, inverse, diagonal;

  [[gnu::always_inline]] static Clearing of(const Pack& a, const Pack& b) {
    const Pack square = fma(a, a, b * b);
    const auto stays = square < Pack(kTinySquare);
    const Pack inverse = 1.0 / sqrt(select(stays, Pack(1.0), square));
    return {select(stays, Pack(1.0), a), select(stays, Pack(0.0), b), inverse,
            select(stays, a, square * inverse)};
  }

  [[nodiscard, gnu::always_inline]] std::pair<Pack, Pack> turned(const Pack& x,
                                                                 const Pack& y) const {
    return {fma(cosine, x, sine * y) * inverse, (cosine * y - sine * x) * inverse};
  }
};

}  // namespace learnsweep
