#include "models/spaces/block_space.hpp"

#include <stdexcept>

#include "numerics/products.hpp"

namespace learnsweep {

BlockSpace::BlockSpace(DenseStudents& students)
    : DenseSpace(students),
      inputs_(students.world.size(), students.process.block_size()),
      examples_(inputs_.capacity()),
      teacher_fields_(inputs_.capacity() * students.world.teachers.size()),
      start_fields_(students_),
      products_(is_plain() ? inputs_.capacity() : 0),
      stride_(padded(students_) + kPadding / 2),
      gains_(inputs_.capacity() * stride_),
      period_(is_plain() ? static_cast<std::int64_t>(inputs_.capacity())
                         : students.process.stepping().batch) {}

bool BlockSpace::completes_block(const Example& example) {
  if (diverged_) return false;
  const std::size_t teachers = example.teacher_fields.size();
  const std::span fields = std::span(teacher_fields_).subspan(count_ * teachers, teachers);
  std::ranges::copy(example.x, inputs_[count_].begin());
  std::ranges::copy(example.teacher_fields, fields.begin());
  Example& own = examples_[count_] = example;
  own.x = inputs_[count_];
  own.teacher_fields = fields;
  has_fields_ = false;
  return ++count_ == inputs_.capacity() || (example.step + 1) % period_ == 0;
}

const Example* BlockSpace::next_waiting() {
  return begun_ < count_ ? &examples_[begun_++] : nullptr;
}

void BlockSpace::settle(std::size_t count) {
  if (count > 0)
    inputs_.add_to(is_plain() ? own_.weights : collected_, kept_, count, gains_.data(), stride_);
  kept_ = 1;
  has_fields_ = false;
}

void BlockSpace::close_block() {
  settle(count_);
  count_ = begun_ = 0;
}

void BlockSpace::find_fields() {
  if (!std::exchange(has_fields_, true)) {
    inputs_.project(count_, own_.weights, start_fields_.data());
    if (is_plain()) inputs_.find_products(count_, products_.data());
  }
  const std::size_t i = begun_ - 1;
  double* const fields = own_.exchange.field.at();
  for (std::size_t k = 0; k < students_; ++k) fields[k] = start_fields_[k][i];
  if (is_plain())
    add_product(kept_, {fields, 0},
                {1, i, students_, {&products_[0][i], 0}, kMaxLanes, gains_.data(), stride_});
}

bool BlockSpace::begin_step() {
  find_fields();
  xsimd::batch_bool<double> is_huge(false);
  for (std::size_t k = 0; k < students_; k += kPackSize)
    is_huge = is_huge || abs(load(own_.exchange.field.at(k))) > kHugeField;
  if (!xsimd::any(is_huge)) return true;
  // The length needs the weights themselves.
  settle(begun_ - 1);
  std::ranges::fill(gains_, 0.0);
  diverged_ = own_.q() > kDivergenceThreshold;
  if (diverged_) count_ = begun_ = 0;
  return !diverged_;
}

void BlockSpace::set_gains(double scale) {
  double* const gains = gains_of(begun_ - 1);
  const double* const forces = own_.exchange.force.at();
  for (std::size_t k = 0; k < students_; ++k) gains[k] = scale * forces[k];
}

// Each sum takes its terms in order, so it may be brought up to date at any time.
void BlockSpace::collect(double scale) {
  set_gains(scale);
  if (begun_ == count_) close_block();
}

void BlockSpace::move(const Move& move) {
  if (!is_plain()) return DenseSpace::move(move);
  if (const double keep = 1 - move.shrinkage; keep != 1) {
    kept_ *= keep;
    learnsweep::scale(std::span(gains_).first((begun_ - 1) * stride_), keep);
  }
  set_gains(move.gain * move.scale);
}

const std::vector<Vector>& BlockSpace::shown() {
  if (count_ == 0) return DenseSpace::shown();
  shown_ = own_.weights;
  inputs_.add_to(shown_, kept_, count_, gains_.data(), stride_);
  return shown_;
}

void BlockSpace::placed() {
  DenseSpace::placed();
  count_ = begun_ = 0;
  kept_ = 1;
}

void BlockSpace::archive_sums(Archive& archive) {
  if (!is_plain()) return DenseSpace::archive_sums(archive);
  archive(count_);
  archive(kept_);
  if (count_ >= inputs_.capacity()) throw std::runtime_error("the saved block is too long");
  if (count_ == 0) kept_ = 1;
  begun_ = count_;
  has_fields_ = false;
  for (std::size_t i = 0; i < inputs_.capacity(); ++i) {
    for (const std::span part :
         {inputs_[i].first(own_.world.size()), std::span(gains_of(i), students_)}) {
      if (i >= count_) std::ranges::fill(part, 0.0);
      archive(part);
    }
  }
}

}  // namespace learnsweep
