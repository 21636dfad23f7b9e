#include "numerics/input_block.hpp"

#include <algorithm>

#include "numerics/products.hpp"

namespace learnsweep {

void InputBlock::project(std::size_t count, std::span<const Vector> vectors, Lanes* fields,
                         std::size_t lane) {
  for (std::size_t first = 0; first < count; first += kLine) {
    const double* from = &inputs_[first * stride_];
    double* to = &components_[first];
    for (std::size_t j = 0; j < size_; ++j, ++from, to += capacity_) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kLine; ++i) to[i] = from[i * stride_];
    }
  }
  project_again(count, vectors, fields, lane);
}

void InputBlock::project_again(std::size_t count, std::span<const Vector> vectors, Lanes* fields,
                               std::size_t lane) const {
  add_product(0, {&(*fields)[lane], kMaxLanes},
              {vectors.size(), size_, count, RowsOf<const double>(vectors), 1, components_.data(),
               capacity_});
}

void InputBlock::find_products(std::size_t count, Lanes* products) const {
  for (std::size_t first = 0; first < count; first += kLine) {
    add_product(0, {&products[first][first], kMaxLanes},
                {std::min(kLine, count - first),
                 size_,
                 count - first,
                 {&inputs_[first * stride_], stride_},
                 1,
                 &components_[first],
                 capacity_});
  }
}

void InputBlock::add_to(std::span<Vector> vectors, double keep, std::size_t count,
                        const double* gains, std::size_t stride) const {
  add_product(keep, RowsOf<double>(vectors),
              {vectors.size(), count, size_, {gains, 1}, stride, inputs_.data(), stride_});
}

}  // namespace learnsweep
