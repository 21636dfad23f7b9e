// The law of the features x = g(F c/√D), where c has any other law.
#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/features/entries.hpp"
#include "models/features/map_moments.hpp"
#include "models/features/normal_features.hpp"
#include "models/features/test_features.hpp"
#include "numerics/rates.hpp"

namespace learnsweep {
namespace {

struct FeatureForm {
  std::size_t size;
  std::size_t latent_size;
  UnitFunction::Pointer map;
  bool teachers_drift;
  bool starts_aligned;
};

class FeatureInputs final : public InputLaw, public FeatureLaw {
 public:
  FeatureInputs(std::shared_ptr<const InputLaw> latent, FeatureForm form)
      : latent_(std::move(latent)),
        form_(std::move(form)),
        n_(static_cast<double>(form_.size)),
        d_(static_cast<double>(form_.latent_size)) {
    if (latent_->reuse() == nullptr) return;
    fresh_ = std::make_unique<FeatureInputs>(
        std::shared_ptr<const InputLaw>(latent_, &latent_->fresh()), form_);
  }

  [[nodiscard]] std::string identity() const override {
    Expression map;
    map.root = form_.map->applied(map.graph, map.graph.variable(0));
    return fmt::format("features {} {}of {}", form_.latent_size, map.identity(),
                       latent_->identity());
  }
  /// With a linear map every field is one of c, and its averages are taken there.
  [[nodiscard]] Components components() const override {
    return is_linear() ? latent_->components() : Components();
  }
  [[nodiscard]] const InputLaw& fresh() const override { return fresh_ ? *fresh_ : *this; }
  [[nodiscard]] const FeatureLaw* features() const override { return this; }
  [[nodiscard]] const Reuse* reuse() const override { return latent_->reuse(); }
  [[nodiscard]] bool closes_flow() const override { return false; }
  [[nodiscard]] double activity() const override { return latent_->activity(); }
  [[nodiscard]] double nanoseconds_per_component() const override {
    return is_normal() ? 1 : 0.15 * d_ + form_.map->nanoseconds(false) + d_ / n_;
  }

  void draw(const World& world, VectorStream& stream, ScalarStream& /*shape*/,
            std::span<double> x) const override {
    std::vector<double> fields(world.teachers.size());
    std::ignore = draw_projected(world, stream, x, fields.data());
  }
  [[nodiscard]] std::optional<double> draw_projected(const World& world, VectorStream& stream,
                                                     std::span<double> x,
                                                     double* fields) const override {
    Matrix input(world.size(), 1);
    Matrix own_fields(world.teachers.size(), 1);
    world.features->draw(stream, input, own_fields);
    std::ranges::copy(input.column(0), x.begin());
    std::ranges::copy(own_fields.column(0).first(own_fields.rows()), fields);
    return dot(x, x);
  }

  [[nodiscard]] std::size_t latent_size() const override { return form_.latent_size; }
  [[nodiscard]] bool is_normal() const override {
    return is_linear() && has_normal_latents() && !form_.teachers_drift;
  }

  [[nodiscard]] World world(const StreamKey& key, const Process& process) const override {
    // Replicas of different N stay independent, as they are without features.
    const StreamKey own{random_block(key, Purpose::features, 0, 0)[0], form_.latent_size,
                        key.replica};
    World latent = draw_world(own, *latent_, process.teachers());
    World world{.key = key, .teachers = std::vector(process.teachers(), Vector(padded(key.size)))};
    if (!is_normal()) {
      world.features = std::make_shared<MappedFeatures>(key, std::move(latent), latent_->fresh(),
                                                        *form_.map, form_.teachers_drift);
      return world;
    }
    auto normal =
        std::make_shared<NormalFeatures>(key, std::move(latent), is_diagonal_for(process));
    if (is_diagonal_for(process)) world.variances = normal->variances();
    world.features = std::move(normal);
    return world;
  }

  [[nodiscard]] Need cost(const Process& process, double steps, std::span<const Quantity> recorded,
                          const Rates& rates) const override {
    const auto teachers = static_cast<double>(process.teachers());
    // The teachers and the spectra, a part of F with its copy, and a block of inputs with its own.
    Need need{d_ * (3e-8 * rates.nominal_second +
                    n_ * (rates.normal + (teachers + 1) * rates.vector_add)),
              Matrix::bytes(d_, teachers + 4) +
                  Matrix::bytes(n_, 2 * std::min(d_, 256.0) + 2 * kMaxLanes)};
    const auto shows_axes = [](const Quantity& quantity) {
      return quantity.name == "w" || quantity.name == "C";
    };
    const Need own =
        is_normal() ? normal_cost(process, steps, std::ranges::any_of(recorded, shows_axes), rates)
                    : mapped_cost(process, steps, rates);
    return {need.seconds + own.seconds, need.bytes + own.bytes};
  }

  [[nodiscard]] double overlap_seconds() const override {
    return is_normal() ? 0 : 2e-10 * n_ * (is_linear() ? d_ : n_);
  }

  [[nodiscard]] double average_seconds(std::size_t fields,
                                       const FieldFunction& function) const override {
    const InputLaw& law = latent_->fresh();
    if (is_linear()) return RealInputs::seconds(law, form_.latent_size, fields, function);
    if (function.is_low_polynomial && has_normal_latents()) return 2e-6;
    constexpr double kTypicalTests = 1.2e6;
    const double each = 5 + function.nanoseconds +
                        n_ * test_feature_nanoseconds(law, form_.latent_size, *form_.map, fields);
    return 1e-9 * std::min(kTypicalTests * each, 3 * kMostDraws);
  }

 private:
  [[nodiscard]] bool is_linear() const { return form_.map->named() == Activation::linear; }
  [[nodiscard]] bool has_normal_latents() const {
    return latent_->fresh().family() == Family::normal;
  }
  /// A product with one vector at a time waits for the memory.
  [[nodiscard]] double product_rate(const Rates& rates) const {
    return reuse() != nullptr || form_.teachers_drift ? 3 * rates.vector_add
                                                      : 1.5 * rates.matrix_add;
  }

  [[nodiscard]] Need normal_cost(const Process& process, double steps, bool shows_axes,
                                 const Rates& rates) const {
    const double square = n_ * n_;
    const double diagonalising = square * (d_ / 2 * rates.matrix_add + 2.5 * n_ * rates.vector_add +
                                           3e-8 * rates.nominal_second);
    Need need{diagonalising + steps * ((n_ + 60) * rates.normal + 4 * n_ * rates.vector_add),
              2 * Matrix::bytes(n_, n_)};
    if (is_diagonal_for(process) && !shows_axes) return need;
    need.seconds += diagonalising + square * n_ * (rates.matrix_add + 4 * rates.vector_add);
    if (!is_diagonal_for(process)) need.seconds += steps * square * product_rate(rates);
    need.bytes += Matrix::bytes(n_, n_);
    return need;
  }

  [[nodiscard]] Need mapped_cost(const Process& process, double steps, const Rates& rates) const {
    const double drawing =
        d_ * latent_->fresh().nanoseconds_per_component() + n_ * form_.map->nanoseconds(false);
    // F, and blocks of latent vectors for learning and for testing.
    Need need{
        steps * (n_ * d_ * product_rate(rates) + 1e-9 * (100 + drawing) * rates.nominal_second),
        Matrix::bytes(n_, d_) +
            Matrix::bytes(d_, kMaxLanes + 3 * static_cast<double>(process.students()))};
    // A linear map needs its moments only for a start that overlaps the teacher.
    if (is_linear() && !form_.starts_aligned) return need;
    need.seconds += n_ * n_ * (d_ / 2 + n_ / 5) * rates.matrix_add +
                    n_ * (2e-8 * n_ + 2e-5) * rates.nominal_second;
    need.bytes += 2 * Matrix::bytes(n_, n_);
    return need;
  }

  std::shared_ptr<const InputLaw> latent_;
  FeatureForm form_;
  double n_;
  double d_;
  std::unique_ptr<const FeatureInputs> fresh_;  ///< null without a pool
};

}  // namespace

std::shared_ptr<const InputLaw> with_features(Keys& keys, std::shared_ptr<const InputLaw> latent,
                                              std::size_t teachers, const Overlaps& start,
                                              bool teachers_drift) {
  const auto aligns = [](double overlap) { return overlap != 0; };
  FeatureForm form{static_cast<std::size_t>(keys.number("N")),
                   static_cast<std::size_t>(keys.number("latent_size")),
                   UnitFunction::read(keys, "feature_map"), teachers_drift,
                   std::ranges::any_of(start.along.by_rows(), aligns)};
  if (form.latent_size < teachers) {
    throw Refusal(
        "latent_size",
        fmt::format("{} dimensions are too few for {} teachers", form.latent_size, teachers),
        fmt::format("Set latent_size to {} or more.", teachers));
  }
  // One typical feature shows most faults of a map.
  if (!form.map->named()) std::ignore = MapMoments(*form.map, Matrix::scaled_identity(1, 1));
  return std::make_shared<FeatureInputs>(std::move(latent), std::move(form));
}

}  // namespace learnsweep
