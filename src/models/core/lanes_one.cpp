// The tuned step for one field. With w = r B + p e and x = b B + z e + the rest, of squared length
// χ², the step w′ = w + f x gives
//
//     r′ = r + f b        p′ = √((p + f z)² + f² χ²)
#include "learnsweep/models/course.hpp"
#include "models/core/lanes.hpp"

namespace learnsweep {
namespace {

class OneFieldLanes final : public RuleLanes {
 public:
  explicit OneFieldLanes(const RuleProcess& process)
      : RuleLanes(process),
        follows_courses_(learner_ != nullptr && learner_->follows_courses() &&
                         labeller_ != nullptr && !process.is_typed() &&
                         process.stepping().constraint == Constraint::none) {}

  void learn_each(std::span<const LaneExample> examples) override {
    if (!follows_courses_ || examples.size() > labels_.size()) {
      for (const LaneExample& example : examples) learn(example);
      return;
    }
    for (std::size_t s = 0; s < examples.size(); ++s) labeller_->labels(examples[s], labels_[s]);
    follow(examples, false, 0, examples.size());
  }

  [[nodiscard]] bool takes_sheets() const override {
    return labeller_ != nullptr && process_.stepping().constraint == Constraint::none &&
           !process_.traits().normalises;
  }

  void learn_sheet(const LaneExample& sheet, std::size_t from, std::size_t to) override {
    labeller_->labels(sheet, labels_[0]);
    if (follows_courses_) {
      follow({&sheet, 1}, true, from, to);
      return;
    }
    exchange_.count = 1;
    for (Lanes* entry : {along_.data(), across_.data()}) store(entry->value, Pack((*entry)[0]));
    for (std::size_t s = from; s < to; ++s) learn_from_sheet(sheet, s);
  }

  void learn(const LaneExample& example) override {
    const Lanes& b = example.along[0];
    const Lanes& z = example.along[1];
    Lanes& r = along_[0];
    Lanes& p = across_[0];
    Lanes& field = exchange_.field[0];
    const Lanes& force = exchange_.force[0];
    for_each_pack(example.lanes, [&](std::size_t i) {
      store(&field[i], fma(load(&p[i]), load(&z[i]), load(&r[i]) * load(&b[i])));
    });
    const Update update = respond(example);
    if (process_.stepping().constraint != Constraint::none) {
      move_on_sphere(example, update);
      return;
    }
    if (update.shrinkage != 0) shrink(1 - update.shrinkage);
    const Pack scale(update.scale);
    for_each_pack(example.lanes, [&](std::size_t i) {
      Pack along = load(&r[i]);
      Pack across = load(&p[i]);
      add_input(along, across, load(&force[i]) * scale, load(&b[i]), load(&z[i]),
                load(&example.rest[i]));
      store(&r[i], along);
      store(&p[i], across);
    });
    if (process_.traits().normalises) normalise(example.lanes);
    if (example.step % kStepsPerLengthCheck == 0) check_lengths(example.lanes);
  }

 private:
  void follow(std::span<const LaneExample> examples, bool is_sheet, std::size_t from,
              std::size_t to) {
    Course course{examples, labels_.data(), is_sheet,      from,          to,
                  nullptr,  inverse_size_,  &along_[0][0], &across_[0][0]};
    if (!schedule_.is_constant()) {
      for (std::size_t s = from; s < to; ++s) factors_[s] = schedule_.at(course.step(s));
      course.factors = &factors_[0];
    }
    while (course.from < to) {
      course.from = learner_->follow(course);
      if (course.step(course.from - 1) % kStepsPerLengthCheck == 0)
        check_lengths(is_sheet ? 1 : examples[0].lanes);
    }
  }

  void learn_from_sheet(const LaneExample& sheet, std::size_t s) {
    const Pack b(sheet.along[0][s]);
    const Pack z(sheet.along[1][s]);
    const Pack rest(sheet.rest[s]);
    Pack r = load(&along_[0][0]);
    Pack p = load(&across_[0][0]);
    store(&exchange_.field[0][0], fma(p, z, r * b));
    store(&exchange_.label[0], Pack(labels_[0][s]));
    if (reads_more_) {
      store(&exchange_.input_norm[0], fma(b, b, fma(z, z, rest)) * inverse_size_);
      store(&exchange_.squared_length[0], fma(r, r, p * p));
      store(&exchange_.overlap[0], r);
    }
    const std::int64_t step = sheet.step + static_cast<std::int64_t>(s);
    const Update update = paced(answer(step, step), step);
    const Pack force(exchange_.force[0][0]);
    if (update.shrinkage != 0 || !leaves_as_it_is(force, p)) {
      if (update.shrinkage != 0) {
        r *= 1 - update.shrinkage;
        p *= 1 - update.shrinkage;
      }
      add_input(r, p, force * update.scale, b, z, rest);
      store(&along_[0][0], r);
      store(&across_[0][0], p);
    }
    if (step % kStepsPerLengthCheck == 0) check_lengths(1);
  }

  void move_on_sphere(const LaneExample& example, const Update& update) {
    const double* const b = &example.along[0][0];
    const double* const z = &example.along[1][0];
    const double* const field = &exchange_.field[0][0];
    const double* const force = &exchange_.force[0][0];
    const double* const rest = &example.rest[0];
    double* const r = &along_[0][0];
    double* const p = &across_[0][0];
    const bool turns_only = process_.stepping().constraint == Constraint::spherical;
    const double length = process_.held_lengths()[0];
    // Only a rule that normalises by itself can start off its sphere.
    const bool may_be_off = process_.traits().normalises;
    for_each_pack(example.lanes, [=, this](std::size_t i) {
      const Pack gain = load(force + i) * update.scale;
      const Pack inverse = may_be_off ? 1.0 / length_at(i) : Pack(1 / length);
      const Pack keep = turns_only ? fma(-gain * inverse, load(field + i), Pack(1.0))
                                   : Pack(1 - update.shrinkage);
      const Pack along = fma(gain, load(b + i), keep * load(r + i));
      const Pack in_plane = fma(gain, load(z + i), keep * load(p + i));
      const Pack square = fma(in_plane, in_plane, gain * gain * load(rest + i));
      const Pack ratio = length / fma(along, along, square);
      store(r + i, along * sqrt(ratio));
      store(p + i, sqrt(square * ratio));
    });
  }

  void check_lengths(std::size_t lanes) {
    for (std::size_t i = 0; i < lanes; i += kPackSize) {
      if (const std::optional<Pack> factor = rescue_factor(length_at(i))) stretch(i, *factor);
    }
  }

  void normalise(std::size_t lanes) {
    for (std::size_t i = 0; i < lanes; i += kPackSize) {
      const Pack length = length_at(i);
      const Pack wanted = 1.0 - load(&exchange_.variance[i]);
      stretch(i, select(length > Pack(0.0), sqrt(wanted / length), Pack(1.0)));
    }
  }

  [[nodiscard]] Pack length_at(std::size_t i) const {
    const Pack r = load(&along_[0][i]);
    const Pack p = load(&across_[0][i]);
    return fma(r, r, p * p);
  }

  void stretch(std::size_t i, const Pack& factor) {
    store(&along_[0][i], factor * load(&along_[0][i]));
    store(&across_[0][i], factor * load(&across_[0][i]));
  }

  std::array<Lanes, 16> labels_;
  Lanes factors_;
  bool follows_courses_;
};

}  // namespace

std::unique_ptr<LaneStates> lanes_of_one_field(const RuleProcess& process) {
  return std::make_unique<OneFieldLanes>(process);
}

}  // namespace learnsweep
