#pragma once

#include <cstddef>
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

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, kAlignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

/// An N-vector: aligned, of length padded(N), and zero in the padding.
using Vector = AlignedVector<double>;

}  // namespace learnsweep
