#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// Names K vectors of a space: the students, or one of the links' memories, which count from 0.
using VectorSet = std::size_t;
inline constexpr VectorSet kStudents = std::numeric_limits<VectorSet>::max();

/// w_k ← (1 − shrinkage) w_k + gain·d_k. The direction d_k is scale·F_k·x, or else a memory.
struct Move {
  double scale = 1;
  double gain = 1;
  double shrinkage = 0;
  std::optional<VectorSet> memory;
  /// The same for the output weights, v_k += output_gain·output_forces_k. Empty if they are fixed.
  std::span<const Lanes> output_forces;
  double output_gain = 0;
  /// The time at which the student has answered: that of the batch's first example.
  std::int64_t step = 0;
  bool ends_batch = true;
  const Lanes* variance = nullptr;  ///< c
};

/// What a link can do with the vectors, however the engine holds them. Numbers come in lanes, one
/// for each replica that the space serves, and products are Euclidean.
class Space {
 public:
  /// `lanes` may change from step to step.
  Space(const std::size_t& lanes, std::size_t students) : students_(students), lanes_(&lanes) {}
  virtual ~Space() = default;

  [[nodiscard]] std::size_t lanes() const { return *lanes_; }
  [[nodiscard]] std::size_t students() const { return students_; }
  virtual void squared_length(std::size_t k, Lanes& out) = 0;
  /// w_k·d_k
  virtual void along_direction(std::size_t k, const Move& move, Lanes& out) = 0;
  virtual void scale(VectorSet set, std::size_t k, const Lanes& factor) = 0;
  /// Makes the move on these vectors. A memory can move only along the inputs or an earlier memory.
  virtual void add(VectorSet set, const Move& move) = 0;
  /// Sets scale·F_k·x aside. The next move along the inputs takes the sum of all that was set aside
  /// for its F_k·x.
  virtual void collect(double scale) = 0;

  /// Calls `body` with the offset of each Pack of lanes in use.
  template <class Body>
  [[gnu::always_inline, gnu::flatten]] void packs(const Body& body) const {
    for_each_pack(lanes(), body);
  }

 protected:
  std::size_t students_;

 private:
  const std::size_t* lanes_;
};

inline Pack get(const Lanes& from, std::size_t i) {
  return load(&from[i]);
}

inline void put(Lanes& to, std::size_t i, const Pack& value) {
  store(&to[i], value);
}

/// rows[k] = keep·rows[k] + gain·added[k], in the first `lanes` lanes.
inline void scale_and_add_rows(std::size_t lanes, double keep, std::span<Lanes> rows, double gain,
                               std::span<const Lanes> added) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    double* const row = &rows[k][0];
    const double* const term = &added[k][0];
    for_each_pack(lanes, [=](std::size_t i) {
      store(row + i, fma(Pack(gain), load(term + i), keep * load(row + i)));
    });
  }
}

}  // namespace learnsweep
