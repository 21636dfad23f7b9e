// Projecting c costs N·D, which is too much for a million test inputs. So its components are dealt
// into P classes, and each class is projected apart. Adding those up with the signs of a row of
// Hadamard's matrix gives P inputs for the price of one. Each has the law of c if that does not
// mind the signs, and they are nearly independent. Their mean counts as one draw.
#include "models/features/test_features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "formula/sampled_mean.hpp"
#include "learnsweep/numerics/simd.hpp"
#include "numerics/products.hpp"

namespace learnsweep {
namespace {

std::size_t sign_classes(const InputLaw& law, std::size_t latent_size) {
  using enum Components::Kind;
  const Components::Kind kind = law.components().kind;
  const bool is_symmetric =
      law.family() == InputLaw::Family::normal || (kind != normal && kind != unknown);
  return is_symmetric ? std::bit_floor(std::clamp<std::size_t>(latent_size / 8, 1, 128)) : 1;
}

/// A wrong sign is rare unless the teacher's field is small. So three test inputs in four have that
/// field narrowed by this factor, and all are weighted to make up for it.
double narrowing_for(const MappedFeatures& features, const Averaging& averaging) {
  if (!averaging.function.compares_signs || features.law().family() != InputLaw::Family::normal)
    return 1;
  const Matrix& loadings = averaging.inputs.loadings();
  return loadings(1, 0) > 0 ? std::clamp(loadings(1, 1) / loadings(1, 0), 1e-3, 1.0) : 1;
}

/// Each lane has a c of its own, and each of P rows another choice of signs.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of their construction
class TestFeatures {
 public:
  TestFeatures(const MappedFeatures& features, std::span<const Vector> weights,
               const Averaging& averaging)
      : features_(features),
        world_(features.latent()),
        weights_(weights),
        classes_(sign_classes(features.law(), world_.size())),
        narrowing_(narrowing_for(features, averaging)),
        along_teacher_(narrowing_ < 1 ? features.projected_teacher(0) : Vector()),
        stream_(world_.key, Purpose::real_inputs, position_of(TestStream::components)),
        shape_(world_.key, Purpose::real_inputs, position_of(TestStream::shapes)),
        evaluator_(averaging.evaluator()),
        identity_(Matrix::scaled_identity(averaging.fields(), 1)),
        latents_(world_.size()),
        fields_(averaging.fields(), std::vector<Lanes>(classes_)),
        projections_(std::max(kRowsAtOnce, classes_)),
        mapped_(projections_.size()),
        shifts_(classes_) {}

  [[nodiscard]] std::size_t classes() const { return classes_; }

  /// The function's mean in each lane.
  Lanes next(const RealInputs& inputs) {
    draw_latents();
    find_fields(inputs);
    Lanes means;
    for (std::size_t p = 0; p < classes_; ++p) {
      for (std::size_t n = 0; n < fields_.size(); ++n) evaluator_.coordinates()[n] = fields_[n][p];
      evaluator_.draw_noise();
      const Lanes& values = evaluator_.values(identity_);
      for (std::size_t i = 0; i < kMaxLanes; ++i) {
        if (values[i] != 0)
          means[i] += weight_at(fields_[0][p][i]) * values[i] / static_cast<double>(classes_);
      }
    }
    return means;
  }

 private:
  static constexpr std::size_t kRowsAtOnce = 48;

  void draw_latents() {
    Vector latent(padded(world_.size()));
    for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
      features_.law().draw(world_, stream_, shape_, latent);
      for (std::size_t j = 0; j < latents_.size(); ++j) latents_[j][lane] = latent[j];
    }
  }

  /// The products of each test vector with `count` vectors, which lie side by side and have their
  /// components `step` apart.
  void project_on(const double* vectors, std::size_t count, std::size_t step,
                  Lanes* products) const {
    const std::size_t stride = classes_ * kMaxLanes;
    for (std::size_t p = 0; p < classes_; ++p) {
      const std::size_t terms = (latents_.size() - p + classes_ - 1) / classes_;
      add_product(0, {&products[p][0], stride},
                  {count,
                   terms,
                   kMaxLanes,
                   {vectors + p * step, 1},
                   classes_ * step,
                   &latents_[p][0],
                   stride});
    }
    for (std::size_t half = 1; half < classes_; half *= 2) {
      for (std::size_t p = 0; p < count * classes_; p = (p + half + 1) & ~half) {
        double* const first = &products[p][0];
        double* const second = &products[p + half][0];
        for_each_pack(kMaxLanes, [=](std::size_t i) {
          const Pack a = load(first + i);
          const Pack b = load(second + i);
          store(first + i, a + b);
          store(second + i, a - b);
        });
      }
    }
  }

  void find_fields(const RealInputs& inputs) {
    const std::size_t teachers = world_.teachers.size();
    for (std::size_t m = 0; m < teachers; ++m)
      project_on(world_.teachers[m].data(), 1, 1, fields_[m].data());
    if (narrowing_ < 1) narrow();
    for (std::size_t k = 0; k < weights_.size(); ++k)
      std::ranges::fill(fields_[teachers + k], Lanes());
    const MatrixView projection = features_.projection().view();
    const std::size_t width = classes_ * kMaxLanes;
    const std::size_t at_once = projections_.size() / classes_;
    for (std::size_t i = 0; i < projection.rows; i += at_once) {
      if (i % 256 >= 256 - at_once) inputs.heed();
      const std::size_t count = std::min(at_once, projection.rows - i);
      project_on(projection.data + i, count, padded(projection.rows), projections_.data());
      if (narrowing_ < 1) {
        add_product(1, {&projections_[0][0], width},
                    {count, 1, width, {&along_teacher_[i], 1}, 1, &shifts_[0][0], width});
      }
      features_.map().apply(count * width, &projections_[0][0], &mapped_[0][0]);
      for (std::size_t k = 0; k < weights_.size(); ++k) {
        add_product(1, {&fields_[teachers + k][0][0], 0},
                    {1, count, width, {&weights_[k][i], 0}, 1, &mapped_[0][0], width});
      }
    }
  }

  void narrow() {
    for (std::size_t p = 0; p < classes_; ++p) {
      for (std::size_t i = 0; i < kMaxLanes; ++i) {
        shifts_[p][i] = (p + i) % 4 == 0 ? 0 : (narrowing_ - 1) * fields_[0][p][i];
        fields_[0][p][i] += shifts_[p][i];
      }
    }
  }

  /// The true density of the teacher's field, over that of the test inputs.
  [[nodiscard]] double weight_at(double field) const {
    if (narrowing_ == 1) return 1;
    const double exponent = field * field * (1 - 1 / (narrowing_ * narrowing_)) / 2;
    return 4 / (1 + 3 * std::exp(exponent) / narrowing_);
  }

  const MappedFeatures& features_;
  const World& world_;
  std::span<const Vector> weights_;
  std::size_t classes_;
  double narrowing_;
  Vector along_teacher_;
  VectorStream stream_;
  ScalarStream shape_;
  Evaluator evaluator_;
  Matrix identity_;
  std::vector<Lanes> latents_;
  std::vector<std::vector<Lanes>> fields_;  ///< the teachers' and then the students'
  std::vector<Lanes> projections_;
  std::vector<Lanes> mapped_;
  std::vector<Lanes> shifts_;  ///< of the first teacher's field
};

}  // namespace

double test_feature_nanoseconds(const InputLaw& law, std::size_t latent_size,
                                const UnitFunction& map, std::size_t fields) {
  const auto classes = static_cast<double>(sign_classes(law, latent_size));
  return 0.07 * static_cast<double>(latent_size) / classes + 0.08 * std::log2(classes) +
         map.nanoseconds(false) + 0.12 * static_cast<double>(fields);
}

Average over_test_features(const MappedFeatures& features, std::span<const Vector> weights,
                           Averaging averaging) {
  constexpr std::size_t kLeastTests = 16'384;
  const std::size_t latent_size = features.latent().size();
  TestFeatures tests(features, weights, averaging);
  const double per_input =
      5 + averaging.function.nanoseconds +
      static_cast<double>(features.projection().rows()) *
          test_feature_nanoseconds(features.law(), latent_size, features.map(), averaging.fields());
  const double each =
      static_cast<double>(tests.classes()) * per_input +
      static_cast<double>(latent_size) * (1 + features.law().nanoseconds_per_component());
  // No control helps here, so every further digit is dear.
  averaging.usual_error = formula::kLargestError;
  const Average average = averaging.settle(
      kLeastTests / tests.classes(), each,
      [&](std::vector<Draw>& draws) {
        for (const double mean : tests.next(averaging.inputs).value)
          draws.push_back({mean, 0, averaging.normal_mean});
      },
      3 * kMostDraws);
  if (average.value == 0 && averaging.normal_mean != 0)
    return {.reason = "it is 0 for every test input, but may not be for rarer ones"};
  return average;
}

}  // namespace learnsweep
