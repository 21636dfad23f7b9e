#include "learnsweep/numerics/aligned.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

namespace learnsweep {
namespace {

TEST(AlignedVector, StartsOnACacheLineAndKeepsClearOfItsNeighbours) {
  std::vector<AlignedVector<unsigned char>> arrays;
  for (std::size_t size = 1; size < 256; ++size)
    arrays.emplace_back(size, static_cast<unsigned char>(size));
  for (const auto& array : arrays) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(array.data()) % 64, 0U);
    EXPECT_EQ(std::ranges::count(array, array.size()), std::ssize(array));
  }
}

}  // namespace
}  // namespace learnsweep
