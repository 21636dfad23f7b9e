#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace learnsweep {

/// Arrays that vector code touches are padded to a multiple of this many elements. It is the same
/// on every instruction set, so that the random streams are too.
inline constexpr std::size_t kPadding = 16;

constexpr std::size_t padded(std::size_t size) {
  return (size + kPadding - 1) / kPadding * kPadding;
}

/// Aligns to a cache line. xsimd's allocator would bring its headers into every file.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  AlignedAllocator() = default;
  template <class U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}

  /// glibc's aligned allocation bypasses its thread cache, and would cost more than the arithmetic
  /// on the small matrices of a recording. The byte before the array holds its offset in the block.
  T* allocate(std::size_t count) {
    constexpr auto kLine = static_cast<std::size_t>(kAlignment);
    auto* const block = static_cast<unsigned char*>(::operator new(count * sizeof(T) + kLine));
    const std::size_t offset = kLine - reinterpret_cast<std::uintptr_t>(block) % kLine;
    block[offset - 1] = static_cast<unsigned char>(offset);
    return reinterpret_cast<T*>(block + offset);
  }
  void deallocate(T* memory, std::size_t /*count*/) {
    auto* const array = reinterpret_cast<unsigned char*>(memory);
    ::operator delete(array - array[-1]);
  }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

/// An N-vector: aligned, of length padded(N), and zero in the padding.
using Vector = AlignedVector<double>;

}  // namespace learnsweep
