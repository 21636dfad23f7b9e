#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "learnsweep/numerics/lanes.hpp"
#include "learnsweep/numerics/streams.hpp"

// Fast generators: xoshiro128+ in vector lanes, seeded by Threefry. A stream is cut into epochs,
// each seeded afresh, so that a trajectory can be taken up at any step without saving a generator.
//
// Normals are single precision, by the Box–Muller method, and reach 6.66σ. Uniforms lie on a grid
// of 2³¹ midpoints in (0, 1).

namespace learnsweep {

namespace detail {

/// The four state words of `Count` generators.
template <std::size_t Count>
struct alignas(64) GeneratorStates {
  std::array<std::array<std::uint32_t, Count>, 4> words{};
};

}  // namespace detail

/// Many variates for one replica. The length of each array must be a multiple of kPadding.
class VectorStream {
 public:
  VectorStream(const StreamKey& key, Purpose purpose, std::uint64_t epoch);

  /// Two vectors whose `dot` with the variates costs little while those are in registers.
  using Along = std::array<const double*, 2>;
  struct Dots {
    std::array<double, 2> along;
    double with_itself;
  };

  void normals(std::span<double> out);
  /// The same, with zeros from `size` on.
  Dots normals(std::span<double> out, std::size_t size, const Along& along);
  void uniforms(std::span<double> out);
  /// ±1
  void signs(std::span<double> out);
  /// The same law from one random bit each, which is far faster. The vectors must have zeros from
  /// `size` on, and so will `out`.
  Dots bit_signs(std::span<double> out, std::size_t size, const Along& along);
  /// Student's t with `dof` > 2, scaled to variance 1. Single precision, with tails down to 2⁻⁶³.
  void student_t(double dof, std::span<double> out);

 private:
  detail::GeneratorStates<16> states_;
};

/// The normals of a VectorStream for each of up to kMaxLanes replicas, side by side in lanes.
class LaneVectorStream {
 public:
  static constexpr std::size_t kLargestSize = 32;
  static constexpr std::size_t kVectors = 4;

  /// `keys` must outlive the stream.
  LaneVectorStream(std::span<const StreamKey> keys, Purpose purpose, std::size_t size)
      : keys_(keys), purpose_(purpose), size_(size) {}

  void begin_epoch(std::uint64_t epoch);
  /// The next kVectors vectors, each at the start of an equal share of the rows.
  void normals(std::span<Lanes> rows);

 private:
  std::span<const StreamKey> keys_;
  Purpose purpose_;
  std::size_t size_;
  std::array<detail::GeneratorStates<kMaxLanes>, 16> states_;
};

/// One stream for each of up to kMaxLanes replicas. A lane's values depend on its own key alone.
class LaneStream {
 public:
  /// `keys` must outlive the stream.
  LaneStream(std::span<const StreamKey> keys, Purpose purpose) : keys_(keys), purpose_(purpose) {}

  /// Puts each group of so many lanes one epoch ahead of the group before it.
  void stagger(std::size_t lanes, std::uint64_t epoch_steps) {
    group_ = lanes;
    epoch_steps_ = epoch_steps;
  }
  void begin_epoch(std::uint64_t epoch);

  /// The number of rows must be even.
  void normals(std::span<Lanes> rows);
  void uniforms(std::span<Lanes> rows);
  /// Exact χ² variates with a whole number of degrees of freedom, for the steps from `first_step`
  /// on. The number of rows must be a multiple of 8.
  void chi_squared(double dof, std::int64_t first_step, std::span<Lanes> rows);

 private:
  [[nodiscard]] std::uint64_t epochs_ahead(std::size_t lane) const {
    return lane < group_ || group_ == 0 ? 0 : lane / group_;
  }

  std::span<const StreamKey> keys_;
  Purpose purpose_;
  std::size_t group_ = kMaxLanes;
  std::uint64_t epoch_steps_ = 0;
  detail::GeneratorStates<kMaxLanes> states_;
};

}  // namespace learnsweep
