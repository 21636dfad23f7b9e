// A finite pool of examples from any law. StoredExamples draws each again unless it is kept.
#include <cmath>

#include <fmt/format.h>

#include "models/inputs/entries.hpp"

namespace learnsweep {
namespace {

/// Examples that come again are not independent, so none of the law's theory holds.
class PooledInputs final : public InputLaw {
 public:
  PooledInputs(std::unique_ptr<InputLaw> law, const Reuse& reuse)
      : law_(std::move(law)), reuse_(reuse) {}

  [[nodiscard]] std::string identity() const override {
    return fmt::format("pool {} {} of {}", reuse_.training, reuse_.with_replacement,
                       law_->identity());
  }
  [[nodiscard]] const Reuse* reuse() const override { return &reuse_; }
  [[nodiscard]] const InputLaw& fresh() const override { return *law_; }
  [[nodiscard]] bool closes_flow() const override { return false; }
  [[nodiscard]] Vector variances(std::size_t size) const override { return law_->variances(size); }
  [[nodiscard]] bool has_variances() const override { return law_->has_variances(); }
  [[nodiscard]] Vector teacher_variances(std::size_t size) const override {
    return law_->teacher_variances(size);
  }
  void draw(const World& world, VectorStream& stream, ScalarStream& shape,
            std::span<double> x) const override {
    law_->draw(world, stream, shape, x);
  }
  [[nodiscard]] double activity() const override { return law_->activity(); }

 private:
  std::unique_ptr<InputLaw> law_;
  Reuse reuse_;
};

}  // namespace

std::optional<std::uint64_t> read_pool_size(Keys& keys) {
  const std::optional<double> pool = keys.optional_number("pool");
  if (!pool) return std::nullopt;
  const double size = std::round(*pool * keys.number("N"));
  if (size < 1 || size > 0x1p53) {
    throw Refusal(
        "pool", fmt::format("pool * N comes to {} examples", size),
        size < 1
            ? "It counts examples per weight, as alpha does, and must give at least one."
            : "At most 2^53 can be told apart. Lower pool, or leave it out for fresh examples.");
  }
  return static_cast<std::uint64_t>(size);
}

std::unique_ptr<InputLaw> with_pool(Keys& keys, std::unique_ptr<InputLaw> law) {
  const std::optional<std::uint64_t> size = read_pool_size(keys);
  if (!size) return law;
  return std::make_unique<PooledInputs>(std::move(law),
                                        Reuse{*size, 0, keys.choice("order") == "random"});
}

void add_pool_keys(Catalog& catalog) {
  catalog.add(KeySpec{.name = "pool",
                      .meaning = "only the first pool * N examples are fresh, and then come again",
                      .bounds = kPositive,
                      .fallback_note = "none",
                      .roles = KeyRoles{.examples = true, .difficulty = true}});
  catalog.add(KeySpec{
      .name = "order",
      .meaning = "how examples come again: in a new order for each pass, or with replacement",
      .kind = KeySpec::Kind::choice,
      .fallback = "shuffled",
      .choices = {"shuffled", "random"},
      .roles = KeyRoles{.examples = true, .self_explaining = true}});
  catalog.add(QuantitySpec{.name = "eg_train",
                           .meaning = "error on the training examples",
                           .roles = QuantityRoles{QuantityRoles::Scale::task_error}});
}

}  // namespace learnsweep
