#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

namespace learnsweep {

/// Saves or restores a learner's state as a list of doubles. One function that names each member
/// serves both directions and gives the state's size, so these cannot drift apart.
class Archive {
 public:
  static Archive saving_to(std::vector<double>& saved) { return {&saved, {}, nullptr}; }
  static Archive restoring_from(std::span<const double> saved) { return {nullptr, saved, nullptr}; }
  /// Adds to `count` the number of doubles that it would save.
  static Archive counting_in(std::size_t& count) { return {nullptr, {}, &count}; }

  [[nodiscard]] bool restoring() const { return out_ == nullptr && count_ == nullptr; }

  /// Throws std::runtime_error if the saved state is too short.
  void operator()(std::span<double> values);

  /// A number. Integers must stay below 2⁵³.
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void operator()(Number& number) {
    auto value = static_cast<double>(number);
    (*this)(std::span(&value, 1));
    number = static_cast<Number>(value);
  }

  /// Throws std::runtime_error if some of the saved state was not restored.
  void expect_end() const;

 private:
  Archive(std::vector<double>* out, std::span<const double> in, std::size_t* count)
      : out_(out), in_(in), count_(count) {}

  std::vector<double>* out_;
  std::span<const double> in_;
  std::size_t* count_;
};

}  // namespace learnsweep
