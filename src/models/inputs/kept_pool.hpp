#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "learnsweep/models/process.hpp"

namespace learnsweep {

/// The first examples of one replica's pool, each kept from the time that it is first drawn. All
/// points of a block and their recordings share them.
class KeptPool {
 public:
  static double example_bytes(std::size_t size, std::size_t teachers) {
    return static_cast<double>(sizeof(double) * stride_of(size, teachers));
  }
  /// Far beyond the caches, fetching an input takes as long as drawing it.
  static double wanted_bytes(const Process& process) {
    constexpr double kMostBytes = 256 << 20;
    const InputLaw& law = process.inputs();
    if (law.reuse() == nullptr || law.is_from_file() || process.teacher_drift().rate > 0) return 0;
    const double each = example_bytes(process.size(), process.teachers());
    const double most = process.has_lane_vectors() ? kMostBytes / kMaxLanes : kMostBytes;
    return std::min(static_cast<double>(law.reuse()->training) * each, most);
  }

  KeptPool(const World& world, double bytes)
      : length_(padded(world.size())),
        teachers_(world.teachers.size()),
        stride_(stride_of(world.size(), teachers_)),
        count_(static_cast<std::uint64_t>(bytes / example_bytes(world.size(), teachers_))) {
    // Pages that are never filled then take no memory.
    numbers_.reserve(count_ * stride_);
  }

  [[nodiscard]] bool has_room_for(std::uint64_t number) const { return number < count_; }

  /// False if it has not been kept yet. Its input and fields are then to be filled in.
  bool recall(std::uint64_t number, Example& example) {
    if (numbers_.size() <= number * stride_) numbers_.resize((number + 1) * stride_);
    const double* const own = extras(number);
    if (own[0] == 0) return false;
    example.x = input(number);
    example.teacher_fields = fields(number);
    example.squared_length = own[1];
    example.noise = {own[2], own[3], own[4]};
    return true;
  }
  std::span<double> input(std::uint64_t number) {
    return {extras(number) + stride_ - length_, length_};
  }
  std::span<double> fields(std::uint64_t number) { return {extras(number) + kExtras, teachers_}; }
  void keep(std::uint64_t number, const Example& example) {
    const auto [normal, uniform, flip] = example.noise;
    std::ranges::copy(std::array{1.0, example.squared_length, normal, uniform, flip},
                      extras(number));
  }

  /// Asks the processor for the start of an example, and returns its input. Null if it has no place
  /// yet.
  const double* expect(std::uint64_t number) {
    if (numbers_.size() <= number * stride_) return nullptr;
    __builtin_prefetch(extras(number));
    return input(number).data();
  }

 private:
  /// Before each input: whether it is kept, |x|², and the noise. The teachers' fields follow.
  static constexpr std::size_t kExtras = 5;
  static constexpr std::size_t kLine = 8;

  static std::size_t stride_of(std::size_t size, std::size_t teachers) {
    return padded(size) + (kExtras + teachers + kLine - 1) / kLine * kLine;
  }
  double* extras(std::uint64_t number) { return &numbers_[number * stride_]; }

  std::size_t length_;
  std::size_t teachers_;
  std::size_t stride_;
  std::uint64_t count_;
  Vector numbers_;
};

}  // namespace learnsweep
