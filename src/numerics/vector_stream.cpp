#include "learnsweep/numerics/vector_stream.hpp"

#include <algorithm>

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

/// Blackman and Vigna's xoshiro128++, for one register of lanes. It holds their state in registers
/// while it lives.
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
    const Words result = rotate_left<7>(s_[0] + s_[3]) + s_[0];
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

template <class Batch>
[[gnu::always_inline]] inline void store_widened(double* to, const Batch& values) {
  alignas(64) std::array<typename Batch::value_type, kWidth> narrow;
  values.store_aligned(narrow.data());
  for (std::size_t i = 0; i < kWidth; ++i) to[i] = narrow[i];
}

/// A table of doubles. One register's lanes fill the columns from `first` on.
struct Rows {
  double* first;
  std::size_t count;
  std::size_t stride;

  [[nodiscard]] double* operator[](std::size_t row) const { return first + row * stride; }
};

/// Rows are made in short passes, since one long chain of dependent operations would stall the CPU.
constexpr std::size_t kPairsPerPass = 16;

template <std::size_t Count>
void fill_normals(detail::GeneratorStates<Count>& states, std::size_t lane, const Rows& rows) {
  std::array<Words, 2 * kPairsPerPass> words;
  std::array<Floats, kPairsPerPass> radii;
  for (std::size_t row = 0; row < rows.count; row += 2 * kPairsPerPass) {
    const std::size_t pairs = std::min(kPairsPerPass, (rows.count - row + 1) / 2);
    {
      Generator generator(states, lane);
      for (std::size_t i = 0; i < 2 * pairs; ++i) words[i] = generator.next();
    }
    for (std::size_t i = 0; i < pairs; ++i) radii[i] = signed_radius(words[2 * i]);
    for (std::size_t i = 0; i < pairs; ++i) {
      const NormalPair pair = on_circle(radii[i], words[2 * i + 1]);
      store_widened(rows[row + 2 * i], pair.first);
      if (row + 2 * i + 1 < rows.count) store_widened(rows[row + 2 * i + 1], pair.second);
    }
  }
}

template <std::size_t Count>
void fill_uniforms(detail::GeneratorStates<Count>& states, std::size_t lane, const Rows& rows) {
  Generator generator(states, lane);
  for (std::size_t row = 0; row < rows.count; ++row) {
    double* out = rows[row];
    store_widened(out, std::bit_cast<SignedWords>(generator.next() >> 1));
    for (std::size_t i = 0; i < kWidth; i += kPackSize) {
      store(out + i, fma(load(out + i), Pack(0x1p-31), Pack(0x1p-32)));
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
  normals(rows);
  if (dof == 1) {
    for (Lanes& row : rows) {
      for (std::size_t lane = 0; lane < padded(keys_.size()); ++lane) row[lane] *= row[lane];
    }
    return;
  }

  const GammaProposal proposal(dof);
  const Pack c(proposal.c);
  const Pack twice_d(2 * proposal.d);
  const Pack one(1.0);
  // A proposal is rejected with probability at most x⁴/(108 d min(1, 1 + t)). One comparison with
  // that bound settles all but 6 in 10,000 at N = 100, and more as N grows.
  const Pack bound_scale(108 * proposal.d * 0x1p-31);
  for (std::size_t lane = 0; lane < keys_.size(); lane += kWidth) {
    Generator generator(states_, lane);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      alignas(64) std::array<double, kWidth> count;
      store_widened(count.data(), std::bit_cast<SignedWords>(generator.next() >> 1));
      for (std::size_t i = 0; i < kWidth; i += kPackSize) {
        double* out = &rows[row][lane + i];
        const Pack x = load(out);
        const Pack root = one + c * x;
        const Pack square = x * x;
        const auto sure = load(&count[i]) * bound_scale * min(root, one) > square * square;
        if (xsimd::all(sure)) [[likely]] {
          store(out, twice_d * root * (root * root));
          continue;
        }
        for (std::size_t k = 0; k < kPackSize; ++k) {
          const std::size_t owner = lane + i + k < keys_.size() ? lane + i + k : 0;
          out[k] = proposal.accepts(out[k], (count[i + k] + 0.5) * 0x1p-31)
                       ? proposal.chi_squared(out[k])
                       : ScalarStream(keys_[owner], Purpose::chi_squared_retry, first_step + row)
                             .chi_squared(dof);
        }
      }
    }
  }
}

}  // namespace learnsweep
