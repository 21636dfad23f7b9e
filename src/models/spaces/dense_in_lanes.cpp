// A rule on the full engine, for several replicas of a small system. Each lane has
// the bits of a replica on its own.
#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/step.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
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
  if (target.shape().has_lanewise_labels) return target.labels(example, labels);
  std::array<double, kLargestInLanes> fields;
  for (std::size_t lane = 0; lane < example.lanes; ++lane) {
    for (std::size_t m = 0; m < example.along.size(); ++m) fields[m] = example.along[m][lane];
    in_lane(lane, [&] {
      labels[lane] =
          target.label({.step = example.step,
                        .teacher_fields = std::span(fields).first(example.along.size()),
                        .noise = {example.normal[lane], example.uniform[lane], example.flip[lane]},
                        .label = input.label[lane]});
    });
  }
}

namespace {

/// `scale_and_add`, for the Pack of lanes from `i` on.
[[gnu::always_inline]] inline void scale_and_add_in_lanes(const Pack& keep,
                                                          std::span<Lanes> weights,
                                                          const Pack& gain,
                                                          std::span<const Lanes> input,
                                                          std::size_t i) {
  // Even adding 0 could change the sign of a zero.
  const auto stays = gain == Pack(0.0) && keep == Pack(1.0);
  const Lanes* x = input.data();
  if (all(keep == Pack(1.0))) {
#pragma GCC unroll 4
    for (Lanes& row : weights)
      put(row, i, select(stays, get(row, i), fma(gain, get(*x++, i), get(row, i))));
    return;
  }
  for (Lanes& row : weights) {
    const Pack weight = get(row, i);
    put(row, i, select(stays, weight, fma(gain, get(*x++, i), keep * weight)));
  }
}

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
    for (std::size_t i = 0; i < lanes(); i += kPackSize)
      scale_and_add_in_lanes(keep(i), weights_, gain(i), input_->x, i);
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

/// The students of a network, without links.
class NetworkInLanes final : public LaneVectors {
 public:
  explicit NetworkInLanes(const RuleProcess& process)
      : student_(process),
        process_(process),
        rows_(lane_rows(process.size())),
        weights_(process.students() * rows_) {}

  [[nodiscard]] bool reads_squared_length() const override {
    return process_.traits().reads_input_norm;
  }

  void learn(const LaneInput& input) override {
    input_ = &input;
    student_.exchange.count = input.example.lanes;
    take_step(*this, student_, kNoLinks, input.example.step);
  }

  void archive(std::size_t lane, Archive& archive) override {
    archive(diverged_[lane]);
    for (std::size_t k = 0; k < process_.students(); ++k) {
      for (Lanes& row : vector(k).first(process_.size())) archive(row[lane]);
    }
    student_.archive(lane, archive, false);
  }

  Exchange& fields() {
    Exchange& exchange = student_.exchange;
    const std::size_t lanes = exchange.count;
    Pack largest(0.0);
    for (std::size_t k = 0; k < exchange.field.size(); ++k) {
      Lanes& field = exchange.field[k];
      lane_dot(vector(k), input_->x, lanes, field);
      for_each_pack(lanes, [&](std::size_t i) { largest = max(abs(get(field, i)), largest); });
    }
    for (std::size_t lane = 0; xsimd::any(largest > kHugeField) && lane < lanes; ++lane)
      check_length(lane);
    find_labels(process_.target(), *input_, exchange.label);
    if (reads_squared_length()) {
      const double inverse_size = 1 / static_cast<double>(process_.size());
      for_each_pack(lanes, [&](std::size_t i) {
        put(exchange.input_norm, i, get(input_->squared_length, i) * inverse_size);
      });
    }
    return exchange;
  }

  // From the last student on, since that is still in the first cache.
  void move(const Move& move) {
    const Exchange& exchange = student_.exchange;
    const double scale = move.gain * move.scale;
    for (std::size_t k = exchange.force.size(); k-- > 0;) {
      for (std::size_t i = 0; i < exchange.count; i += kPackSize) {
        const auto learns = get(diverged_, i) == Pack(0.0);
        scale_and_add_in_lanes(select(learns, Pack(1 - move.shrinkage), Pack(1.0)), vector(k),
                               select(learns, scale * get(exchange.force[k], i), Pack(0.0)),
                               input_->x, i);
      }
    }
  }

 private:
  std::span<Lanes> vector(std::size_t k) { return std::span(weights_).subspan(k * rows_, rows_); }

  /// Students that have diverged stay as they are, past the threshold.
  void check_length(std::size_t lane) {
    bool is_huge = false;
    for (std::size_t k = 0; k < process_.students(); ++k)
      is_huge = is_huge || std::abs(student_.exchange.field[k][lane]) > kHugeField;
    if (!is_huge || diverged_[lane] != 0) return;
    const Vector variances = process_.inputs().variances(process_.size());
    Vector own(padded(rows_));
    double q = 0;
    for (std::size_t k = 0; k < process_.students(); ++k) {
      std::ranges::transform(vector(k), own.begin(), [=](const Lanes& row) { return row[lane]; });
      q += dot(own, own, variances);
    }
    diverged_[lane] = q > kDivergenceThreshold ? 1 : 0;
  }

  Lanes diverged_;
  Student student_;
  const RuleProcess& process_;
  std::size_t rows_;
  std::vector<Lanes> weights_;
  const LaneInput* input_ = nullptr;
};

}  // namespace

bool RuleProcess::has_lane_vectors() const {
  if (size() > kLargestInLanes) return false;
  if (!has_one_vector()) return traits_.takes_packed && links_.empty() && students() <= kMaxUnits;
  return !target().shape().has_outputs && !traits_.reads_overlap &&
         !(traits_.reads_length && inputs().has_variances());
}

std::shared_ptr<LaneVectors> RuleProcess::lane_vectors() const {
  if (!has_one_vector()) return std::make_shared<NetworkInLanes>(*this);
  return std::make_shared<RuleInLanes>(*this);
}

}  // namespace learnsweep
