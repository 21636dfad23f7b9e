#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "models/core/student.hpp"

namespace learnsweep {

/// One dense vector in each lane, whose length is kept up to date without a pass over it. A move
/// and the scalings after it are gathered into w ← keep·w + gain·x, which a subclass then makes.
class TrackedVector : public Space {
 public:
  explicit TrackedVector(Exchange& exchange) : Space(exchange.count, 1), exchange_(exchange) {}

  void squared_length(std::size_t /*k*/, Lanes& out) final {
    packs([&](std::size_t i) { put(out, i, get(length, i)); });
  }
  void scale(VectorSet /*set*/, std::size_t /*k*/, const Lanes& factor) final {
    packs([&](std::size_t i) {
      const Pack by = get(factor, i);
      put(keep_, i, get(keep_, i) * by);
      put(gain_, i, get(gain_, i) * by);
      put(length, i, get(length, i) * by * by);
    });
  }

  [[gnu::always_inline]] void move(const Move& move) {
    const Pack keep(1 - move.shrinkage);
    const double scale = move.gain * move.scale;
    packs([&](std::size_t i) {
      const Pack gain = scale * get(exchange_.force[0], i);
      put(keep_, i, keep);
      put(gain_, i, gain);
      put(length, i,
          keep * (keep * get(length, i) + 2.0 * gain * get(exchange_.field[0], i)) +
              gain * gain * get(*input_length_, i));
    });
  }

  Lanes length;  ///< w·w

 protected:
  /// NaN stays, so a length that has passed the threshold cannot come back unseen.
  [[nodiscard]] Pack keep(std::size_t i) const {
    return select(get(length, i) > Pack(kDivergenceThreshold),
                  Pack(std::numeric_limits<double>::quiet_NaN()), get(keep_, i));
  }
  [[nodiscard]] Pack gain(std::size_t i) const { return get(gain_, i); }
  /// Both for the first lane. With a branch, the move need not wait for the length.
  [[nodiscard]] std::pair<double, double> first_move() const {
    if (length[0] > kDivergenceThreshold) [[unlikely]]
      return {keep(0).get(0), gain_[0]};
    return {keep_[0], gain_[0]};
  }

  /// The factor that lifts a vanishing student, or 1. `length` is that after it.
  double lift(std::size_t lane) {
    if (!(length[lane] > 0 && length[lane] < kVanishingLength)) return 1;
    return std::sqrt(kLiftedLength / std::exchange(length[lane], kLiftedLength));
  }

  Exchange& exchange_;
  const Lanes* input_length_ = nullptr;  ///< |x|²

 private:
  Lanes keep_;
  Lanes gain_;
};

}  // namespace learnsweep
