#pragma once

// The exact step of R and L, where w_k = Σ R_km B_m + Σ L_kj e_j.
//
// An input has components b along the teachers, z along the e_j, and length s in all other
// directions. With h = R b + L z and the gains f_k,
//   R′ = keep·R + f bᵀ,    and across the teachers    keep·(L, 0) + f (zᵀ, s).
// That matrix has K + 1 columns, and rotating them changes no overlap. K plane rotations gather
// (z, s) in the first column, so that f enters only there. They leave one diagonal above L's own,
// and K more rotations clear it.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "models/core/lanes.hpp"

namespace learnsweep::reduced {

/// A sum of squares below this may have lost digits to underflow.
inline constexpr double kTinySquare = 1e-290;

/// The lanes in use, a Pack at a time. They are the innermost loop everywhere, so that the
/// processor can overlap their long chains of roots and quotients.
struct PackRange {
  std::size_t lanes;

  template <class Body>
  [[gnu::always_inline, gnu::flatten]] void operator()(const Body& body) const {
    for_each_pack(lanes, body);
  }
};

inline Pack get(const Lanes& from, std::size_t i) {
  return load(&from[i]);
}

inline void put(Lanes& to, std::size_t i, const Pack& value) {
  store(&to[i], value);
}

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

class AnyFieldLanes : public RuleLanes {
 public:
  using RuleLanes::RuleLanes;

  void learn(const LaneExample& example) override {
    const PackRange packs{example.lanes};
    const LanePart input{example.along, &example.rest};
    const bool is_huge = find_fields<false>(input, packs);
    const Update update = respond(example);
    if (is_huge) mark_diverged(packs.lanes);
    gather_input(input, packs);
    if (update.shrinkage != 0) shrink(1 - update.shrinkage);
    add_gains(input, update.scale, packs);
    restore_triangle(packs);
  }

 protected:
  static void add_products(Lanes& sum, const Lanes& a, const Lanes& b, PackRange packs) {
    packs([&](std::size_t i) { put(sum, i, fma(get(a, i), get(b, i), get(sum, i))); });
  }

  /// Returns whether any is so large that its students may have diverged. `Adds` keeps what
  /// earlier shells have given.
  template <bool Adds>
  bool find_fields(const LanePart& input, PackRange packs) {
    Pack largest(0.0);
    for (std::size_t k = 0; k < students_; ++k) find_field<Adds>(k, input, packs, largest);
    return any(largest > Pack(kHugeField));
  }

  void restore_triangle(PackRange packs) {
    for (std::size_t k = 0; k + 1 < rows_; ++k)
      clear_entry(k, k + 1, packs,
                  [this](std::size_t row, std::size_t j) -> Lanes& { return across(row, j); });
    finish_last_row(packs);
  }

  /// Sums a block of lanes at a time, in registers.
  template <bool Adds>
  void find_field(std::size_t k, const LanePart& part, PackRange packs, Pack& largest) {
    for (std::size_t first = 0; first < packs.lanes; first += kPadding) {
      std::array<Pack, kPadding / kPackSize> sums;
      for (std::size_t n = 0; n < sums.size(); ++n)
        sums[n] = Adds ? get(exchange_.field[k], first + n * kPackSize) : Pack(0.0);
      const auto add = [&](const Lanes* entries, const Lanes* input, std::size_t count) {
        for (std::size_t j = 0; j < count; ++j) {
          for (std::size_t n = 0; n < sums.size(); ++n) {
            const std::size_t i = first + n * kPackSize;
            sums[n] = fma(get(entries[j], i), get(input[j], i), sums[n]);
          }
        }
      };
      const std::size_t row = first_student_ + k;
      add(&along(row, 0), part.along.data(), teachers_);
      add(&across(row, 0), &part.along[teachers_], row + 1);
      for (std::size_t n = 0; n < sums.size(); ++n) {
        put(exchange_.field[k], first + n * kPackSize, sums[n]);
        largest = select(abs(sums[n]) > largest, abs(sums[n]), largest);
      }
    }
  }

  /// Rotates (z, s) into the first column, from the last, and leaves its length in `length_`.
  void gather_input(const LanePart& input, PackRange packs) {
    packs([&](std::size_t i) {
      put(sum_, i, get(*input.rest, i));
      put(length_, i, sqrt(get(*input.rest, i)));
    });
    for (std::size_t j = rows_; j-- > 0;) {
      const Lanes& z = input.along[teachers_ + j];
      Lanes& diagonal = across(j, j);
      Lanes& above = across(j, j + 1);
      packs([&](std::size_t i) {
        const auto [square, length, cosine, sine] =
            Gathering(get(z, i), get(sum_, i), get(length_, i));
        put(sum_, i, square);
        put(length_, i, length);
        put(cosine_, i, cosine);
        put(sine_, i, sine);
        put(above, i, sine * get(diagonal, i));
        put(diagonal, i, cosine * get(diagonal, i));
      });
      for (std::size_t k = j + 1; k < rows_; ++k) {
        Lanes& left = across(k, j);
        Lanes& right = across(k, j + 1);
        packs([&](std::size_t i) {
          const Pack x = get(left, i);
          const Pack y = get(right, i);
          put(left, i, fma(get(cosine_, i), x, get(sine_, i) * y));
          put(right, i, fms(get(sine_, i), x, get(cosine_, i) * y));
        });
      }
    }
  }

  /// To the first K rows.
  void add_gains(const LanePart& input, double scale, PackRange packs) {
    for (std::size_t k = 0; k < students_; ++k) {
      const Lanes& force = exchange_.force[k];
      if (scale != 1) packs([&](std::size_t i) { put(sum_, i, scale * get(force, i)); });
      const Lanes& gain = scale != 1 ? sum_ : force;
      for (std::size_t m = 0; m < teachers_; ++m)
        add_products(along(k, m), gain, input.along[m], packs);
      add_products(across(k, 0), gain, length_, packs);
    }
  }

  /// Rotates the columns k and j of a matrix so that row k has a zero in column j.
  template <class Entry>
  void clear_entry(std::size_t k, std::size_t j, PackRange packs, const Entry& entry) {
    Lanes& diagonal = entry(k, k);
    const Lanes& above = entry(k, j);
    packs([&](std::size_t i) {
      const Clearing turn = Clearing::of(get(diagonal, i), get(above, i));
      put(cosine_, i, turn.cosine);
      put(sine_, i, turn.sine);
      put(sum_, i, turn.inverse);
      put(diagonal, i, turn.diagonal);
    });
    for (std::size_t l = k + 1; l < rows_; ++l) {
      Lanes& left = entry(l, k);
      Lanes& right = entry(l, j);
      packs([&](std::size_t i) {
        const Clearing turn{get(cosine_, i), get(sine_, i), get(sum_, i), Pack(0.0)};
        const auto [x, y] = turn.turned(get(left, i), get(right, i));
        put(left, i, x);
        put(right, i, y);
      });
    }
  }

  void finish_last_row(PackRange packs) {
    Lanes& diagonal = across(rows_ - 1, rows_ - 1);
    const Lanes& above = across(rows_ - 1, rows_);
    packs([&](std::size_t i) {
      const Pack a = get(diagonal, i);
      put(diagonal, i, sqrt(fma(a, a, get(above, i) * get(above, i))));
    });
  }

  /// Once q has passed the threshold, a NaN in R keeps it from coming back.
  void mark_diverged(std::size_t lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const auto huge = [&](const Lanes& field) { return std::abs(field[lane]) > kHugeField; };
      if (std::ranges::any_of(exchange_.field, huge) &&
          state_of(lane).overlaps.squared_length() > kDivergenceThreshold) {
        along(first_student_, 0)[lane] = exchange_.force[0][lane] =
            std::numeric_limits<double>::quiet_NaN();
      }
    }
  }

  // Scratch space of one step.
  Lanes sum_, length_, cosine_, sine_;
};

}  // namespace learnsweep::reduced
