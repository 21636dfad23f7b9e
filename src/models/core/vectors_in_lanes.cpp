// A rule with one field on the full engine, for several replicas of a small system. Each lane takes
// the steps of OneVector.
#include <limits>

#include "learnsweep/models/likelihood.hpp"
#include "models/core/lane_vectors.hpp"
#include "models/core/mishap.hpp"
#include "models/core/process.hpp"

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

class OneVectorInLanes final : public LaneVectors {
 public:
  explicit OneVectorInLanes(const RuleProcess& process)
      : process_(process),
        size_(static_cast<double>(process.size())),
        inverse_size_(1 / size_),
        weights_(lane_rows(process.size())),
        exchange_(1),
        schedule_(process.schedule(), size_) {}

  [[nodiscard]] bool reads_squared_length() const override { return true; }

  void learn(const LaneInput& input) override {
    const std::size_t lanes = exchange_.count = input.example.lanes;
    const std::int64_t step = input.example.step;
    const Rule::Traits& traits = process_.traits();
    lane_dot(weights_, input.x, lanes, exchange_.field[0]);
    find_labels(process_.target(), input, exchange_.label);
    if (traits.reads_length) lane_dot(weights_, weights_, lanes, exchange_.squared_length);
    for_each_pack(lanes, [&](std::size_t i) {
      store(&exchange_.input_norm[i], load(&input.squared_length[i]) * inverse_size_);
    });
    Update update = respond({static_cast<double>(step), size_, inverse_size_});
    if (process_.is_typed()) watch_for_nan(exchange_, mishaps_, step, size_);
    if (!schedule_.is_constant()) update = update.times(schedule_.at(step));
    for (std::size_t i = 0; i < lanes; i += kPackSize) move(input, update, i);
    if (step % kStepsPerLengthCheck == 0) check_lengths(lanes);
  }

  void archive(std::size_t lane, Archive& archive) override {
    double padding = 0;
    for (std::size_t j = 0; j < padded(process_.size()); ++j)
      archive(j < weights_.size() ? weights_[j][lane] : padding);
    archive(running_length_[lane]);
    archive(exchange_.variance[lane]);
    if (process_.is_typed()) mishaps_[lane].archive(archive);
  }

 private:
  Update respond(const StepTime& time) {
    try {
      return process_.rule().respond(time, exchange_);
    } catch (...) {
      return respond_lane_by_lane(time);
    }
  }

  /// An exception belongs to the replica whose example has caused it.
  Update respond_lane_by_lane(const StepTime& time) {
    Update update{0, 0};
    Exchange own(1);
    for (std::size_t lane = 0; lane < exchange_.count; ++lane) {
      for (const auto member : {&Exchange::label, &Exchange::input_norm, &Exchange::squared_length,
                                &Exchange::variance})
        store((own.*member).value, Pack((exchange_.*member)[lane]));
      store(own.field[0].value, Pack(exchange_.field[0][lane]));
      own.force[0][0] = own.variance_rate[0] = 0;
      in_lane(lane, [&] { update = process_.rule().respond(time, own); });
      exchange_.force[0][lane] = own.force[0][0];
      exchange_.variance_rate[lane] = own.variance_rate[0];
    }
    return update;
  }

  void move(const LaneInput& input, const Update& update, std::size_t i) {
    Pack variance = load(&exchange_.variance[i]);
    if (process_.traits().variance) {
      variance += load(&exchange_.variance_rate[i]) * inverse_size_;
      store(&exchange_.variance[i], variance);
    }
    Pack keep(1 - update.shrinkage);
    Pack gain = update.scale * load(&exchange_.force[0][i]);
    Pack length =
        keep * (keep * load(&running_length_[i]) + 2.0 * gain * load(&exchange_.field[0][i])) +
        gain * gain * load(&input.squared_length[i]);
    if (process_.traits().normalises) {
      const auto has_length = length > Pack(0.0);
      const Pack factor = select(has_length, sqrt((1.0 - variance) / length), Pack(1.0));
      keep *= factor;
      gain *= factor;
      length = select(has_length, 1.0 - variance, length);
    }
    store(&running_length_[i], length);
    keep = select(length > Pack(kDivergenceThreshold),
                  Pack(std::numeric_limits<double>::quiet_NaN()), keep);
    // Even adding 0 could change the sign of a zero.
    const auto stays = gain == Pack(0.0) && keep == Pack(1.0);
    const Lanes* x = input.x.data();
#pragma GCC unroll 4
    for (Lanes& row : weights_) {
      const Pack weight = load(&row[i]);
      store(&row[i], select(stays, weight, fma(gain, load(&(*x++)[i]), keep * weight)));
    }
  }

  void check_lengths(std::size_t lanes) {
    lane_dot(weights_, weights_, lanes, running_length_);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double& length = running_length_[lane];
      if (!(length > 0 && length < kVanishingLength)) continue;
      for (Lanes& row : weights_) row[lane] *= std::sqrt(kLiftedLength / length);
      length = kLiftedLength;
    }
  }

  const RuleProcess& process_;
  double size_;
  double inverse_size_;
  std::vector<Lanes> weights_;
  Lanes running_length_;
  Exchange exchange_;  ///< holds c
  Schedule::Cursor schedule_;
  std::array<Mishap, kMaxLanes> mishaps_;
};

}  // namespace

bool RuleProcess::has_lane_vectors() const {
  return size() <= kLargestInLanes && one_field() && !has_general_step() &&
         !traits_.reads_overlap && !(traits_.reads_length && inputs().has_variances());
}

std::shared_ptr<LaneVectors> RuleProcess::lane_vectors() const {
  return std::make_shared<OneVectorInLanes>(*this);
}

}  // namespace learnsweep
