// A rule with one field on the full engine, for several replicas of a small system. Each lane has
// the bits of a replica on its own.
#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/step.hpp"
#include "models/core/lane_vectors.hpp"
#include "models/spaces/tracked_vector.hpp"

namespace learnsweep {

void LaneVectors::find_labels(const Target& target, const LaneInput& input, Lanes& labels) {
  const LaneExample& example = input.example;
  if (const Likelihood* truth = target.labeller();
      truth != nullptr && target.shape().teaches && truth->is_lanewise()) {
    truth->labels(example, labels);
    return;
  }
  for (std::size_t lane = 0; lane < example.lanes; ++lane) {
    in_lane(lane, [&] {
      labels[lane] =
          target.label({.step = example.step,
                        .teacher_fields = {&example.along[0][lane], 1},
                        .noise = {example.normal[lane], example.uniform[lane], example.flip[lane]},
                        .label = input.label[lane]});
    });
  }
}

namespace {

class OneVectorInLanes final : public TrackedVector {
 public:
  OneVectorInLanes(const RuleProcess& process, Exchange& exchange)
      : TrackedVector(exchange), process_(process), weights_(lane_rows(process.size())) {}

  void begin_step(const LaneInput& input) {
    input_ = &input;
    input_length_ = &input.squared_length;
    exchange_.count = input.example.lanes;
  }

  /// The labels are there already.
  Exchange& fields() {
    const double inverse_size = 1 / static_cast<double>(process_.size());
    lane_dot(weights_, input_->x, lanes(), exchange_.field[0]);
    if (process_.traits().reads_length)
      lane_dot(weights_, weights_, lanes(), exchange_.squared_length);
    packs([&](std::size_t i) {
      put(exchange_.input_norm, i, get(*input_length_, i) * inverse_size);
    });
    return exchange_;
  }

  void end_step() {
    for (std::size_t i = 0; i < lanes(); i += kPackSize) {
      const Pack kept = keep(i);
      const Pack gained = gain(i);
      // Even adding 0 could change the sign of a zero.
      const auto stays = gained == Pack(0.0) && kept == Pack(1.0);
      const Lanes* x = input_->x.data();
#pragma GCC unroll 4
      for (Lanes& row : weights_) {
        const Pack weight = get(row, i);
        put(row, i, select(stays, weight, fma(gained, get(*x++, i), kept * weight)));
      }
    }
    if (input_->example.step % kStepsPerLengthCheck != 0) return;
    lane_dot(weights_, weights_, lanes(), length);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      if (const double factor = lift(lane); factor != 1) {
        for (Lanes& row : weights_) row[lane] *= factor;
      }
    }
  }

  void archive(std::size_t lane, Archive& archive) {
    double padding = 0;
    for (std::size_t j = 0; j < padded(process_.size()); ++j)
      archive(j < weights_.size() ? weights_[j][lane] : padding);
    archive(length[lane]);
  }

 private:
  const RuleProcess& process_;
  std::vector<Lanes> weights_;
  const LaneInput* input_ = nullptr;
};

/// It stands in for the student, so as to blame an exception on the right replica.
class RuleInLanes final : public LaneVectors {
 public:
  explicit RuleInLanes(const RuleProcess& process)
      : student_(process),
        space_(process, student_.exchange),
        process_(process),
        chain_(process.links(), student_.trained()) {}

  [[nodiscard]] bool reads_squared_length() const override { return true; }

  void learn(const LaneInput& input) override {
    space_.begin_step(input);
    find_labels(process_.target(), input, student_.exchange.label);
    take_step(space_, *this, chain_, input.example.step);
    space_.end_step();
  }

  void archive(std::size_t lane, Archive& archive) override {
    space_.archive(lane, archive);
    student_.archive(lane, archive, true);
  }

  Move respond(Exchange& exchange, std::int64_t step) {
    return student_.respond_by(step, [&](const StepTime& time) {
      try {
        return process_.rule().respond(time, exchange);
      } catch (...) {
        return respond_lane_by_lane(time, exchange);
      }
    });
  }
  void move(const Move& move) { student_.move(move); }

 private:
  Update respond_lane_by_lane(const StepTime& time, Exchange& exchange) {
    Update update{0, 0};
    Exchange own(UnitCounts{});
    for (std::size_t lane = 0; lane < exchange.count; ++lane) {
      for (const auto member : {&Exchange::label, &Exchange::input_norm, &Exchange::squared_length,
                                &Exchange::variance})
        put(own.*member, 0, Pack((exchange.*member)[lane]));
      put(own.field[0], 0, Pack(exchange.field[0][lane]));
      own.force[0][0] = own.variance_rate[0] = 0;
      in_lane(lane, [&] { update = process_.rule().respond(time, own); });
      exchange.force[0][lane] = own.force[0][0];
      exchange.variance_rate[lane] = own.variance_rate[0];
    }
    return update;
  }

  Student student_;
  OneVectorInLanes space_;
  const RuleProcess& process_;
  Chain chain_;
};

}  // namespace

bool RuleProcess::has_lane_vectors() const {
  return size() <= kLargestInLanes && has_one_vector() && !target().shape().has_outputs &&
         !traits_.reads_overlap && !(traits_.reads_length && inputs().has_variances());
}

std::shared_ptr<LaneVectors> RuleProcess::lane_vectors() const {
  return std::make_shared<RuleInLanes>(*this);
}

}  // namespace learnsweep
