// One replica of a network with many units: the move of OverlapSpace, with the units in lanes.
#include "learnsweep/models/step.hpp"
#include "models/spaces/gathered_inputs.hpp"
#include "models/spaces/overlap_states.hpp"
#include "numerics/products.hpp"

namespace learnsweep {
namespace {

static_assert(kMaxUnits <= kMaxLanes);

/// The columns of R and then those of L, with zeros above its diagonal. It takes the step in lane
/// `s`.
struct ManyFields {
  [[nodiscard]] Exchange& fields() const {
    add_product(
        0, {exchange.field.at(), 0},
        {1, teachers + units, units, {&input[0][s], 0}, kMaxLanes, &columns[0][0], kMaxLanes});
    put(exchange.label, 0, Pack(gathered.labels[s]));
    return exchange;
  }

  void move(const Move& move) const {
    const double keep = 1 - move.shrinkage;
    const double scale = move.gain * move.scale;
    Lanes* const l = columns + teachers;
    from_row(0, [&](std::size_t i) {
      // The columns beyond have only zeros in these rows.
      std::size_t j = std::min(i + kPackSize, units);
      Pack y = get(l[j], i);
      for (; j > 0; --j) {
        const Pack cosine(gathered.cosines[j - 1][s]);
        const Pack sine(gathered.sines[j - 1][s]);
        const Pack x = keep * get(l[j - 1], i);
        put(l[j], i, fms(sine, x, cosine * y));
        y = fma(cosine, x, sine * y);
      }
      put(l[0], i, y);
    });
    std::fill(exchange.force.at(units), exchange.force.at(kMaxLanes), 0.0);
    from_row(0, [&](std::size_t i) {
      const Pack gain = scale * load(exchange.force.at(i));
      for (std::size_t m = 0; m < teachers; ++m)
        put(columns[m], i, fma(gain, Pack(input[m][s]), keep * get(columns[m], i)));
      put(l[0], i, fma(gain, Pack(gathered.length[s]), get(l[0], i)));
    });
    // Each rotation waits for this entry from the last, so it does not go by way of memory.
    Pack leading(l[0][0]);
    for (std::size_t k = 0; k + 1 < units; ++k) {
      const Clearing turn = Clearing::of(leading, Pack(l[k + 1][k]));
      leading = turn.turned(Pack(l[k][k + 1]), Pack(l[k + 1][k + 1])).second;
      from_row(k, [&](std::size_t i) {
        const auto [x, y] = turn.turned(get(l[k], i), get(l[k + 1], i));
        put(l[k], i, x);
        put(l[k + 1], i, y);
      });
      // A rotation that is too small to make leaves it there.
      if (l[k + 1][k] != 0) [[unlikely]]
        l[k + 1][k] = 0;
    }
    double& last = l[units - 1][units - 1];
    const double above = std::exchange(l[units][units - 1], 0);
    last = std::sqrt(std::fma(last, last, above * above));
  }

  /// Calls `body` for the Packs of a column from that with row k on.
  template <class Body>
  [[gnu::always_inline]] void from_row(std::size_t k, const Body& body) const {
    for (std::size_t i = k / kPackSize * kPackSize; i < units; i += kPackSize) body(i);
  }

  const GatheredInputs<kMaxUnits>& gathered;
  Exchange& exchange;
  const Lanes* input;
  Lanes* columns;
  std::size_t teachers;
  std::size_t units;
  std::size_t s;
};

class ManyFieldStates final : public OverlapStates {
 public:
  explicit ManyFieldStates(const RuleProcess& process)
      : OverlapStates(process), packed_(process, true), columns_(teachers_ + students_ + 1) {}

  [[nodiscard]] bool takes_steps_in_lanes() const override {
    return !space_.reads_more() && !process_.target().shape().labels_change;
  }

  void learn_steps_in_lanes(const LaneExample& steps, std::size_t from, std::size_t to) override {
    gathered_.find(process_, steps);
    student_.exchange.count = 1;
    copy(student_, packed_);
    load_columns();
    ManyFields space{
        gathered_, packed_.exchange, steps.along.data(), columns_.data(), teachers_, students_,
        from};
    for (; space.s < to; ++space.s) {
      const std::int64_t step = steps.step + static_cast<std::int64_t>(space.s);
      take_step(space, packed_, kNoLinks, step);
      if (step % kStepsPerLengthCheck != 0 || !may_have_diverged()) continue;
      store_columns();
      space_.check_lengths();
      load_columns();
    }
    store_columns();
    copy(packed_, student_);
  }

 private:
  void copy(Student& from, Student& to) {
    saved_.clear();
    Archive out = Archive::saving_to(saved_);
    from.archive(0, out, false);
    Archive in = Archive::restoring_from(saved_);
    to.archive(0, in, false);
  }

  template <class Body>
  void for_each_entry(const Body& body) {
    for (std::size_t k = 0; k < students_; ++k) {
      Lanes* const along = &space_.entry(0, k, 0);
      Lanes* const across = &space_.entry(0, k, teachers_);
      for (std::size_t m = 0; m < teachers_; ++m) body(along[m][0], columns_[m][k]);
      for (std::size_t j = 0; j <= k; ++j) body(across[j][0], columns_[teachers_ + j][k]);
    }
  }
  void load_columns() {
    for_each_entry([](double entry, double& in_column) { in_column = entry; });
  }
  void store_columns() {
    for_each_entry([](double& entry, double in_column) { entry = in_column; });
  }

  [[nodiscard]] bool may_have_diverged() const {
    xsimd::batch_bool<double> is_huge(false);
    for (const Lanes& column : columns_)
      for_each_pack(students_,
                    [&](std::size_t i) { is_huge = is_huge || abs(get(column, i)) > kHugeField; });
    return xsimd::any(is_huge);
  }

  GatheredInputs<kMaxUnits> gathered_;
  Student packed_;
  std::vector<Lanes> columns_;
  std::vector<double> saved_;
};

}  // namespace

std::unique_ptr<LaneStates> many_field_states(const RuleProcess& process) {
  if (!process.traits().takes_packed) return std::make_unique<OverlapStates>(process);
  return std::make_unique<ManyFieldStates>(process);
}

}  // namespace learnsweep
