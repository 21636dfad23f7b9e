#pragma once

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/core/features.hpp"

namespace learnsweep {

/// One replica's fresh inputs, where those are features. They are made in blocks, each from a
/// stream of its own.
class FeatureExamples {
 public:
  /// `world` must outlive it.
  explicit FeatureExamples(const World& world)
      : world_(world),
        inputs_(world.size(), world.features->block_size()),
        fields_(world.teachers.size(), inputs_.columns()) {}

  void fill(std::int64_t step, Example& example) {
    const auto size = static_cast<std::int64_t>(inputs_.columns());
    if (step / size != block_) {
      block_ = step / size;
      VectorStream stream(world_.key, Purpose::inputs, block_);
      world_.features->draw(stream, inputs_, fields_);
    }
    example.x = inputs_.column(step % size);
    example.squared_length = dot(example.x, example.x);
    example.teacher_fields = fields_.column(step % size).first(fields_.rows());
  }

 private:
  const World& world_;
  Matrix inputs_;
  Matrix fields_;
  std::int64_t block_ = -1;
};

}  // namespace learnsweep
