#include "numerics/products.hpp"

#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "learnsweep/numerics/streams.hpp"

namespace learnsweep {
namespace {

TEST(Product, HasTheBitsOfAPlainLoopInEveryShape) {
  ScalarStream dice({}, Purpose::inputs, 0);
  const auto up_to = [&](double most) {
    return static_cast<std::size_t>(std::pow(most, dice.uniform()));
  };
  const auto normals = [&](std::size_t count) {
    Vector values(count);
    for (double& value : values) value = dice.normal();
    return values;
  };
  for (std::size_t trial = 0; trial < 150; ++trial) {
    const std::size_t rows = up_to(30);
    const std::size_t terms = up_to(600) - 1;
    const std::size_t width = up_to(400);
    const bool is_transposed = trial % 2 == 0;
    const double keep = std::array{0.0, 1.0, 0.7}[trial % 3];
    const Vector a = normals(rows * terms + rows);
    const Vector b = normals(terms * padded(width));
    std::vector<Vector> c;
    while (c.size() < rows)
      c.push_back(keep == 0 ? Vector(padded(width), NAN) : normals(padded(width)));
    const Product product{rows,
                          terms,
                          width,
                          {a.data(), is_transposed ? 1 : terms},
                          is_transposed ? rows : 1,
                          b.data(),
                          padded(width)};
    const std::vector<Vector> before = c;
    add_product(keep, RowsOf<double>(c), product);
    for (std::size_t n = 0; n < rows * width; ++n) {
      const std::size_t row = n / width;
      const std::size_t column = n % width;
      double sum = keep == 0 ? 0 : keep * before[row][column];
      for (std::size_t j = 0; j < terms; ++j)
        sum = std::fma(product.a[row][j * product.a_step], b[j * padded(width) + column], sum);
      ASSERT_EQ(c[row][column], sum) << rows << " x " << terms << " x " << width;
    }
  }
}

}  // namespace
}  // namespace learnsweep
