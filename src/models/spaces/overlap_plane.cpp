// The reduced engine's fast paths for one student beside one teacher: the step, compiled for a
// Plane.
#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/plane.hpp"
#include "models/spaces/overlap_states.hpp"

namespace learnsweep {
namespace {

/// Lets a rule that is not compiled in answer a plane.
struct PlaneStudent {
  Student& student;
  Move asked;

  [[gnu::always_inline]] Plane::Move respond(const Pack& field, std::int64_t step) {
    put(student.exchange.field[0], 0, field);
    asked = student.respond(student.exchange, step);
    return {Pack(student.exchange.force[0][0]), 1, asked.gain * asked.scale, 1 - asked.shrinkage};
  }
  [[gnu::always_inline]] void move(const Plane::Move& /*move*/) { student.move(asked); }
};

class PlaneStates final : public OverlapStates {
 public:
  explicit PlaneStates(const RuleProcess& process)
      : OverlapStates(process),
        schedule_(process.schedule(), static_cast<double>(process.size())),
        labeller_(process.target().labeller()),
        compiled_(process.rule().field_learner()) {
    if (compiled_ != nullptr &&
        (!compiled_->is_compiled_in() || labeller_ == nullptr || process.is_typed()))
      compiled_ = nullptr;
  }

  void learn_each(std::span<const LaneExample> examples) override {
    if (compiled_ == nullptr || examples.size() > labels_.size())
      return OverlapStates::learn_each(examples);
    for (std::size_t s = 0; s < examples.size(); ++s) labeller_->labels(examples[s], labels_[s]);
    follow(examples, false, 0, examples.size());
  }

  [[nodiscard]] bool takes_steps_in_lanes() const override {
    return labeller_ != nullptr ||
           !(process_.one_field() || process_.target().shape().labels_change);
  }

  void learn_steps_in_lanes(const LaneExample& steps, std::size_t from, std::size_t to) override {
    process_.target().labels(steps, labels_[0]);
    follow({&steps, 1}, true, from, to);
  }

 private:
  void follow(std::span<const LaneExample> examples, bool has_steps_in_lanes, std::size_t from,
              std::size_t to) {
    student_.exchange.count = has_steps_in_lanes ? 1 : examples[0].lanes;
    Stretch stretch{examples,
                    labels_.data(),
                    has_steps_in_lanes,
                    from,
                    to,
                    nullptr,
                    1 / static_cast<double>(process_.size()),
                    &space_.entry(0, 0, 0)[0],
                    &space_.entry(0, 0, 1)[0]};
    if (compiled_ != nullptr && !schedule_.is_constant()) {
      for (std::size_t s = from; s < to; ++s) factors_[s] = schedule_.at(stretch.step(s));
      stretch.factors = &factors_[0];
    }
    while (stretch.from < to) {
      stretch.from = compiled_ != nullptr ? compiled_->follow(stretch) : follow_any_rule(stretch);
      if (stretch.step(stretch.from - 1) % kStepsPerLengthCheck == 0) space_.check_lengths();
    }
  }

  std::size_t follow_any_rule(const Stretch& stretch) {
    Exchange& exchange = student_.exchange;
    const bool reads_more = space_.reads_more();
    return follow_one_replica(stretch, [&](const Plane& plane, std::size_t s) {
      const auto& [r, p, b, z, rest] = plane;
      put(exchange.label, 0, Pack(labels_[0][s]));
      if (reads_more) {
        put(exchange.input_norm, 0, fma(b, b, fma(z, z, rest)) * stretch.inverse_size);
        put(exchange.squared_length, 0, plane.squared_length());
        put(exchange.overlap, 0, r);
      }
      return PlaneStudent{student_};
    });
  }

  std::array<Lanes, 16> labels_;
  Lanes factors_;
  Schedule::Cursor schedule_;
  const Likelihood* labeller_;
  const FieldLearner* compiled_;  ///< null unless it follows stretches by itself
};

}  // namespace

std::unique_ptr<LaneStates> plane_states(const RuleProcess& process) {
  return std::make_unique<PlaneStates>(process);
}

}  // namespace learnsweep
