#include <cmath>

#include <gtest/gtest.h>

#include "learnsweep/models/point.hpp"

namespace learnsweep {
namespace {

TEST(PackedPoint, BehavesLikeAnOrdinaryOne) {
  const Point first{{"N", 10.0}, {"eta", 1.0}, {"r0", 0.0}, {"task", "linear"}};
  PointPacker packer;
  const Point pattern = packer.packed(first);
  for (const Point& plain : {first.with("eta", 2.0).with("N", 20.0), first.with("r0", -0.0),
                             first.with("task", "axis"), first.with("flip", 0.1), Point()}) {
    Point packed = packer.packed(plain);
    EXPECT_TRUE(packed == plain);
    EXPECT_EQ(packed < pattern, plain < first);
    EXPECT_EQ(packed.describe(), plain.describe());
    EXPECT_EQ(packed.values(), plain.values());
    EXPECT_EQ(packed.find("noise"), nullptr);
    for (const auto& [key, value] : plain.values()) EXPECT_EQ(*packed.find(key), value);
    packed.set("eta", 7.0);
    EXPECT_TRUE(packed == plain.with("eta", 7.0));
  }
  EXPECT_TRUE(pattern == first);
}

}  // namespace
}  // namespace learnsweep
