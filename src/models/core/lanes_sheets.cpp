// One replica of a network with few units. Its labels, and the rotations that gather its inputs, do
// not depend on the state, so they are found for a whole sheet of steps at once. What is left is
// the step of AnyFieldLanes with L in registers.
#include "models/core/lanes_any.hpp"

namespace learnsweep::reduced {
namespace {

template <std::size_t K>
class FewFieldLanes final : public AnyFieldLanes {
 public:
  using AnyFieldLanes::AnyFieldLanes;

  [[nodiscard]] bool takes_sheets() const override {
    return !reads_more_ && !process_.traits().labels_change;
  }

  void learn_sheet(const LaneExample& sheet, std::size_t from, std::size_t to) override {
    process_.target().labels(sheet, labels_);
    for (std::size_t i = 0; i < kMaxLanes; i += kPackSize) {
      Pack square = get(sheet.rest, i);
      Pack length = sqrt(square);
      for (std::size_t j = K; j-- > 0;) {
        const Gathering turn(get(sheet.along[teachers_ + j], i), square, length);
        put(cosines_[j], i, turn.cosine);
        put(sines_[j], i, turn.sine);
        square = turn.square;
        length = turn.length;
      }
      put(length_, i, length);
    }
    exchange_.count = 1;
    for (std::size_t s = from; s < to; ++s) learn_step(sheet, s);
  }

 private:
  template <class Body>
  [[gnu::always_inline]] static void from_on(std::size_t first, const Body& body) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < K; ++k) {
      if (k >= first) body(k);
    }
  }

  [[gnu::flatten]] void learn_step(const LaneExample& sheet, std::size_t s) {
    const std::size_t teachers = teachers_;
    const Lanes* const input = sheet.along.data();
    Lanes* const r = along_.data();
    Lanes* const kept = across_.data();
    Lanes* const fields = exchange_.field.data();
    const Lanes* const forces = exchange_.force.data();
    bool is_huge = false;
    from_on(0, [&](std::size_t k) {
      Pack sum(0.0);
      for (std::size_t m = 0; m < teachers; ++m)
        sum = fma(get(r[k * teachers + m], 0), Pack(input[m][s]), sum);
      from_on(0, [&](std::size_t j) {
        if (j <= k) sum = fma(get(kept[row_start(k) + j], 0), Pack(input[teachers + j][s]), sum);
      });
      put(fields[k], 0, sum);
      is_huge |= xsimd::any(abs(sum) > Pack(kHugeField));
    });
    put(exchange_.label, 0, Pack(labels_[s]));
    const std::int64_t step = sheet.step + static_cast<std::int64_t>(s);
    const Update update = paced(answer(step, step), step);
    if (is_huge) mark_diverged(1);

    std::array<std::array<Pack, K + 1>, K> l;
    from_on(0, [&](std::size_t j) {
      from_on(j, [&](std::size_t k) { l[k][j] = get(kept[row_start(k) + j], 0); });
    });
    from_on(0, [&](std::size_t back) {
      const std::size_t j = K - 1 - back;
      const Pack cosine(cosines_[j][s]);
      const Pack sine(sines_[j][s]);
      l[j][j + 1] = sine * l[j][j];
      l[j][j] = cosine * l[j][j];
      from_on(j + 1, [&](std::size_t k) {
        const Pack x = l[k][j];
        l[k][j] = fma(cosine, x, sine * l[k][j + 1]);
        l[k][j + 1] = fms(sine, x, cosine * l[k][j + 1]);
      });
    });
    const double keep = 1 - update.shrinkage;
    from_on(0, [&](std::size_t k) {
      const Pack gain = update.scale != 1 ? update.scale * Pack(forces[k][0]) : Pack(forces[k][0]);
      for (std::size_t m = 0; m < teachers; ++m)
        put(r[k * teachers + m], 0,
            fma(gain, Pack(input[m][s]), keep * get(r[k * teachers + m], 0)));
      l[k][0] = fma(gain, Pack(length_[s]), keep * l[k][0]);
      from_on(0, [&](std::size_t j) {
        if (j <= k) l[k][j + 1] *= keep;
      });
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

  Lanes labels_;
  std::array<Lanes, K> cosines_;
  std::array<Lanes, K> sines_;
};

}  // namespace
}  // namespace learnsweep::reduced

namespace learnsweep {

std::unique_ptr<LaneStates> lanes_of_any_fields(const RuleProcess& process) {
  using namespace reduced;
  switch (process.students()) {
    case 1:
      return std::make_unique<FewFieldLanes<1>>(process);
    case 2:
      return std::make_unique<FewFieldLanes<2>>(process);
    case 3:
      return std::make_unique<FewFieldLanes<3>>(process);
    case 4:
      return std::make_unique<FewFieldLanes<4>>(process);
    default:
      return std::make_unique<AnyFieldLanes>(process);
  }
}

}  // namespace learnsweep
