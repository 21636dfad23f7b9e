#pragma once

// Vectors held by their overlaps: row k is Σ R_km B_m + Σ L_kj e_j, with a lower triangle L. The
// rows are the links' memories, and then the students.
//
// An input has components b along the teachers, z along the e_j, and length s in all other
// directions. With h = R b + L z and the gains f_k,
//   R′ = R + f bᵀ,    and across the teachers    (L, 0) + f (zᵀ, s).
// That matrix has one column too many, and rotating its columns changes no overlap. Plane rotations
// gather (z, s) in the first column, so that f enters only there. They leave one diagonal above L's
// own, and as many rotations clear it.
//
// With shells, each has an R and an L of its own, in the basis of `shell_world`. They hold √λ w, so
// that a field is the sum of the shells' fields for inputs of unit variance. The gains are then λ
// times as large, and Euclidean products are 1/λ times those of the entries.

#include <algorithm>
#include <vector>

#include "models/core/student.hpp"
#include "models/spaces/rotations.hpp"
#include "models/spaces/wishart_factors.hpp"

namespace learnsweep {

class OverlapSpace final : public Space {
 public:
  /// `keys` are the lanes' replicas.
  OverlapSpace(const RuleProcess& process, Exchange& exchange, std::span<const StreamKey> keys,
               std::span<const Shell> shells);

  void squared_length(std::size_t k, Lanes& out) override;
  void along_direction(std::size_t k, const Move& move, Lanes& out) override;
  void scale(VectorSet set, std::size_t k, const Lanes& factor) override;
  void add(VectorSet set, const Move& move) override;
  void collect(double scale) override;

  void begin_step(const LaneExample& example) {
    example_ = &example;
    exchange_.count = example.lanes;
  }
  Exchange& fields();
  void move(const Move& move) { add(kStudents, move); }
  /// Marks the students that have diverged, and lifts those that vanish if that is allowed.
  void check_lengths();

  void archive_students(std::size_t lane, Archive& archive);
  void archive_sums(std::size_t lane, Archive& archive);

  /// Whether it is one vector beside one teacher, for which `Plane` has the step in closed form.
  [[nodiscard]] bool is_planar() const { return is_planar_; }
  [[nodiscard]] bool reads_more() const { return reads_more_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t row_of(VectorSet set, std::size_t k) const {
    return (set == kStudents ? rows_ - students_ : set * students_) + k;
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

  void find_planar_field();
  void find_field(std::size_t k, std::size_t shell);
  void find_input_norms();
  void find_lengths(Lanes& out);
  void find_overlap();
  /// The product of a student with the `count` entries `other(shell, j)`. Those of a row have
  /// the spread √λ in them, and those of an input do not.
  template <class Other>
  void multiply(std::size_t k, std::size_t count, bool has_spread, Lanes& out, const Other& other);

  // These add gain·F_k·x to the K rows from `first` on.
  void add_planar_input(double gain);
  void add_input(std::size_t shell, std::size_t first, double gain);
  void gather_input(const LanePart& input, Lanes* across);
  /// Rotates the columns k and j of a matrix so that row k has a zero in column j.
  template <class Entry>
  void clear_entry(std::size_t k, std::size_t j, const Entry& entry);

  // The same for a batch, in overlap_batch.cpp.
  void add_collected(std::size_t first, double gain);
  void add_batch(std::size_t shell, std::size_t first, double gain);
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
  std::span<const Shell> shells_;
  std::size_t shell_count_;
  std::size_t shell_entries_;
  std::vector<Lanes> entries_;
  bool is_planar_;
  bool reads_more_;  ///< whether the rule asks for more than fields and labels

  std::vector<Lanes> with_input_;  ///< Σ F (b, z)ᵀ over the batch
  std::vector<Lanes> with_force_;  ///< Σ F Fᵀ, and at its end S
  std::vector<Lanes> wide_;        ///< the rows of L with S T beside them
  std::vector<WishartFactors> wishart_;
  double collected_scale_ = 1;
};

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
