#pragma once

#include <utility>
#include <vector>

#include "learnsweep/numerics/vector_stream.hpp"
#include "models/core/overlaps.hpp"
#include "models/update/space.hpp"

namespace learnsweep {

/// Bartlett's factors, which are a function of the replica and the number of the batch.
class WishartFactors {
 public:
  WishartFactors(std::size_t order, double freedom, std::size_t shell, std::size_t shells)
      : order_(order),
        freedom_(freedom),
        shell_(shell),
        shells_(shells),
        entries_(order * (order + 1) / 2 * kBatches) {}

  void turn_to(std::int64_t batch, std::span<const StreamKey> keys) {
    slot_ = static_cast<std::size_t>(batch) % kBatches;
    const auto epoch =
        static_cast<std::int64_t>(static_cast<std::size_t>(batch) / kBatches * shells_ + shell_);
    if (std::exchange(epoch_, epoch) == epoch) return;
    LaneStream stream(keys, Purpose::batch_rest);
    stream.begin_epoch(epoch);
    for_each_pair(order_, [&](auto k, auto j) {
      const std::span<Lanes> rows(&entries_[index(k, j)], kBatches);
      if (static_cast<double>(j) >= freedom_) return;
      if (j < k) return stream.normals(rows);
      // Rejected proposals are replaced from streams by step, so these lie beyond all real steps.
      const auto first =
          (std::int64_t{1} << 62U) + static_cast<std::int64_t>((epoch * order_ + k) * kBatches);
      stream.chi_squared(freedom_ - static_cast<double>(k), first, rows);
      for (Lanes& row : rows)
        for_each_pack(keys.size(), [&](std::size_t i) { put(row, i, sqrt(get(row, i))); });
    });
  }

  [[nodiscard]] const Lanes& operator()(std::size_t k, std::size_t j) const {
    return entries_[index(k, j) + slot_];
  }

 private:
  static constexpr std::size_t kBatches = 16;
  static std::size_t index(std::size_t k, std::size_t j) {
    return (k * (k + 1) / 2 + j) * kBatches;
  }

  std::size_t order_;
  double freedom_;
  std::size_t shell_;
  std::size_t shells_;
  std::vector<Lanes> entries_;
  std::int64_t epoch_ = -1;
  std::size_t slot_ = 0;
};

}  // namespace learnsweep
