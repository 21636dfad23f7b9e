// Where the overlaps decide the fields, all replicas and the theory see the same random numbers.
// The error of the sample is then no scatter between them, and cannot pass for a failure of
// self-averaging.
#include "models/targets/test_examples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/averages/averaging.hpp"
#include "models/core/features.hpp"
#include "models/update/space.hpp"
#include "numerics/input_block.hpp"
#include "numerics/products.hpp"

namespace learnsweep {
namespace {

/// A relative standard error, and the nominal nanoseconds of work after which it is good enough.
struct Allowance {
  double error;
  double after;
};
constexpr std::array<Allowance, 4> kAllowances{
    {{0.00125, 0}, {0.0025, 2e6}, {0.01, 2e7}, {0.03, 5e8}}};
/// It gives up only beyond both of these.
constexpr double kLongestSampling = 2e9;
constexpr double kMostTestExamples = 0x1p20;

/// The first draws must show a rare, large value, as far as that is cheap.
constexpr Bounds kFirstTestDraws{.low = 512, .high = 32768};
constexpr std::size_t kPointsOnCircle = 16;
constexpr std::uint64_t kLargestEnumerated = 16;
constexpr std::uint64_t kLongestInFullBlock = 4096;

/// How the examples of a point are made, and what one costs.
struct TestPlan {
  TestPlan(const Setting& setting, const TestFunction& function, bool has_weights,
           std::size_t columns) {
    const InputLaw& law = setting.inputs->fresh();
    const FeatureLaw* const features = law.features();
    const bool is_normal =
        features != nullptr ? features->is_normal() : RealInputs::are_normal(law);
    const auto students = static_cast<double>(setting.student.units);
    const auto teachers = static_cast<double>(setting.teacher->count());
    const NoiseNeeds& noises = function.noises;
    nanoseconds = StudentAnswers::nanoseconds(setting.student) + function.nanoseconds;
    const bool has_own_axes = Overlaps::has_triangle(setting.student.units, setting.size) &&
                              students + teachers <= static_cast<double>(setting.size);
    draws_inputs = has_weights && !is_normal && !(has_own_axes && law.reducible());
    if (draws_inputs) {
      takes_all_signs = features == nullptr && law.components().kind == Components::Kind::signs &&
                        setting.size <= kLargestEnumerated && !noises.normal && !noises.uniform &&
                        !noises.flip;
      nanoseconds += 30 + 3 * (students + teachers) +
                     static_cast<double>(setting.size) *
                         (law.nanoseconds_per_component() + 0.1 * (students + teachers));
      return;
    }
    nanoseconds += teachers * (0.7 + 0.06 * students) + (is_normal ? 1 : 80);
    const double across = static_cast<double>(columns) * (0.7 + 0.06 * students);
    if (is_normal && across > nanoseconds) points = kPointsOnCircle;
    nanoseconds += points > 1 ? 2 * across / kPointsOnCircle + 0.1 * students : across;
  }

  bool draws_inputs = false;
  bool takes_all_signs = false;
  /// Where the fields' parts across the teachers are costly, two of them give so many more.
  std::size_t points = 1;
  double nanoseconds = 0;
};

/// A matrix that turns rows of lanes into fields. It skips the zeros at the ends of its rows.
class Loadings {
 public:
  Loadings() = default;
  explicit Loadings(const Matrix& matrix)
      : entries_(matrix.by_rows()), columns_(matrix.columns()), ends_(matrix.rows()) {
    for (std::size_t k = 0; k < ends_.size(); ++k) {
      std::size_t& end = ends_[k] = columns_;
      while (end > 0 && entries_[k * columns_ + end - 1] == 0) --end;
    }
  }

  /// fields ← keep·fields + this·rows
  void add(double keep, const Lanes* rows, std::vector<Lanes>& fields) const {
    constexpr std::size_t kRowsAtOnce = 12;
    fields.resize(ends_.size());
    for (std::size_t k = 0; k < ends_.size(); k += kRowsAtOnce) {
      const std::span some = std::span(ends_).subspan(k, std::min(kRowsAtOnce, ends_.size() - k));
      const RowsOf<const double> own(entries_.data() + k * columns_, columns_);
      add_product(keep, {&fields[k][0], kMaxLanes},
                  {some.size(), std::ranges::max(some), kMaxLanes, own, 1, &(*rows)[0], kMaxLanes});
    }
  }

 private:
  std::vector<double> entries_;
  std::size_t columns_ = 0;
  std::vector<std::size_t> ends_;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of their construction
class TestExamples {
 public:
  TestExamples(const Setting& setting, const RuleState& state, const TestFunction& function)
      : plan(setting, function, state.world != nullptr, state.overlaps.across.columns()),
        law_(setting.inputs->fresh()),
        state_(state),
        function_(function),
        size_(static_cast<double>(setting.size)),
        teachers_(setting.teacher->count()),
        student_(setting.student, state.scalars),
        key_(plan.draws_inputs ? state.world->key : StreamKey()),
        stream_(key_, Purpose::real_inputs, position_of(TestStream::components)),
        shape_(key_, Purpose::real_inputs, position_of(TestStream::shapes)),
        coordinates_(teachers_ + (plan.draws_inputs ? 0 : state.overlaps.across.columns())),
        example_{
            .step = std::llround(state.alpha * size_), .lanes = kMaxLanes, .along = coordinates_} {
    if (plan.draws_inputs) {
      block_.emplace(setting.size, setting.size <= kLongestInFullBlock ? kMaxLanes : 8);
      return;
    }
    along_ = Loadings(state.overlaps.along);
    across_ = Loadings(state.overlaps.across);
  }

  /// Independent draws of the function's mean, one in each lane.
  const Lanes& next() {
    sums_ = {};
    if (plan.draws_inputs) {
      draw_inputs();
      add_values();
    } else if (plan.points == 1) {
      draw_coordinates(coordinates_);
      find_across(student_.fields());
      add_along();
      add_values();
    } else {
      go_round_circle();
    }
    return sums_;
  }

  const TestPlan plan;

 private:
  void add_values() {
    if (function_.noises.normal) stream_.normals(example_.normal.value);
    if (function_.noises.uniform) stream_.uniforms(example_.uniform.value);
    if (function_.noises.flip) stream_.uniforms(example_.flip.value);
    Lanes values;
    function_.values(example_, student_, values);
    scale_and_add(1, sums_.value, 1 / static_cast<double>(plan.points), values.value);
  }

  void draw_normals(std::span<Lanes> rows) {
    if (!rows.empty()) stream_.normals({&rows[0][0], rows.size() * kMaxLanes});
  }

  void draw_coordinates(std::span<Lanes> rows) {
    draw_normals(rows);
    Lanes uniform;
    if (law_.needs_lane_uniform()) stream_.uniforms(uniform.value);
    if (!RealInputs::are_normal(law_) && law_.reducible()) {
      for (double& rest : example_.rest.value)
        rest = shape_.chi_squared(size_ - static_cast<double>(rows.size()));
    }
    law_.reshape(example_, size_, uniform);
  }

  void find_across(std::vector<Lanes>& fields) const {
    across_.add(0, coordinates_.data() + teachers_, fields);
  }

  void add_along() { along_.add(1, coordinates_.data(), student_.fields()); }

  /// If u and u′ are independent normal vectors, then u cos θ + u′ sin θ has their law.
  void go_round_circle() {
    for (std::vector<Lanes>& axis : axes_) {
      draw_normals(std::span(coordinates_).subspan(teachers_));
      find_across(axis);
    }
    for (std::size_t point = 0; point < kPointsOnCircle; ++point) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(point) / kPointsOnCircle;
      const Pack cosine(std::cos(angle));
      const Pack sine(std::sin(angle));
      for (std::size_t k = 0; k < axes_[0].size(); ++k) {
        for_each_pack(kMaxLanes, [&](std::size_t i) {
          put(student_.fields()[k], i,
              fma(cosine, get(axes_[0][k], i), sine * get(axes_[1][k], i)));
        });
      }
      draw_coordinates(std::span(coordinates_).first(teachers_));
      add_along();
      add_values();
    }
  }

  void draw_inputs() {
    const World& world = *state_.world;
    InputBlock& block = block_.value();
    for (std::size_t first = 0; first < kMaxLanes; first += block.capacity()) {
      if (world.features) {
        draw_features(*world.features, block, first);
      } else {
        for (std::size_t i = 0; i < block.capacity(); ++i) draw_input(world, block[i]);
      }
      block.project(block.capacity(), state_.weights, student_.fields().data(), first);
      if (!world.features)
        block.project_again(block.capacity(), world.teachers, coordinates_.data(), first);
    }
  }

  void draw_input(const World& world, std::span<double> x) {
    if (!plan.takes_all_signs) return law_.draw(world, stream_, shape_, x);
    for (std::size_t j = 0; j < world.size(); ++j) x[j] = (drawn_ >> j & 1U) != 0 ? 1 : -1;
    ++drawn_;
  }

  void draw_features(const Features& features, InputBlock& block, std::size_t first) {
    Matrix inputs(state_.world->size(), block.capacity());
    Matrix fields(teachers_, block.capacity());
    features.draw(stream_, inputs, fields);
    for (std::size_t i = 0; i < block.capacity(); ++i) {
      std::ranges::copy(inputs.column(i), block[i].begin());
      for (std::size_t m = 0; m < teachers_; ++m) coordinates_[m][first + i] = fields(m, i);
    }
  }

  const InputLaw& law_;
  const RuleState& state_;
  const TestFunction& function_;
  double size_;
  std::size_t teachers_;
  StudentAnswers student_;
  StreamKey key_;
  VectorStream stream_;
  ScalarStream shape_;
  std::vector<Lanes> coordinates_;
  LaneExample example_;
  Lanes sums_;
  Loadings along_, across_;
  std::optional<InputBlock> block_;
  std::array<std::vector<Lanes>, 2> axes_;
  std::uint64_t drawn_ = 0;
};

}  // namespace

bool is_accurate_enough(double error, double nanoseconds) {
  return std::ranges::any_of(kAllowances, [&](const Allowance& allowance) {
    return error <= allowance.error && nanoseconds >= allowance.after;
  });
}

Average over_test_examples(const Setting& setting, const RuleState& state,
                           const TestFunction& function) {
  TestExamples examples(setting, state, function);
  const TestPlan& plan = examples.plan;
  const auto points = static_cast<double>(plan.points);
  const double each = points * plan.nanoseconds;
  const double most = std::max(kLongestSampling / each, kMostTestExamples / points);
  double count = 0;
  double sum = 0;
  double sizes = 0;
  double squares = 0;
  double unheeded = 0;
  for (double wanted = plan.takes_all_signs ? std::exp2(static_cast<double>(setting.size))
                                            : std::clamp(kAllowances[2].after / each,
                                                         kFirstTestDraws.low, kFirstTestDraws.high);
       ; wanted *= 2) {
    for (; count < wanted; count += kMaxLanes) {
      for (const double value : examples.next().value) {
        sum += value;
        sizes += std::abs(value);
        squares += value * value;
      }
      if ((unheeded += kMaxLanes * each) < 2e6 || !state.interruption) continue;
      state.interruption();
      unheeded = 0;
    }
    if (!std::isfinite(squares)) return {};
    if (plan.takes_all_signs) return {sum / count};
    // An event that has not come yet may still have a chance of some few in that count.
    const double error = sizes == 0 ? 1
                                    : std::sqrt(std::max(squares - sum * sum / count, 0.0)) /
                                          (sizes + count * kLeastError);
    if (is_accurate_enough(error, count * each)) return {sum / count};
    const double needed = count * std::pow(error / kAllowances.back().error, 2);
    if (needed > (count < most ? 4 : 1) * most || count >= 2 * most)
      return {.reason = sizes == 0 ? "it is 0 for every test input, but may not be for rarer ones"
                                   : "too many test inputs would be needed to find it to 3%"};
  }
}

double test_example_seconds(const Setting& setting, const TestFunction& function) {
  const std::size_t students = setting.student.units;
  const TestPlan plan(setting, function, true,
                      Overlaps::has_triangle(students, setting.size) ? students : setting.size);
  const double for_one_per_cent = (function.is_chance ? 1e5 : 5e4) * plan.nanoseconds;
  return 1e-9 * std::clamp(1.5 * for_one_per_cent, 1.5 * kAllowances[2].after,
                           std::max(1.5 * kAllowances[3].after, for_one_per_cent / 6));
}

}  // namespace learnsweep
