// The reduced engine with shells: its start, its students as vectors, and the tuned step for one
// field, which is that of lanes_one.cpp in each shell with the gain multiplied by λ.
#include <cmath>

#include "learnsweep/models/course.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/lanes.hpp"
#include "models/inputs/shells.hpp"

namespace learnsweep {

void RuleLanes::start_in_shells(std::size_t lane) {
  const std::size_t width = teachers_ + rows_;
  const World& world = worlds_[lane] = shell_world(keys_[lane], shells_, teachers_, width);
  const std::vector<Vector> weights = process_.target().start_weights(world);
  for (std::size_t s = 0; s < shells_.size(); ++s) {
    const double spread = std::sqrt(shells_[s].variance);
    teacher_parts_[s][lane] = spread * world.teachers[0][s * width];
    for (std::size_t k = 0; k < students_; ++k) {
      for (std::size_t j = 0; j <= teachers_ + k; ++j) {
        entries_[s * shell_entries_ + place_of(first_student_ + k, j)][lane] =
            spread * weights[k][s * width + j];
      }
    }
  }
  for (std::size_t k = 0; k < held_lengths_.size(); ++k)
    held_lengths_[k][lane] = dot(weights[k], weights[k]);
  const std::vector<double> outputs = process_.target().start_outputs(&keys_[lane]);
  for (std::size_t k = 0; k < outputs.size(); ++k) exchange_.output[k][lane] = outputs[k];
}

std::vector<Vector> RuleLanes::shell_weights(std::size_t lane) const {
  const std::size_t width = teachers_ + rows_;
  std::vector<Vector> weights(students_, Vector(padded(shells_.size() * width)));
  for (std::size_t s = 0; s < shells_.size(); ++s) {
    const double spread = std::sqrt(shells_[s].variance);
    for (std::size_t k = 0; k < students_; ++k) {
      const std::size_t row = first_student_ + k;
      for (std::size_t j = 0; j <= teachers_ + row; ++j)
        weights[k][s * width + j] = entries_[s * shell_entries_ + place_of(row, j)][lane] / spread;
    }
  }
  return weights;
}

namespace {

class OneFieldInShells final : public RuleLanes {
 public:
  using RuleLanes::RuleLanes;

  void learn(const LaneExample& example) override {
    find_field(example);
    const Update update = respond(example);
    if (update.shrinkage != 0) shrink(1 - update.shrinkage);
    const double* const force = &exchange_.force[0][0];
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      const LanePart& part = example.shells[s];
      const double* const b = &part.along[0][0];
      const double* const z = &part.along[1][0];
      const double* const rest = &(*part.rest)[0];
      double* const r = &entries_[s * shell_entries_][0];
      double* const p = &entries_[s * shell_entries_ + 1][0];
      const double scale = update.scale * shells_[s].variance;
      for_each_pack(example.lanes, [=](std::size_t i) {
        Pack along = load(r + i);
        Pack across = load(p + i);
        add_input(along, across, load(force + i) * scale, load(b + i), load(z + i), load(rest + i));
        store(r + i, along);
        store(p + i, across);
      });
    }
    if (example.step % kStepsPerLengthCheck == 0) check_lengths(example.lanes);
  }

 private:
  void find_field(const LaneExample& example) {
    for (std::size_t block = 0; block < example.lanes; block += kPadding) {
      auto sums = zero_packs<kPadding / kPackSize>();
      for (std::size_t s = 0; s < shells_.size(); ++s) {
        const Lanes* const own = &entries_[s * shell_entries_];
        const Lanes* const input = example.shells[s].along.data();
        for (std::size_t n = 0; n < sums.size(); ++n) {
          const std::size_t i = block + n * kPackSize;
          sums[n] +=
              fma(load(&own[1][i]), load(&input[1][i]), load(&own[0][i]) * load(&input[0][i]));
        }
      }
      for (std::size_t n = 0; n < sums.size(); ++n)
        store(&exchange_.field[0][block + n * kPackSize], sums[n]);
    }
  }

  void check_lengths(std::size_t lanes) {
    for (std::size_t i = 0; i < lanes; i += kPackSize) {
      Pack length(0.0);
      for_each_entry(
          0, [&](const Lanes& entry) { length = fma(load(&entry[i]), load(&entry[i]), length); });
      const std::optional<Pack> factor = rescue_factor(length);
      if (!factor) continue;
      for (Lanes& entry : entries_) store(&entry[i], *factor * load(&entry[i]));
    }
  }
};

}  // namespace

std::unique_ptr<LaneStates> lanes_of_one_field_in_shells(const RuleProcess& process) {
  return std::make_unique<OneFieldInShells>(process);
}

}  // namespace learnsweep
