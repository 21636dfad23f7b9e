#include "learnsweep/numerics/vector_algebra.hpp"

#include <array>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "numerics/partial_sums.hpp"

namespace learnsweep {
namespace {

/// Calls `body(pack, offset)` for each Pack of a padded vector.
template <class Body>
[[gnu::always_inline]] inline void along_vector(std::size_t length, const Body& body) {
  for (std::size_t i = 0; i < length; i += kPadding) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kPartialPacks; ++k) body(k, i + k * kPackSize);
  }
}

/// `Count` dot products in one pass over x; and |x|² too, if asked.
template <std::size_t Count, bool WithLength>
double project_some(const Vector* vectors, std::span<const double> x, double* fields,
                    std::size_t first) {
  std::array<const double*, Count> rows{};
  for (std::size_t n = 0; n < Count; ++n) rows[n] = &vectors[n][first];
  std::array<PartialSums, Count> sums;
  PartialSums length;
  along_vector(x.size(), [&](std::size_t k, std::size_t at) {
    const Pack component = load(&x[at]);
#pragma GCC unroll 2
    for (std::size_t n = 0; n < Count; ++n) sums[n].add(k, load(rows[n] + at), component);
    if constexpr (WithLength) length.add(k, component, component);
  });
#pragma GCC unroll 2
  for (std::size_t n = 0; n < Count; ++n) fields[n] = sums[n].total();
  return length.total();
}

void project_in_pairs(std::span<const Vector> vectors, std::span<const double> x, double* fields,
                      std::size_t first) {
  std::size_t n = 0;
  for (; n + 2 <= vectors.size(); n += 2) project_some<2, false>(&vectors[n], x, fields + n, first);
  if (n < vectors.size()) project_some<1, false>(&vectors[n], x, fields + n, first);
}

}  // namespace

double dot(std::span<const double> u, std::span<const double> v) {
  PartialSums sums;
  along_vector(v.size(),
               [&](std::size_t k, std::size_t at) { sums.add(k, load(&u[at]), load(&v[at])); });
  return sums.total();
}

double dot(std::span<const double> u, std::span<const double> v, std::span<const double> weight) {
  if (weight.empty()) return dot(u, v);
  PartialSums sums;
  along_vector(v.size(), [&](std::size_t k, std::size_t at) {
    sums.add(k, load(&u[at]) * load(&weight[at]), load(&v[at]));
  });
  return sums.total();
}

void project(std::span<const Vector> vectors, std::span<const double> x, double* fields) {
  project_in_pairs(vectors, x, fields, 0);
}

double project_with_length(std::span<const Vector> vectors, std::span<const double> x,
                           double* fields, std::size_t first) {
  if (vectors.empty()) return dot(x, x);
  if (vectors.size() == 1) return project_some<1, true>(vectors.data(), x, fields, first);
  project_in_pairs(vectors.subspan(2), x, fields + 2, first);
  return project_some<2, true>(vectors.data(), x, fields, first);
}

void scale_and_add(double keep, std::span<double> w, double gain, std::span<const double> x) {
  along_vector(w.size(), [=](std::size_t /*pack*/, std::size_t at) {
    store(&w[at], fma(Pack(gain), load(&x[at]), Pack(keep) * load(&w[at])));
  });
}

void scale_and_add_fetching(double keep, std::span<double> w, double gain,
                            std::span<const double> x, const double* upcoming) {
  constexpr std::size_t kCacheLine = 8;
  along_vector(w.size(), [=](std::size_t pack, std::size_t at) {
    if (pack * kPackSize % kCacheLine == 0) __builtin_prefetch(upcoming + at);
    store(&w[at], fma(Pack(gain), load(&x[at]), Pack(keep) * load(&w[at])));
  });
}

void scale(std::span<double> w, double factor) {
  for (double& component : w) component *= factor;
}

}  // namespace learnsweep
