#pragma once

#include <algorithm>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/vector_stream.hpp"

// Where the full engine's random numbers lie in their streams. That is part of the results.

namespace learnsweep {

/// An epoch has some 2¹⁵ input components, which makes its seeding negligible.
inline std::int64_t input_epoch_steps(std::size_t size) {
  return std::max<std::int64_t>(1, (1 << 15) / static_cast<std::int64_t>(padded(size)));
}

enum class NoiseKind : std::uint8_t { normal, uniform, flip };

inline void draw_label_noise(const StreamKey& key, std::int64_t epoch, NoiseKind kind,
                             std::span<double> out) {
  VectorStream stream(key, Purpose::label_noise, 3 * epoch + static_cast<int>(kind));
  kind == NoiseKind::normal ? stream.normals(out) : stream.uniforms(out);
}

}  // namespace learnsweep
