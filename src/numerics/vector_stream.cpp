#include "learnsweep/numerics/vector_stream.hpp"

#include <algorithm>

#include "learnsweep/numerics/aligned.hpp"
#include "numerics/gamma_proposal.hpp"
#include "numerics/generator.hpp"
#include "numerics/partial_sums.hpp"

namespace learnsweep {
namespace {

using namespace generation;

/// A table of doubles. One register's lanes fill the columns from `first` on.
struct Rows {
  double* first;
  std::size_t count;
  std::size_t stride;

  [[nodiscard]] double* operator[](std::size_t row) const { return first + row * stride; }
};

template <std::size_t Count>
void fill_normals(detail::GeneratorStates<Count>& states, std::size_t lane, Rows rows) {
  Generator generator(states, lane);
  draw_rows(
      generator, rows.count,
      [&](std::size_t row, const Floats& normals, bool /*is_last*/)
          __attribute__((always_inline)) { store_widened(rows[row], normals); });
}

/// The same for one or two rows, with all registers in one group.
void fill_one_pair(detail::GeneratorStates<kPadding>& states, std::span<double> out) {
  constexpr std::size_t kRegisters = kPadding / kWidth;
  Interleaved<Words, kRegisters> for_radius;
  Interleaved<Words, kRegisters> for_angle;
#pragma GCC unroll 4
  for (std::size_t n = 0; n < kRegisters; ++n) {
    Generator generator(states, n * kWidth);
    for_radius.parts[n] = generator.next();
    for_angle.parts[n] = generator.next();
  }
  const auto pairs = on_circle(signed_radius(for_radius), for_angle);
#pragma GCC unroll 4
  for (std::size_t n = 0; n < kRegisters; ++n) {
    store_widened(&out[n * kWidth], pairs.first.parts[n]);
    if (out.size() > kPadding) store_widened(&out[kPadding + n * kWidth], pairs.second.parts[n]);
  }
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

/// χ² variates for one register of lanes. `retries(lane, row)` serves a group of rows that fails.
template <class Retries>
void fill_chi_squared(detail::GeneratorStates<kMaxLanes>& states, std::size_t first_lane,
                      double dof, std::size_t lanes, const Retries& retries, Rows rows) {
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

    for (std::size_t lane = 0; lane < std::min(kWidth, lanes); ++lane) {
      if (margin.get(lane) > 0) continue;
      std::array<double, kRowsPerGroup> own{};
      std::ranges::transform(proposals, own.begin(),
                             [lane](const Floats& x) { return x.get(lane); });
      redraw_rejected(dof, own, (count.get(lane) + 0.5) * 0x1p-31, retries(lane, first),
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
  if (!out.empty() && out.size() <= 2 * kPadding) {
    fill_one_pair(states_, out);
    return;
  }
  for (std::size_t lane = 0; lane < kPadding; lane += kWidth) {
    fill_normals(states_, lane, columns_of(out, lane));
  }
}

VectorStream::Dots VectorStream::normals(std::span<double> out, std::size_t size,
                                         const Along& along) {
  static constexpr std::array<double, 8> kPlaces{0, 1, 2, 3, 4, 5, 6, 7};
  const double* const first = along[0];
  const double* const second = along[1];
  double* const to = out.data();
  std::array<PartialSums, 3> sums;
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < kPadding; lane += kWidth) {
    Generator generator(states_, lane);
    const auto take = [&](std::size_t row, const Floats& normals, bool is_last)
        __attribute__((always_inline)) {
      const std::array<Pack, 2> halves = widened(normals);
#pragma GCC unroll 2
      for (std::size_t half = 0; half < 2; ++half) {
        const std::size_t pack = lane / kPackSize + half;
        const std::size_t at = row * kPadding + pack * kPackSize;
        Pack x = halves[half];
        if (is_last && at + kPackSize > size) {
          const double left = static_cast<double>(size) - static_cast<double>(at);
          x = select(load(kPlaces.data()) < Pack(left), x, Pack(0.0));
        }
        store(to + at, x);
        sums[0].add(pack, load(first + at), x);
        sums[1].add(pack, load(second + at), x);
        sums[2].add(pack, x, x);
      }
    };
    draw_rows(generator, out.size() / kPadding, take);
  }
  return {{sums[0].total(), sums[1].total()}, sums[2].total()};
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

void LaneVectorStream::begin_epoch(std::uint64_t epoch) {
  for (std::size_t lane = 0; lane < keys_.size(); ++lane) {
    for (std::size_t j = 0; j < std::min(size_, kPadding); j += 2) {
      const auto block = random_block(keys_[lane], purpose_, epoch, j / 2);
      seed_lane(states_[j], lane, block[0], block[1]);
      seed_lane(states_[j + 1], lane, block[2], block[3]);
    }
  }
}

// Generator j of a VectorStream gives the components j and j + 16 from one pair of normals.
void LaneVectorStream::normals(std::span<Lanes> rows) {
  static_assert(kVectors == kGroupSize && kLargestSize == 2 * kPadding);
  const std::size_t stride = rows.size() / kVectors;
  const auto fill = [&](std::size_t j, auto has_second) {
    for (std::size_t lane = 0; lane < keys_.size(); lane += kWidth) {
      Generator generator(states_[j], lane);
      Lanes* const first = &rows[j];
      draw_group(generator, kRowsPerGroup, [=](std::size_t row, const Floats& normals) {
        if (row % 2 == 0 || has_second)
          store_widened(&first[row / 2 * stride + row % 2 * kPadding][lane], normals);
      });
    }
  };
  std::size_t j = 0;
  for (; j + kPadding < size_; ++j) fill(j, std::true_type());
  for (; j < std::min(size_, kPadding); ++j) fill(j, std::false_type());
}

void LaneStream::begin_epoch(std::uint64_t epoch) {
  for (std::size_t lane = 0; lane < padded(keys_.size()); ++lane) {
    // Idle lanes in a register copy the first, and so hold ordinary numbers.
    if (lane >= keys_.size()) {
      for (auto& word : states_.words) word[lane] = word[0];
      continue;
    }
    const auto block = random_block(keys_[lane], purpose_, epoch + epochs_ahead(lane), 0);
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
    const auto retries = [&](std::size_t further, std::size_t row) {
      return ScalarStream(keys_[lane + further], Purpose::chi_squared_retry,
                          static_cast<std::uint64_t>(first_step) + row +
                              epochs_ahead(lane + further) * epoch_steps_);
    };
    fill_chi_squared(states_, lane, dof, keys_.size() - lane, retries, columns_of(rows, lane));
  }
}

}  // namespace learnsweep
