#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "learnsweep/models/archive.hpp"
#include "models/inputs/stored_examples.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// Labelled examples, kept in batches of a fixed size so that the store grows without copying.
class ExampleStore {
 public:
  struct Batch {
    MatrixView inputs;
    std::span<const double> labels;
    std::size_t first;  ///< the number of examples before it
  };

  using Visitor =
      std::function<void(std::size_t, double, std::span<const double>, std::span<const double>)>;

  ExampleStore(std::size_t size, std::size_t batch_size) : size_(size), batch_size_(batch_size) {}

  /// Keeps only the examples' numbers, and asks `source` for the inputs of each batch. A batch is
  /// then valid until the next is asked for.
  void refer_to(std::shared_ptr<StoredExamples> source) { source_ = std::move(source); }

  void add(const Example& example, double label);
  /// Forgets the examples, and keeps their memory.
  void clear() {
    labels_.clear();
    numbers_.clear();
    by_row_.clear();
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t count() const { return labels_.size(); }
  [[nodiscard]] std::size_t batches() const { return (count() + batch_size_ - 1) / batch_size_; }
  [[nodiscard]] Batch batch(std::size_t index) const;
  /// Calls `visit(index, label, input, next input)` for each example, with as little copying as may
  /// be. A data file's rows come in its own order.
  void scan(const Visitor& visit) const;
  void archive(Archive& archive);

 private:
  /// The place of an example's input, made if need be.
  [[nodiscard]] std::span<double> place(std::size_t index) const;

  std::size_t size_;
  std::size_t batch_size_;
  mutable std::vector<Matrix> inputs_;
  std::vector<double> labels_;
  std::shared_ptr<StoredExamples> source_;
  std::vector<std::size_t> numbers_;
  /// The row in the data file and the index of each example, sorted.
  mutable std::vector<std::pair<std::uint64_t, std::size_t>> by_row_;
};

}  // namespace learnsweep
