#include "learnsweep/numerics/vector_stream.hpp"

#include <algorithm>
#include <functional>
#include <type_traits>

#include "learnsweep/numerics/aligned.hpp"
#include "numerics/box_muller.hpp"
#include "numerics/gamma_proposal.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kWidth = Words::size;

template <int Bits>
[[gnu::always_inline]] inline Words rotate_left(const Words& x) {
  return (x << Bits) | (x >> (32 - Bits));
}

/// Blackman and Vigna's xoshiro128+, for one register of lanes. Its lowest bits are weak, so they
/// serve only as the last digits of a variate. It holds the state in registers while it lives.
template <std::size_t Count>
class Generator {
 public:
  Generator(detail::GeneratorStates<Count>& states, std::size_t lane)
      : states_(states), lane_(lane) {
    for (std::size_t k = 0; k < 4; ++k) s_[k] = Words::load_aligned(&states.words[k][lane]);
  }
  ~Generator() {
    for (std::size_t k = 0; k < 4; ++k) s_[k].store_aligned(&states_.words[k][lane_]);
  }
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;

  [[gnu::always_inline]] Words next() {
    const Words result = s_[0] + s_[3];
    const Words shifted = s_[1] << 9;
    s_[2] ^= s_[0];
    s_[3] ^= s_[1];
    s_[1] ^= s_[2];
    s_[0] ^= s_[3];
    s_[2] ^= shifted;
    s_[3] = rotate_left<11>(s_[3]);
    return result;
  }

 private:
  detail::GeneratorStates<Count>& states_;
  std::size_t lane_;
  std::array<Words, 4> s_;
};

template <std::size_t Count>
void seed_lane(detail::GeneratorStates<Count>& states, std::size_t lane, std::uint64_t low,
               std::uint64_t high) {
  states.words[0][lane] = static_cast<std::uint32_t>(low);
  states.words[1][lane] = static_cast<std::uint32_t>(low >> 32);
  states.words[2][lane] = static_cast<std::uint32_t>(high);
  states.words[3][lane] = static_cast<std::uint32_t>(high >> 32);
}

/// A register of 32-bit numbers as two of doubles.
template <class Batch>
[[gnu::always_inline]] inline std::array<Pack, 2> widened(const Batch& values) {
  alignas(64) std::array<typename Batch::value_type, kWidth> narrow;
  values.store_aligned(narrow.data());
#if defined(__AVX2__) && !defined(__AVX512F__)
  // Left to itself GCC converts in halves, and the next full load then waits for both stores.
  if constexpr (std::is_same_v<Batch, Floats>) {
    return {Pack(_mm256_cvtps_pd(_mm_load_ps(narrow.data()))),
            Pack(_mm256_cvtps_pd(_mm_load_ps(&narrow[4])))};
  } else {
    const auto* halves = reinterpret_cast<const __m128i*>(narrow.data());
    return {Pack(_mm256_cvtepi32_pd(_mm_load_si128(halves))),
            Pack(_mm256_cvtepi32_pd(_mm_load_si128(halves + 1)))};
  }
#else
  alignas(64) std::array<double, kWidth> wide;
  std::ranges::copy(narrow, wide.begin());
  return {load(wide.data()), load(&wide[kPackSize])};
#endif
}

template <class Batch, class Transform = std::identity>
[[gnu::always_inline]] inline void store_widened(double* to, const Batch& values,
                                                 const Transform& transform = {}) {
  const std::array<Pack, 2> halves = widened(values);
  store(to, transform(halves[0]));
  store(to + kPackSize, transform(halves[1]));
}

/// A table of doubles. One register's lanes fill the columns from `first` on.
struct Rows {
  double* first;
  std::size_t count;
  std::size_t stride;

  [[nodiscard]] double* operator[](std::size_t row) const { return first + row * stride; }
};

constexpr std::size_t kRowsPerGroup = 2 * kGroupSize;

/// Calls `take(row, normals)` for each of the next `rows`, which are at most kRowsPerGroup.
template <std::size_t Count, class Take>
[[gnu::always_inline]] inline void draw_group(Generator<Count>& generator, std::size_t rows,
                                              const Take& take) {
  WordGroup for_radius(1U);
  WordGroup for_angle(1U);
#pragma GCC unroll 4
  for (std::size_t n = 0; n < kGroupSize; ++n) {
    if (2 * n >= rows) break;
    for_radius.parts[n] = generator.next();
    for_angle.parts[n] = generator.next();
  }
  const NormalPair pairs = on_circle(signed_radius(for_radius), for_angle);
#pragma GCC unroll 4
  for (std::size_t n = 0; n < kGroupSize; ++n) {
    if (2 * n < rows) take(2 * n, pairs.first.parts[n]);
    if (2 * n + 1 < rows) take(2 * n + 1, pairs.second.parts[n]);
  }
}

template <std::size_t Count>
void fill_normals(detail::GeneratorStates<Count>& states, std::size_t lane, Rows rows) {
  Generator generator(states, lane);
  std::size_t first = 0;
  const auto put = [&](std::size_t row, const Floats& normals) {
    store_widened(rows[first + row], normals);
  };
  for (; first + kRowsPerGroup <= rows.count; first += kRowsPerGroup)
    draw_group(generator, kRowsPerGroup, put);
  if (first < rows.count) draw_group(generator, rows.count - first, put);
}

template <std::size_t Count>
void fill_uniforms(detail::GeneratorStates<Count>& states, std::size_t lane, const Rows& rows) {
  Generator generator(states, lane);
  for (std::size_t row = 0; row < rows.count; ++row) {
    store_widened(rows[row], std::bit_cast<SignedWords>(generator.next() >> 1),
                  [](const Pack& count) { return fma(count, Pack(0x1p-31), Pack(0x1p-32)); });
  }
}

/// Applies the exact test to one lane's proposals, and draws afresh for those that fail. `uniform`
/// picks the first failure by inversion, so that it alone decides the usual case of none.
[[gnu::noinline]] void redraw_rejected(double dof, std::span<const double> proposals,
                                       double uniform, ScalarStream retries, Rows column) {
  const GammaProposal proposal(dof);
  for (std::size_t row = 0; row < proposals.size(); ++row) {
    const double rejection = proposal.rejection(proposals[row]);
    if (uniform > rejection) {
      uniform = (uniform - rejection) / (1 - rejection);
    } else {
      *column[row] = retries.chi_squared(dof);
      uniform = retries.uniform();
    }
  }
}

/// χ² variates for one register of lanes, whose keys are the first of `keys`.
void fill_chi_squared(detail::GeneratorStates<kMaxLanes>& states, std::size_t first_lane,
                      double dof, std::span<const StreamKey> keys, std::int64_t first_step,
                      Rows rows) {
  const GammaProposal proposal(dof);
  Generator generator(states, first_lane);
  for (std::size_t first = 0; first < rows.count; first += kRowsPerGroup) {
    std::array<Floats, kRowsPerGroup> proposals;
    Floats fourth_powers(0.0F);
    Floats lowest(0.0F);
    draw_group(generator, kRowsPerGroup, [&](std::size_t row, const Floats& x) {
      proposals[row] = x;
      fourth_powers = fma(x * x, x * x, fourth_powers);
      lowest = min(lowest, x);
      store_widened(rows[first + row], x,
                    [proposal](const Pack& wide) { return proposal.chi_squared(wide); });
    });
    // The sum of the bounds on rejection, rounded to the safe side. At N = 100 it settles all but 1
    // in 150 of these groups, and more as N grows.
    const auto count = std::bit_cast<SignedWords>(generator.next() >> 1);
    const Floats room = fma(Floats(static_cast<float>(proposal.c)), lowest, Floats(0.999F)) *
                        Floats(static_cast<float>(107 * proposal.d * 0x1p-31));
    const Floats margin = fms(xsimd::to_float(count), room, fourth_powers);
    if (xsimd::all(margin > Floats(0.0F))) [[likely]]
      continue;

    for (std::size_t lane = 0; lane < std::min(kWidth, keys.size()); ++lane) {
      if (margin.get(lane) > 0) continue;
      std::array<double, kRowsPerGroup> own{};
      std::ranges::transform(proposals, own.begin(),
                             [lane](const Floats& x) { return x.get(lane); });
      redraw_rejected(
          dof, own, (count.get(lane) + 0.5) * 0x1p-31,
          {keys[lane], Purpose::chi_squared_retry, static_cast<std::uint64_t>(first_step) + first},
          {rows[first] + lane, kRowsPerGroup, rows.stride});
    }
  }
}

Rows columns_of(std::span<double> out, std::size_t lane) {
  return {out.data() + lane, out.size() / kPadding, kPadding};
}

Rows columns_of(std::span<Lanes> rows, std::size_t lane) {
  return {&rows.front()[lane], rows.size(), kMaxLanes};
}

}  // namespace

VectorStream::VectorStream(const StreamKey& key, Purpose purpose, std::uint64_t epoch) {
  for (std::size_t lane = 0; lane < kPadding; lane += 2) {
    const auto block = random_block(key, purpose, epoch, lane / 2);
    seed_lane(states_, lane, block[0], block[1]);
    seed_lane(states_, lane + 1, block[2], block[3]);
  }
}

void VectorStream::normals(std::span<double> out) {
  for (std::size_t lane = 0; lane < kPadding; lane += kWidth) {
    fill_normals(states_, lane, columns_of(out, lane));
  }
}

void VectorStream::uniforms(std::span<double> out) {
  for (std::size_t lane = 0; lane < kPadding; lane += kWidth) {
    fill_uniforms(states_, lane, columns_of(out, lane));
  }
}

void VectorStream::signs(std::span<double> out) {
  uniforms(out);
  for (double& value : out) value = value < 0.5 ? -1.0 : 1.0;
}

void LaneStream::begin_epoch(std::uint64_t epoch) {
  for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
    // Idle lanes in a register copy the first, and so hold ordinary numbers.
    if (lane >= keys_.size()) {
      for (auto& word : states_.words) word[lane] = word[0];
      continue;
    }
    const auto block = random_block(keys_[lane], purpose_, epoch, 0);
    seed_lane(states_, lane, block[0], block[1]);
  }
}

void LaneStream::normals(std::span<Lanes> rows) {
  for (std::size_t lane = 0; lane < keys_.size(); lane += kWidth) {
    fill_normals(states_, lane, columns_of(rows, lane));
  }
}

void LaneStream::uniforms(std::span<Lanes> rows) {
  for (std::size_t lane = 0; lane < keys_.size(); lane += kWidth) {
    fill_uniforms(states_, lane, columns_of(rows, lane));
  }
}

void LaneStream::chi_squared(double dof, std::int64_t first_step, std::span<Lanes> rows) {
  if (dof == 0) {
    std::ranges::fill(rows, Lanes{});
    return;
  }
  if (dof == 1) {
    normals(rows);
    for (Lanes& row : rows) {
      for (std::size_t lane = 0; lane < padded(keys_.size()); ++lane) row[lane] *= row[lane];
    }
    return;
  }

  for (std::size_t lane = 0; lane < keys_.size(); lane += kWidth) {
    fill_chi_squared(states_, lane, dof, keys_.subspan(lane), first_step, columns_of(rows, lane));
  }
}

}  // namespace learnsweep
