#pragma once

// Vectors held by their overlaps: row k is Σ R_km B_m + Σ L_kj e_j, with a lower triangle L. The
// rows are the links' memories, then the students, and then any averages of those.
//
// An input has components b along the teachers, z along the e_j, and length s in all other
// directions. With h = R b + L z and the gains f_k,
//   R′ = R + f bᵀ,    and across the teachers    (L, 0) + f (zᵀ, s).
// That matrix has one column too many, and rotating its columns changes no overlap. Plane rotations
// gather (z, s) in the first column, so that f enters only there. They leave one diagonal above L's
// own, and as many rotations clear it.
//
// A linear optimiser first mixes the rows, and then gives each its own gain. L stays a triangle if
// each row takes only from those before it. Otherwise the step is made in a wider matrix, as for a
// batch.
//
// With shells, each has an R and an L of its own, in the basis of `shell_world`. They hold √λ w, so
// that a field is the sum of the shells' fields for inputs of unit variance. The gains are then λ
// times as large, and Euclidean products are 1/λ times those of the entries.

#include <algorithm>
#include <array>
#include <vector>

#include "models/core/student.hpp"
#include "models/spaces/rotations.hpp"
#include "models/spaces/wishart_factors.hpp"

namespace learnsweep {

class TeacherTurns;

class OverlapSpace final : public Space {
 public:
  /// `keys` are the lanes' replicas.
  OverlapSpace(const RuleProcess& process, Exchange& exchange, std::span<const StreamKey> keys,
               std::span<const Shell> shells);

  void squared_length(std::size_t k, Lanes& out) override;
  void along_direction(std::size_t k, const Move& move, Lanes& out) override;
  void scale(VectorSet set, std::size_t k, const Lanes& factor) override;
  void average(double share) override;
  void collect(double scale) override;

  void begin_step(const LaneExample& example) {
    example_ = &example;
    exchange_.count = example.lanes;
  }
  Exchange& fields();
  void move(const Move& move);
  void turn_teachers(const TeacherTurns& turns);
  /// Marks the students that have diverged, and lifts those that vanish if that is allowed.
  void check_lengths();

  void archive_students(std::size_t lane, Archive& archive);
  void archive_sums(std::size_t lane, Archive& archive);

  /// Whether it is one vector beside one teacher, for which `Plane` has the step in closed form.
  [[nodiscard]] bool is_planar() const { return is_planar_; }
  [[nodiscard]] bool reads_more() const { return reads_more_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t row_of(VectorSet set, std::size_t k) const {
    return (set < kAverages ? set * students_ : first_student_ + (kStudents - set) * students_) + k;
  }
  /// Of a row of R and L side by side.
  [[nodiscard]] std::size_t width(std::size_t row) const { return teachers_ + row + 1; }
  Lanes& entry(std::size_t shell, std::size_t row, std::size_t j) {
    return entries_[place_of(shell, row, j)];
  }
  [[nodiscard]] const Lanes& entry(std::size_t shell, std::size_t row, std::size_t j) const {
    return entries_[place_of(shell, row, j)];
  }
  /// Row k of L has room for k + 2 entries. The last is in use only during a step.
  static std::size_t row_start(std::size_t k) { return k * (k + 3) / 2; }

  std::vector<Lanes> teacher_parts;  ///< the first teacher's length in each shell

 private:
  [[nodiscard]] std::size_t place_of(std::size_t shell, std::size_t row, std::size_t j) const {
    return shell * shell_entries_ + (j < teachers_
                                         ? row * teachers_ + j
                                         : rows_ * teachers_ + row_start(row) + j - teachers_);
  }
  /// Isotropic inputs are one shell with a variance of 1.
  [[nodiscard]] double variance_of(std::size_t shell) const {
    return shells_.empty() ? 1 : shells_[shell].variance;
  }
  [[nodiscard]] LanePart input_in(std::size_t shell) const {
    return shells_.empty() ? LanePart{example_->along, &example_->rest} : example_->shells[shell];
  }
  void add_products(Lanes& sum, const Lanes& a, const Lanes& b) const {
    packs([&](std::size_t i) { put(sum, i, fma(get(a, i), get(b, i), get(sum, i))); });
  }
  // The library's ways take longer to start than these take.
  void copy_lanes(const Lanes& from, Lanes& to) const {
    packs([&](std::size_t i) { put(to, i, get(from, i)); });
  }
  void clear_lanes(std::span<Lanes> rows) const {
    for (Lanes& row : rows) packs([&](std::size_t i) { put(row, i, Pack(0.0)); });
  }

  void find_planar_field();
  void find_field(std::size_t k, std::size_t shell);
  void find_input_norms();
  void find_lengths(VectorSet set, Lanes& out);
  void lift_others(const Lanes& factor);
  void find_overlap();
  /// The product of a student with the `count` entries `other(shell, j)`. Those of a row have
  /// the spread √λ in them, and those of an input do not.
  template <class Other>
  void multiply(std::size_t k, std::size_t count, bool has_spread, Lanes& out, const Other& other);

  /// Calls `body` with the row's entries in R, and then with those in L, and the first's column.
  template <class Body>
  void for_each_part(std::size_t shell, std::size_t row, const Body& body) {
    body(std::span(&entry(shell, row, 0), teachers_), 0);
    body(std::span(&entry(shell, row, teachers_), row + 1), teachers_);
  }
  /// What a student keeps of itself, or a memory; null if that is all.
  const Lanes* own_share(const Move& move, std::size_t place, std::size_t k);
  void mix_in_place(const Move& move);

  // These add F_k·x to the rows, with the `gains_` of their sets.
  void add_planar_input();
  void add_input(std::size_t shell);
  /// Rotates the columns of a triangle so that the vector (z, √rest) lies along the first, and
  /// leaves its length in `length_`. Each row gains an entry. That of the last has a factor √rest,
  /// which `omits_root` leaves to the caller.
  template <class Entry>
  void gather(std::span<const Lanes> z, const Lanes& rest, const Entry& entry,
              bool omits_root = false);
  /// Rotates the columns k and j of a matrix so that row k has a zero in column j.
  template <class Entry>
  void clear_entry(std::size_t k, std::size_t j, const Entry& entry);
  /// Makes a triangle of a matrix with so many diagonals above that. Its last column may lack the
  /// root of an `omitted` factor.
  template <class Entry>
  void clear_band(std::size_t diagonals, const Entry& entry, const Lanes* omitted = nullptr);

  // The move for a batch or for any mixing, in overlap_batch.cpp.
  void move_widely(const Move& move);
  void mix_widely(std::size_t shell, const Move& move);
  void add_widely(std::size_t shell, std::size_t row, std::size_t k, double gain);
  Lanes& wide(std::size_t row, std::size_t j) {
    return wide_[row * (teachers_ + rows_ + students_) + j];
  }
  void factorise_forces();
  Lanes& with_input(std::size_t shell, std::size_t k, std::size_t j) {
    return with_input_[(shell * students_ + k) * (teachers_ + rows_) + j];
  }
  Lanes& with_force(std::size_t k, std::size_t l) { return with_force_[k * (k + 1) / 2 + l]; }

  // Scratch space of one step.
  Lanes sum_, length_, cosine_, sine_;

  const RuleProcess& process_;
  Exchange& exchange_;
  std::span<const StreamKey> keys_;
  const LaneExample* example_ = nullptr;
  const Likelihood* labeller_;
  std::size_t teachers_;
  std::size_t rows_;
  std::size_t first_student_;
  std::span<const Shell> shells_;
  std::size_t shell_count_;
  std::size_t shell_entries_;
  std::vector<Lanes> entries_;
  bool is_planar_;
  bool reads_more_;  ///< whether the rule asks for more than fields and labels
  /// The sets that take in the input in this move: the first row of each, and its gain.
  struct Gain {
    std::size_t first;
    double factor;
  };
  std::array<Gain, kMaxMemories + 1> gains_{};
  std::size_t gain_count_ = 0;

  std::vector<Lanes> with_input_;  ///< Σ F (b, z)ᵀ over the batch
  std::vector<Lanes> with_force_;  ///< Σ F Fᵀ, and at its end S
  std::vector<Lanes> wide_;        ///< the rows of R and L, with S T beside them
  std::vector<WishartFactors> wishart_;
  double collected_scale_ = 1;
};

template <class Entry>
void OverlapSpace::gather(std::span<const Lanes> z, const Lanes& rest, const Entry& entry,
                          bool omits_root) {
  packs([&](std::size_t i) {
    put(sum_, i, get(rest, i));
    put(length_, i, omits_root ? Pack(1.0) : sqrt(get(rest, i)));
  });
  for (std::size_t j = rows_; j-- > 0;) {
    const Lanes& component = z[j];
    Lanes& diagonal = entry(j, j);
    Lanes& above = entry(j, j + 1);
    packs([&](std::size_t i) {
      const auto [square, length, cosine, sine] =
          Gathering(get(component, i), get(sum_, i), get(length_, i));
      put(sum_, i, square);
      put(length_, i, length);
      put(cosine_, i, cosine);
      put(sine_, i, sine);
      put(above, i, sine * get(diagonal, i));
      put(diagonal, i, cosine * get(diagonal, i));
    });
    for (std::size_t k = j + 1; k < rows_; ++k) {
      Lanes& left = entry(k, j);
      Lanes& right = entry(k, j + 1);
      packs([&](std::size_t i) {
        const Pack x = get(left, i);
        const Pack y = get(right, i);
        put(left, i, fma(get(cosine_, i), x, get(sine_, i) * y));
        put(right, i, fms(get(sine_, i), x, get(cosine_, i) * y));
      });
    }
  }
}

template <class Entry>
void OverlapSpace::clear_band(std::size_t diagonals, const Entry& entry, const Lanes* omitted) {
  const std::size_t last = rows_ - 1;
  for (std::size_t k = 0; k < last; ++k) {
    for (std::size_t j = k + 1; j <= k + diagonals; ++j) clear_entry(k, j, entry);
  }
  Lanes& diagonal = entry(last, last);
  const Lanes* const above = &entry(last, rows_);
  packs([&](std::size_t i) {
    Pack rest = get(*above, i) * get(*above, i);
    if (omitted != nullptr) rest *= get(*omitted, i);
    for (std::size_t j = 1; j < diagonals; ++j)
      rest = fma(get(above[j], i), get(above[j], i), rest);
    put(diagonal, i, sqrt(fma(get(diagonal, i), get(diagonal, i), rest)));
  });
}

template <class Entry>
void OverlapSpace::clear_entry(std::size_t k, std::size_t j, const Entry& entry) {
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

}  // namespace learnsweep
