#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "learnsweep/engines/simulate.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/theory/predict.hpp"
#include "models/targets/setting.hpp"
#include "support/experiment.hpp"
#include "support/statistics.hpp"

namespace learnsweep::posterior_tools {

using Numbers = std::vector<double>;

using test::catalog;
using test::changed;
using test::values_of;

inline const Point kProbit{
    {"task", "perceptron"}, {"learner", "bayes"}, {"N", 10.0}, {"noise", 0.5}};

inline Setting setting_of(const Point& point) {
  Keys keys(catalog(), point);
  Setting setting = Setting::read(keys, 0);
  setting.read_model(keys, Setting::Smoothness::any);
  return setting;
}

inline double largest_difference(const Numbers& a, const Numbers& b) {
  double largest = a.size() == b.size() ? 0 : std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (std::isnan(a[i] - b[i])) return std::numeric_limits<double>::infinity();
    largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

struct Mean {
  double value = 0;
  double error = 0;

  static Mean of(const Numbers& sample) {
    const test::Measured mean = test::mean_of(sample);
    return {mean.value, mean.error};
  }
  [[nodiscard]] Mean times(double factor) const { return {value * factor, error * factor}; }
};

/// Within four standard errors, and a stated allowance for finite N or t.
inline testing::AssertionResult agrees(const Mean& mean, double expected, double allowance = 0) {
  const bool close = std::abs(mean.value - expected) <= 4 * mean.error + allowance;
  return testing::AssertionResult(close)
         << mean.value << " ± " << mean.error << " against " << expected;
}

/// Replicas of one point, with its theory.
struct Ensemble {
  Ensemble(const Point& point, Numbers alpha, std::size_t replicas,
           std::vector<std::string> record = {})
      : setup(catalog(), protocol(std::move(alpha), std::move(record)), {.point = point}),
        runs(replicas > 0 ? simulate(setup, replicas) : std::vector<Trajectory>{}) {}

  static Protocol protocol(Numbers alpha, std::vector<std::string> record) {
    std::ranges::sort(record);
    return {.alpha = std::move(alpha), .record = std::move(record)};
  }

  [[nodiscard]] Numbers values(const Trajectory& run, std::string_view name,
                               std::size_t time = 0) const {
    return values_of(setup.observables, run.values, name, time);
  }
  [[nodiscard]] Mean mean(const std::function<double(const Trajectory&)>& measure) const {
    Numbers sample;
    for (const Trajectory& run : runs) sample.push_back(measure(run));
    return Mean::of(sample);
  }
  [[nodiscard]] Mean mean(std::string_view name, std::size_t time = 0) const {
    return mean([&](const Trajectory& run) { return values(run, name, time)[0]; });
  }
  [[nodiscard]] double theory(std::string_view name, std::size_t time = 0) const {
    if (predicted.empty()) predicted = predict(setup);
    return values_of(setup.predictions, predicted, name, time)[0];
  }

  Setup setup;
  std::vector<Trajectory> runs;
  mutable Columns predicted;
};

/// One learner, fed by hand so that a test knows its examples.
class Pupil {
 public:
  struct Lesson {
    Vector x;
    double label;
  };

  explicit Pupil(const Point& point, std::uint64_t replica = 0,
                 std::vector<std::string> record = {"covariance", "weights"})
      : setup_(catalog(), Ensemble::protocol({0}, std::move(record)), {.point = point}),
        setting_(setting_of(point)),
        world_{.key = {.size = setting_.size, .replica = replica},
               .variances = setting_.inputs->variances(setting_.size)},
        stream_(world_.key, Purpose::inputs) {
    Vector teacher = draw_input();
    scale(teacher, 1 / std::sqrt(world_.overlap(teacher, teacher)));
    world_.teachers.push_back(teacher);
    state_ = setup_.process().start(world_);
  }

  /// A new example, which the learner does not see.
  Lesson draw() {
    Lesson lesson{draw_input(), 0};
    field_ = dot(world_.teachers[0], lesson.x);
    example_ = {.step = static_cast<std::int64_t>(lessons_.size()),
                .squared_length = dot(lesson.x, lesson.x),
                .teacher_fields = {&field_, 1},
                .noise = {stream_.normal(), stream_.uniform(), stream_.uniform()}};
    lesson.label = setting_.truth->label(example_.teacher_fields[0], example_.noise);
    return lesson;
  }

  void teach(int count) {
    for (int i = 0; i < count; ++i) {
      lessons_.push_back(draw());
      example_.x = lessons_.back().x;
      state_->learn(example_);
    }
  }

  [[nodiscard]] Numbers observe(
      std::string_view name, const Interruption& interruption = [] {}) const {
    Columns columns = blank_columns(setup_.observables, 1);
    state_->observe(static_cast<std::int64_t>(lessons_.size()),
                    Recorder(setup_.observables, columns, 0), interruption);
    return values_of(setup_.observables, columns, name, 0);
  }

  /// Replaces the learner by a new one that is restored from it. Returns the size of the state.
  std::size_t save_and_restore() {
    Numbers saved;
    Archive saving = Archive::saving_to(saved);
    state_->archive(saving);
    state_ = setup_.process().start(world_);
    Archive restoring = Archive::restoring_from(saved);
    state_->archive(restoring);
    restoring.expect_end();
    return saved.size();
  }

  [[nodiscard]] const std::vector<Lesson>& lessons() const { return lessons_; }
  [[nodiscard]] const Likelihood& model() const { return *setting_.model; }
  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] const Process& process() const { return setup_.process(); }

 private:
  Vector draw_input() {
    Vector x(padded(world_.size()));
    for (std::size_t i = 0; i < world_.size(); ++i) {
      x[i] = stream_.normal() * (world_.variances.empty() ? 1 : std::sqrt(world_.variances[i]));
    }
    return x;
  }

  Setup setup_;
  Setting setting_;
  World world_;
  ScalarStream stream_;
  std::unique_ptr<State> state_;
  std::vector<Lesson> lessons_;
  double field_ = 0;
  Example example_;
};

}  // namespace learnsweep::posterior_tools
