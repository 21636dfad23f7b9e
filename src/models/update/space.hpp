#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>

#include "learnsweep/numerics/simd.hpp"
#include "models/update/lane_table.hpp"

namespace learnsweep {

/// Names K vectors of a space: the students, their averages, or one of the links' memories, which
/// count from 0.
using VectorSet = std::size_t;
inline constexpr VectorSet kStudents = std::numeric_limits<VectorSet>::max();
inline constexpr VectorSet kAverages = kStudents - 1;

/// The most that an optimiser may have.
inline constexpr std::size_t kMaxMemories = 8;

/// A linear optimiser, whose memories are the space's first. It has a row for each new memory and
/// then for the direction, and a column for each old memory, then for w, and last for scale·F·x.
struct Mixing {
  const double* factors = nullptr;  ///< by rows; null without an optimiser
  std::size_t memories = 0;

  double operator()(std::size_t row, std::size_t column) const {
    return factors[row * (memories + 2) + column];
  }
};

/// For numbers that the student keeps beside its vectors, such as biases: values += gain·forces.
struct ScalarMove {
  const LaneTable* values = nullptr;
  const LaneTable* forces = nullptr;
  double gain = 0;
};

/// w_k ← (1 − shrinkage) w_k + gain·d_k. The direction d_k is scale·F_k·x, or else the mixing's.
struct Move {
  double scale = 1;
  double gain = 1;
  double shrinkage = 0;
  const Lanes* keeps = nullptr;  ///< if set, each student's own 1 − shrinkage
  Mixing mixing;
  std::span<ScalarMove> scalars;  ///< those that learn
  /// The time at which the student has answered: that of the batch's first example.
  std::int64_t step = 0;
  bool ends_batch = true;
  const Lanes* variance = nullptr;  ///< c

  /// With a mixing: how much of a column goes into a memory or the student, apart from what the
  /// student keeps.
  [[nodiscard]] double share(std::size_t row, std::size_t column) const {
    const double factor = mixing(row, column) * (column > mixing.memories ? scale : 1);
    return row == mixing.memories ? gain * factor : factor;
  }
  /// The set in a row or column of the mixing.
  [[nodiscard]] VectorSet set_at(std::size_t place) const {
    return place == mixing.memories ? kStudents : place;
  }
};

/// One student's numbers, weight by weight. The arrays are padded beyond `size`, with zeros.
struct WeightArrays {
  std::size_t size;
  std::span<const double> weights;
  std::span<double> sums;  ///< what has been collected
  std::array<double*, kMaxMemories> memories;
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
  // A faster space may lack those that its links do not need.
  virtual void squared_length(std::size_t /*k*/, Lanes& /*out*/) { refuse(); }
  /// w_k·d_k
  virtual void along_direction(std::size_t /*k*/, const Move& /*move*/, Lanes& /*out*/) {
    refuse();
  }
  virtual void scale(VectorSet /*set*/, std::size_t /*k*/, const Lanes& /*factor*/) { refuse(); }
  /// Takes each average this share of the way to its student.
  virtual void average(double /*share*/) { refuse(); }
  /// Sets scale·F_k·x aside. The next move along the inputs takes the sum of all that was set aside
  /// for its F_k·x.
  virtual void collect(double /*scale*/) { refuse(); }
  /// Only the full engine has these. A link may change the sums and the memories.
  virtual WeightArrays arrays(std::size_t /*k*/) { refuse(); }

  /// Calls `body` with the offset of each Pack of lanes in use.
  template <class Body>
  [[gnu::always_inline, gnu::flatten]] void packs(const Body& body) const {
    for_each_pack(lanes(), body);
  }

 protected:
  std::size_t students_;

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("this space cannot serve that link"); }

  const std::size_t* lanes_;
};

inline Pack get(const Lanes& from, std::size_t i) {
  return load(&from[i]);
}

inline void put(Lanes& to, std::size_t i, const Pack& value) {
  store(&to[i], value);
}

inline Pack averaged(const Pack& mean, double share, const Pack& now) {
  return share == 1 ? now : fma(Pack(share), now - mean, mean);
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
