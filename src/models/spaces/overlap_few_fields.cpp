// One replica of a network with few units: the move of OverlapSpace, with L in registers.
#include "learnsweep/models/step.hpp"
#include "models/spaces/gathered_inputs.hpp"
#include "models/spaces/overlap_states.hpp"

namespace learnsweep {
namespace {

/// The space of the step in lane `s`.
template <std::size_t K>
struct FewFields {
  const GatheredInputs<K>& gathered;
  Exchange& exchange;
  const Lanes* input;
  Lanes* r;
  Lanes* kept;  ///< L
  std::size_t teachers;
  std::size_t s;

  template <class Body>
  [[gnu::always_inline]] static void from_on(std::size_t first, const Body& body) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < K; ++k) {
      if (k >= first) body(k);
    }
  }

  static std::size_t row_start(std::size_t k) {
    return OverlapSpace::row_start(k);
  }

  [[nodiscard, gnu::always_inline]] Exchange& fields() const {
    Lanes* const fields = exchange.field.data();
    from_on(0, [&](std::size_t k) {
      Pack sum(0.0);
      for (std::size_t m = 0; m < teachers; ++m)
        sum = fma(get(r[k * teachers + m], 0), Pack(input[m][s]), sum);
      from_on(0, [&](std::size_t j) {
        if (j <= k) sum = fma(get(kept[row_start(k) + j], 0), Pack(input[teachers + j][s]), sum);
      });
      put(fields[k], 0, sum);
    });
    put(exchange.label, 0, Pack(gathered.labels[s]));
    return exchange;
  }

  [[gnu::always_inline]] void move(const Move& move) const {
    const Lanes* const forces = exchange.force.data();
    const double keep = 1 - move.shrinkage;
    const double scale = move.gain * move.scale;
    std::array<std::array<Pack, K + 1>, K> l;
    from_on(0, [&](std::size_t j) {
      from_on(j, [&](std::size_t k) { l[k][j] = keep * get(kept[row_start(k) + j], 0); });
    });
    from_on(0, [&](std::size_t back) {
      const std::size_t j = K - 1 - back;
      const Pack cosine(gathered.cosines[j][s]);
      const Pack sine(gathered.sines[j][s]);
      l[j][j + 1] = sine * l[j][j];
      l[j][j] = cosine * l[j][j];
      from_on(j + 1, [&](std::size_t k) {
        const Pack x = l[k][j];
        l[k][j] = fma(cosine, x, sine * l[k][j + 1]);
        l[k][j + 1] = fms(sine, x, cosine * l[k][j + 1]);
      });
    });
    from_on(0, [&](std::size_t k) {
      const Pack gain = scale != 1 ? scale * Pack(forces[k][0]) : Pack(forces[k][0]);
      for (std::size_t m = 0; m < teachers; ++m)
        put(r[k * teachers + m], 0,
            fma(gain, Pack(input[m][s]), keep * get(r[k * teachers + m], 0)));
      l[k][0] = fma(gain, Pack(gathered.length[s]), l[k][0]);
    });
    from_on(1, [&](std::size_t next) {
      const std::size_t k = next - 1;
      const Clearing turn = Clearing::of(l[k][k], l[k][next]);
      l[k][k] = turn.diagonal;
      from_on(next, [&](std::size_t row) {
        std::tie(l[row][k], l[row][next]) = turn.turned(l[row][k], l[row][next]);
      });
    });
    Pack& last = l[K - 1][K - 1];
    last = sqrt(fma(last, last, l[K - 1][K] * l[K - 1][K]));
    from_on(0, [&](std::size_t j) {
      from_on(j, [&](std::size_t k) { put(kept[row_start(k) + j], 0, l[k][j]); });
    });
  }
};

template <std::size_t K>
class FewFieldStates final : public OverlapStates {
 public:
  using OverlapStates::OverlapStates;

  [[nodiscard]] bool takes_steps_in_lanes() const override {
    return !space_.reads_more() && !process_.target().shape().labels_change;
  }

  [[gnu::flatten]] void learn_steps_in_lanes(const LaneExample& steps, std::size_t from,
                                             std::size_t to) override {
    gathered_.find(process_, steps);
    student_.exchange.count = 1;
    FewFields<K> space{gathered_,
                       student_.exchange,
                       steps.along.data(),
                       &space_.entry(0, 0, 0),
                       &space_.entry(0, 0, teachers_),
                       teachers_,
                       from};
    for (; space.s < to; ++space.s) {
      const std::int64_t step = steps.step + static_cast<std::int64_t>(space.s);
      take_step(space, student_, kNoLinks, step);
      if (step % kStepsPerLengthCheck == 0) space_.check_lengths();
    }
  }

 private:
  GatheredInputs<K> gathered_;
};

}  // namespace

std::unique_ptr<LaneStates> few_field_states(const RuleProcess& process) {
  switch (process.students()) {
    case 1:
      return std::make_unique<FewFieldStates<1>>(process);
    case 2:
      return std::make_unique<FewFieldStates<2>>(process);
    case 3:
      return std::make_unique<FewFieldStates<3>>(process);
    case 4:
      return std::make_unique<FewFieldStates<4>>(process);
    default:
      return many_field_states(process);
  }
}

}  // namespace learnsweep
