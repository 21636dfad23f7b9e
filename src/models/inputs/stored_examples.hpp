#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "learnsweep/models/input_law.hpp"

namespace learnsweep {

/// A random permutation that needs no memory: a Feistel network on the next larger power of 4,
/// applied again until it lands inside the range.
class Shuffle {
 public:
  Shuffle(std::uint64_t size, const StreamKey& key, Purpose purpose, std::uint64_t index);

  [[nodiscard]] std::uint64_t operator()(std::uint64_t place) const;

 private:
  std::uint64_t size_;
  unsigned half_bits_;
  std::array<std::uint64_t, 8> keys_{};
};

/// One replica's examples from a pool or a data file. Each is a function of its number, so nothing
/// here grows with their count. An example is valid until the next call.
class StoredExamples {
 public:
  /// `world` and `law`, which must have a `reuse`, outlive it.
  StoredExamples(const World& world, const InputLaw& law, NoiseNeeds needs);

  /// The training examples come in turn at first, and then in the point's `order`.
  const Example& presented(std::int64_t step);
  const Example& training(std::uint64_t number, std::int64_t step);
  const Example& test(std::uint64_t number, std::int64_t step);

 private:
  void draw(std::uint64_t number);

  const World& world_;
  const InputLaw& law_;
  const Reuse& reuse_;
  NoiseNeeds needs_;
  std::shared_ptr<const DataSet> data_;
  Shuffle split_;
  Shuffle order_;
  std::uint64_t pass_ = 0;
  Vector x_;
  std::vector<double> teacher_fields_;
  Example example_;
};

}  // namespace learnsweep
