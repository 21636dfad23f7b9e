#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// Several numbers for each replica, such as the fields of its units. Each number has a row of
/// lanes. A *packed* table serves one replica, whose numbers then fill the lanes side by side. What
/// lies beyond them has no meaning.
class LaneTable {
 public:
  explicit LaneTable(std::size_t size, bool is_packed = false)
      : size_(size),
        stride_(is_packed ? 1 : kMaxLanes),
        rows_(is_packed ? (size + kPadding) / kMaxLanes + 1 : size) {}
  /// Zeros in the same shape.
  [[nodiscard]] LaneTable blank() const { return LaneTable(size_, is_packed()); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool is_packed() const { return stride_ == 1; }

  /// Where number n begins. The `offset`s below count from such a place.
  [[nodiscard]] double* at(std::size_t n = 0) {
    return reinterpret_cast<double*>(rows_.data()) + n * stride_;
  }
  [[nodiscard]] const double* at(std::size_t n = 0) const {
    return reinterpret_cast<const double*>(rows_.data()) + n * stride_;
  }
  double& operator()(std::size_t n, std::size_t lane) { return at(n)[lane]; }
  double operator()(std::size_t n, std::size_t lane) const { return at(n)[lane]; }

  // The rows of a table that is not packed.
  Lanes& operator[](std::size_t n) { return rows_[n]; }
  const Lanes& operator[](std::size_t n) const { return rows_[n]; }
  [[nodiscard]] Lanes* data() { return rows_.data(); }

  /// Calls `body(offset, count)` for stretches of at most kMaxLanes values, which cover the first
  /// `lanes` replicas.
  template <class Body>
  [[gnu::always_inline]] void for_each_run(std::size_t lanes, const Body& body) const {
    for (std::size_t offset = 0; offset < size_ * stride_; offset += kMaxLanes)
      body(offset, is_packed() ? std::min(kMaxLanes, size_ - offset) : lanes);
  }
  /// Calls `body(offset, lane)` for each of their Packs. A number that a replica has once is to be
  /// loaded from that lane on, so for a packed table its first Pack must repeat it.
  template <class Body>
  [[gnu::always_inline]] void packs(std::size_t lanes, const Body& body) const {
    if (is_packed()) {
      for (std::size_t offset = 0; offset < size_; offset += kPackSize) body(offset, 0);
      return;
    }
    for (std::size_t row = 0; row < size_ * kMaxLanes; row += kMaxLanes)
      for_each_pack(lanes, [&](std::size_t i) { body(row + i, i); });
  }

  /// += gain·added
  void add(std::size_t lanes, double gain, const LaneTable& added) {
    packs(lanes, [gain, own = at(), term = added.at()](std::size_t offset, std::size_t /*lane*/) {
      store(own + offset, fma(Pack(gain), load(term + offset), load(own + offset)));
    });
  }
  void clear() { std::ranges::fill(rows_, Lanes()); }

 private:
  std::size_t size_;
  std::size_t stride_;
  std::vector<Lanes> rows_;
};

}  // namespace learnsweep
