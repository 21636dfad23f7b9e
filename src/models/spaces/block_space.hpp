#pragma once

// Many students take a block of examples in two products of matrices: one finds all fields, and one
// adds the inputs to the weights. The steps between those are taken one by one, on K numbers each.
//
// Within a batch the weights rest, so those fields are the true ones. In plain steps the weights
// are
//   w_k = kept·w_k(start) + Σ_l gain_lk x_l,
// so the field of example i is kept·w_k(start)·x_i + Σ_l gain_lk x_l·x_i.
//
// The blocks of plain steps end at fixed steps, and an unfinished one is part of the saved state.

#include <vector>

#include "models/spaces/dense_space.hpp"
#include "numerics/input_block.hpp"

namespace learnsweep {

class BlockSpace final : public DenseSpace {
 public:
  explicit BlockSpace(DenseStudents& students);

  /// Lets an example wait. If it returns true, all must be learnt, and the block closed.
  bool completes_block(const Example& example);
  /// Null if none waits.
  const Example* next_waiting();
  void close_block();

  bool begin_step();
  Exchange& fields() { return own_.show({}); }
  void collect(double scale) override;
  void move(const Move& move);
  static void end_step() {}

  // These need all examples to have been learnt.
  [[nodiscard]] const std::vector<Vector>& shown();
  void placed();
  void archive_sums(Archive& archive);

 private:
  [[nodiscard]] bool is_plain() const { return collected_.empty(); }
  double* gains_of(std::size_t i) { return &gains_[i * stride_]; }
  void find_fields();
  void set_gains(double scale);
  /// Adds the first inputs to the weights, or to the batch's sums.
  void settle(std::size_t count);

  InputBlock inputs_;
  std::vector<Example> examples_;
  std::vector<double> teacher_fields_;
  std::vector<Lanes> start_fields_;  ///< a row for each student
  std::vector<Lanes> products_;      ///< a row for each example
  std::size_t stride_;
  Vector gains_;
  double kept_ = 1;
  std::int64_t period_;
  std::size_t count_ = 0;
  std::size_t begun_ = 0;  ///< how many of those have come to their step
  bool has_fields_ = false;
  std::vector<Vector> shown_;
};

}  // namespace learnsweep
