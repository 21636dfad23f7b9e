// The reduced engine's fast paths for one student beside one teacher: the step, compiled for a
// Plane.
#include "learnsweep/models/course.hpp"
#include "learnsweep/models/likelihood.hpp"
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
        (!compiled_->follows_courses() || labeller_ == nullptr || process.is_typed()))
      compiled_ = nullptr;
  }

  void learn_each(std::span<const LaneExample> examples) override {
    if (compiled_ == nullptr || examples.size() > labels_.size())
      return OverlapStates::learn_each(examples);
    for (std::size_t s = 0; s < examples.size(); ++s) labeller_->labels(examples[s], labels_[s]);
    follow(examples, false, 0, examples.size());
  }

  [[nodiscard]] bool takes_sheets() const override {
    return labeller_ != nullptr || !(process_.one_field() || process_.traits().labels_change);
  }

  void learn_sheet(const LaneExample& sheet, std::size_t from, std::size_t to) override {
    process_.target().labels(sheet, labels_[0]);
    follow({&sheet, 1}, true, from, to);
  }

 private:
  void follow(std::span<const LaneExample> examples, bool is_sheet, std::size_t from,
              std::size_t to) {
    student_.exchange.count = is_sheet ? 1 : examples[0].lanes;
    Course course{examples,
                  labels_.data(),
                  is_sheet,
                  from,
                  to,
                  nullptr,
                  1 / static_cast<double>(process_.size()),
                  &space_.entry(0, 0, 0)[0],
                  &space_.entry(0, 0, 1)[0]};
    if (compiled_ != nullptr && !schedule_.is_constant()) {
      for (std::size_t s = from; s < to; ++s) factors_[s] = schedule_.at(course.step(s));
      course.factors = &factors_[0];
    }
    while (course.from < to) {
      course.from = compiled_ != nullptr ? compiled_->follow(course) : follow_any_rule(course);
      if (course.step(course.from - 1) % kStepsPerLengthCheck == 0) space_.check_lengths();
    }
  }

  std::size_t follow_any_rule(const Course& course) {
    Exchange& exchange = student_.exchange;
    const bool reads_more = space_.reads_more();
    return follow_sheet(course, [&](const Plane& plane, std::size_t s) {
      const auto& [r, p, b, z, rest] = plane;
      put(exchange.label, 0, Pack(labels_[0][s]));
      if (reads_more) {
        put(exchange.input_norm, 0, fma(b, b, fma(z, z, rest)) * course.inverse_size);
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
  const FieldLearner* compiled_;  ///< null unless it follows courses by itself
};

}  // namespace

std::unique_ptr<LaneStates> plane_states(const RuleProcess& process) {
  return std::make_unique<PlaneStates>(process);
}

}  // namespace learnsweep
