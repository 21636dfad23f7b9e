#include "models/core/features.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/vector_stream.hpp"

namespace learnsweep {

Vector Features::normal_weights(Purpose purpose, std::uint64_t index) const {
  Vector weights(padded(size()));
  VectorStream(key_, purpose, index).normals(weights);
  std::ranges::fill(std::span(weights).subspan(size()), 0.0);
  return weights;
}

Matrix Features::columns_from(std::size_t first) const {
  Matrix part(size(), std::min(kColumnsInPart, latent_.size() - first));
  VectorStream(key_, Purpose::features, 1 + first / kColumnsInPart)
      .normals({part.data(), padded(size()) * part.columns()});
  for (std::size_t j = 0; j < part.columns(); ++j)
    std::ranges::fill(part.column(j).subspan(size()), 0.0);
  return part;
}

void Features::write_matrix(std::span<double> slot) const {
  if (slot.empty() || !std::isnan(slot.back())) return;
  for (std::size_t first = 0; first < latent_.size(); first += kColumnsInPart) {
    const Matrix part = columns_from(first);
    for (std::size_t i = 0; i < size(); ++i) {
      for (std::size_t j = 0; j < part.columns(); ++j)
        slot[i * latent_.size() + first + j] = part(i, j);
    }
  }
}

}  // namespace learnsweep
