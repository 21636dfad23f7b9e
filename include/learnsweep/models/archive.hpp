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
  static Archive saving_to(std::vector<double>& saved) { return {&saved, {}, Use::save}; }
  static Archive restoring_from(std::span<const double> saved) {
    return {nullptr, saved, Use::restore};
  }
  /// The number of doubles that `name_members(archive)` would save.
  template <class Function>
  static std::size_t count(const Function& name_members) {
    Archive archive(nullptr, {}, Use::count);
    name_members(archive);
    return archive.counted_;
  }

  [[nodiscard]] bool restoring() const { return use_ == Use::restore; }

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
  enum class Use : char { save, restore, count };
  Archive(std::vector<double>* out, std::span<const double> in, Use use)
      : out_(out), in_(in), use_(use) {}

  std::vector<double>* out_;
  std::span<const double> in_;
  Use use_;
  std::size_t counted_ = 0;
};

}  // namespace learnsweep
