// The exact step of the overlaps with a batch.
//
// Over a batch the state is fixed, so each example only adds to three sums: of F bᵀ, of F zᵀ and of
// F Fᵀ = S Sᵀ. In the n directions that are not followed, the summed inputs have the Gram matrix of
// S T, where T is Bartlett's factor of a Wishart matrix with n degrees of freedom.
#include "models/spaces/overlap_space.hpp"

namespace learnsweep {

void OverlapSpace::collect(double scale) {
  collected_scale_ = scale;
  for (std::size_t k = 0; k < students_; ++k) {
    const Lanes& force = exchange_.force[k];
    for (std::size_t shell = 0; shell < shell_count_; ++shell) {
      const LanePart input = input_in(shell);
      for (std::size_t j = 0; j < teachers_ + rows_; ++j)
        add_products(with_input(shell, k, j), force, input.along[j]);
    }
    for (std::size_t l = 0; l <= k; ++l) add_products(with_force(k, l), force, exchange_.force[l]);
  }
}

void OverlapSpace::archive_sums(std::size_t lane, Archive& archive) {
  for (auto* sums : {&with_input_, &with_force_}) {
    for (Lanes& sum : *sums) archive(sum[lane]);
  }
}

void OverlapSpace::add_collected(std::size_t first, double gain) {
  factorise_forces();
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    wishart_[shell].turn_to(example_->step / process_.stepping().batch, keys_.first(lanes()));
    add_batch(shell, first, gain * collected_scale_ * variance_of(shell));
  }
  std::ranges::fill(with_input_, Lanes());
  std::ranges::fill(with_force_, Lanes());
}

void OverlapSpace::add_batch(std::size_t shell, std::size_t first, double gain) {
  const auto wide = [this](std::size_t row, std::size_t j) -> Lanes& {
    return wide_[row * (rows_ + students_) + j];
  };
  std::ranges::fill(wide_, Lanes());
  for_each_pair(rows_, [&](auto k, auto j) { wide(k, j) = entry(shell, k, teachers_ + j); });
  for (std::size_t k = 0; k < students_; ++k) {
    for (std::size_t j = 0; j < teachers_ + rows_; ++j) {
      Lanes& target = j < teachers_ ? entry(shell, first + k, j) : wide(first + k, j - teachers_);
      const Lanes& sum = with_input(shell, k, j);
      packs([&](std::size_t i) { put(target, i, fma(Pack(gain), get(sum, i), get(target, i))); });
    }
    for_each_pair(k + 1, [&](auto l, auto j) {
      packs([&](std::size_t i) { put(length_, i, gain * get(with_force(k, l), i)); });
      add_products(wide(first + k, rows_ + j), length_, wishart_[shell](l, j));
    });
  }
  for (std::size_t k = first; k < rows_; ++k) {
    for (std::size_t j = k + 1; j <= rows_ + std::min(k - first, students_ - 1); ++j)
      clear_entry(k, j, wide);
  }
  for_each_pair(rows_, [&](auto k, auto j) { entry(shell, k, teachers_ + j) = wide(k, j); });
}

/// Cholesky's method, in place. A batch of under K examples gives a singular matrix, whose
/// surplus pivots are rounding errors.
void OverlapSpace::factorise_forces() {
  packs([&](std::size_t i) {
    for (std::size_t j = 0; j < students_; ++j) {
      const Pack whole = get(with_force(j, j), i);
      Pack inverse;
      for (std::size_t k = j; k < students_; ++k) {
        Pack rest = get(with_force(k, j), i);
        for (std::size_t l = 0; l < j; ++l)
          rest -= get(with_force(k, l), i) * get(with_force(j, l), i);
        if (k == j) inverse = select(rest <= 1e-14 * whole, Pack(0.0), 1.0 / sqrt(rest));
        put(with_force(k, j), i, rest * inverse);
      }
    }
  });
}

}  // namespace learnsweep
