#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "learnsweep/models/input_law.hpp"
#include "models/inputs/kept_pool.hpp"

namespace learnsweep {

/// A random permutation that needs no memory: a Feistel network on the next larger power of 4,
/// applied again until it lands inside the range.
class Shuffle {
 public:
  static constexpr std::size_t kAtOnce = 32;

  Shuffle(std::uint64_t size, const StreamKey& key, Purpose purpose, std::uint64_t index);

  [[nodiscard]] std::uint64_t operator()(std::uint64_t place) const;
  /// Replaces up to kAtOnce places by their images, several times faster than one by one.
  void apply(std::span<std::uint64_t> places) const;

 private:
  void encrypt(std::span<std::uint64_t> places) const;

  std::uint64_t size_;
  unsigned half_bits_;
  std::array<std::uint64_t, 8> keys_{};
};

/// One replica's division of a data file's rows into a training and a test part. Equal rows are
/// never parted, so the test part may fall a few rows short, which then go unused.
class Split {
 public:
  /// Throws an InputError if equal rows leave too few to learn from.
  Split(const DataSet& data, const Reuse& wanted, const StreamKey& key);

  [[nodiscard]] const Reuse& sizes() const { return sizes_; }
  [[nodiscard]] std::uint64_t training_row(std::uint64_t number) const;
  /// The same in place, for up to Shuffle::kAtOnce numbers.
  void find_training_rows(std::span<std::uint64_t> numbers) const;
  [[nodiscard]] std::uint64_t test_row(std::uint64_t number) const;

 private:
  void hold_out_groups(const DataSet& data);
  /// Counts only the rows that are held out, or only the others.
  [[nodiscard]] std::uint64_t nth_row(std::uint64_t number, bool held) const;

  std::uint64_t rows_;
  Reuse sizes_;
  Shuffle shuffle_;
  /// Without equal rows the shuffle alone decides, and these two are empty.
  std::vector<std::uint64_t> held_;         ///< a bit for each row
  std::vector<std::uint64_t> held_before_;  ///< their count before each word
};

/// One replica's examples from a pool or a data file. Each is a function of its number, and is
/// valid until the next call.
class StoredExamples {
 public:
  /// `world` and `law`, which must have a `reuse`, outlive it.
  StoredExamples(const World& world, const InputLaw& law, NoiseNeeds needs);

  /// The law's, unless equal rows make this replica's differ.
  [[nodiscard]] const Reuse& sizes() const { return reuse_; }
  /// The training examples come in turn at first, and then in the point's `order`.
  const Example& presented(std::int64_t step);
  const Example& training(std::uint64_t number, std::int64_t step);
  const Example& test(std::uint64_t number, std::int64_t step);

  /// Null for a pool.
  [[nodiscard]] const DataSet* data() const { return data_.get(); }
  /// Where a training example lies in those data.
  [[nodiscard]] std::uint64_t training_row(std::uint64_t number) const {
    return split_ ? split_->training_row(number) : number;
  }

 private:
  /// Finds the examples of some steps from this one on.
  void plan(std::uint64_t step);
  void draw(std::uint64_t number);
  void draw_into(std::uint64_t number, std::span<double> x, std::span<double> fields,
                 bool all_noise);
  void fetch(std::uint64_t row);
  const Example& numbered(std::uint64_t number, std::int64_t step);

  const World& world_;
  const InputLaw& law_;
  NoiseNeeds needs_;
  std::shared_ptr<const DataSet> data_;
  std::optional<Split> split_;
  Reuse reuse_;
  Shuffle order_;
  std::uint64_t pass_ = 0;
  /// For the steps from `planned_from_` to `planned_to_` − 1.
  std::array<std::uint64_t, Shuffle::kAtOnce> numbers_{}, rows_{};
  std::uint64_t planned_from_ = 0;
  std::uint64_t planned_to_ = 0;
  Vector x_;
  std::vector<double> teacher_fields_;
  Example example_;
};

}  // namespace learnsweep
