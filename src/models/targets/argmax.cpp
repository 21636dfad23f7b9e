// The task `argmax`: the class is that of the teacher with the highest field, after its bias and a
// noise of its own have been added.
#include <array>
#include <bit>
#include <cmath>

#include "learnsweep/numerics/quadrature.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_math.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/data/data_set.hpp"
#include "models/targets/network.hpp"
#include "models/update/space.hpp"

namespace learnsweep {
namespace {

class ArgmaxNetwork final : public Network {
 public:
  explicit ArgmaxNetwork(Setting given)
      : Network(std::move(given)), biases_(setting().class_biases) {}

  [[nodiscard]] NoiseNeeds noise_needs() const override {
    return {.uniform = noise() > 0, .flip = noise() > 0};
  }

  [[nodiscard]] double label(const Example& example) const override {
    return winner([&](std::size_t m) { return example.teacher_fields[m]; }, example.noise);
  }

  void labels(const LaneExample& example, Lanes& labels) const override {
    if (noise() == 0) return noiseless_labels(example, labels);
    for (std::size_t i = 0; i < example.lanes; ++i) {
      labels[i] = winner([&](std::size_t m) { return example.along[m][i]; },
                         {.uniform = example.uniform[i], .flip = example.flip[i]});
    }
  }

  void noiseless_labels(const LaneExample& example, Lanes& labels) const override {
    for_each_pack(example.lanes, [&](std::size_t i) {
      put(labels, i, winners([&](std::size_t m) { return get(example.along[m], i); }));
    });
  }

  [[nodiscard]] double label_nanoseconds() const override {
    return (noise() > 0 ? 100 : 0) + 0.3 * static_cast<double>(biases_.size());
  }

  [[nodiscard]] Nodes nodes(const ExampleGrid& grid, const Overlaps& overlaps,
                            double alpha) const override {
    Nodes nodes = grid.nodes(overlaps, teacher(), 0, alpha);
    const std::size_t count = nodes.field.rows();
    if (noise() == 0) {
      for (std::size_t i = 0; i < count; i += kPackSize)
        store(&nodes.label[i], winners([&](std::size_t m) { return load(&nodes.teacher(i, m)); }));
      return nodes;
    }
    if (grid.label_chances.empty()) grid.label_chances = chances_of_classes(nodes.teacher);
    Nodes all = nodes.repeated(biases_.size());
    for (std::size_t c = 0; c < biases_.size(); ++c) {
      for (std::size_t i = 0; i < count; ++i) {
        all.label[c * count + i] = static_cast<double>(c);
        all.weight[c * count + i] *= grid.label_chances[c][i];
      }
    }
    return all;
  }
  [[nodiscard]] std::size_t grid_copies() const override {
    return noise() > 0 ? biases_.size() : 1;
  }

 private:
  template <class Field>
  [[nodiscard]] Pack winners(const Field& field) const {
    Pack best(0.0);
    Pack highest = field(0) + biases_[0];
    for (std::size_t m = 1; m < biases_.size(); ++m) {
      const Pack own = field(m) + biases_[m];
      best = select(own > highest, Pack(static_cast<double>(m)), best);
      highest = max(own, highest);
    }
    return best;
  }

  /// An example has only two uniform numbers of its own, so those are the key to its M normal ones.
  template <class Field>
  [[nodiscard]] double winner(const Field& field, const LabelNoise& key) const {
    if (noise() == 0) return winners([&](std::size_t m) { return Pack(field(m)); }).get(0);
    std::array<double, padded(kMaxClasses)> normals;
    VectorStream(
        {std::bit_cast<std::uint64_t>(key.uniform), std::bit_cast<std::uint64_t>(key.flip)},
        Purpose::class_noise, 0)
        .normals(std::span(normals).first(padded(biases_.size())));
    return winners([&](std::size_t m) { return Pack(field(m) + noise() * normals[m]); }).get(0);
  }

  /// For each class, its chance of being the label at each row of the teachers' fields. Given its
  /// own noise, the others fall below it independently.
  [[nodiscard]] std::vector<Vector> chances_of_classes(const Matrix& fields) const {
    std::vector chances(biases_.size(), Vector(padded(fields.rows())));
    for (std::size_t c = 0; c < biases_.size(); ++c) {
      for (std::size_t i = 0; i < fields.rows(); i += kPackSize) {
        const auto score = [&](std::size_t m) { return load(&fields.column(m)[i]) + biases_[m]; };
        Pack sum(0.0);
        for (const auto& [z, weight] : hermite_nodes(24)) {
          Pack product(weight);
          for (std::size_t m = 0; m < biases_.size(); ++m) {
            if (m != c) product *= normal_cdf((score(c) - score(m)) / noise() + z);
          }
          sum += product;
        }
        store(&chances[c][i], sum);
      }
    }
    return chances;
  }

  const std::vector<double>& biases_;
};

}  // namespace

std::shared_ptr<const Network> make_argmax_network(Setting setting) {
  return std::make_shared<ArgmaxNetwork>(std::move(setting));
}

}  // namespace learnsweep
