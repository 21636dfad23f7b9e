// The exact step of the overlaps with a batch, or with a mixing that leaves L no triangle.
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

[[gnu::flatten]] void OverlapSpace::move_widely(const Move& move) {
  const bool is_batch = !with_input_.empty();
  wide_.resize(std::max(wide_.size(), rows_ * (teachers_ + rows_ + students_)));
  if (is_batch) factorise_forces();
  const auto across = [this](std::size_t row, std::size_t j) -> Lanes& {
    return wide(row, teachers_ + j);
  };
  // The rows before the first that changes need no clearing.
  const std::size_t changed = move.mixing.factors != nullptr ? 0 : first_student_;
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    if (is_batch)
      wishart_[shell].turn_to(example_->step / process_.stepping().batch, keys_.first(lanes()));
    mix_widely(shell, move);
    for (const auto& [first, gain] : std::span(gains_).first(gain_count_)) {
      for (std::size_t k = 0; k < students_; ++k)
        add_widely(shell, first + k, k, gain * collected_scale_ * variance_of(shell));
    }
    for (std::size_t k = changed; k < rows_; ++k) {
      const std::size_t last = rows_ + (is_batch ? std::min(k - changed, students_ - 1) : 0);
      for (std::size_t j = k + 1; j <= last; ++j) clear_entry(k, j, across);
    }
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t j = 0; j < width(row); ++j) copy_lanes(wide(row, j), entry(shell, row, j));
    }
  }
  clear_lanes(with_input_);
  clear_lanes(with_force_);
}

void OverlapSpace::mix_widely(std::size_t shell, const Move& move) {
  for (std::size_t row = 0; row < rows_; ++row) {
    for (std::size_t j = 0; j < width(row); ++j) copy_lanes(entry(shell, row, j), wide(row, j));
    clear_lanes({&wide(row, width(row)), teachers_ + rows_ + students_ - width(row)});
  }
  const Mixing& mixing = move.mixing;
  for (std::size_t place = 0; place <= mixing.memories; ++place) {
    for (std::size_t k = 0; k < students_; ++k) {
      const std::size_t row = row_of(move.set_at(place), k);
      if (const Lanes* own = own_share(move, place, k)) {
        for (Lanes& value : std::span(&wide(row, 0), width(row)))
          packs([&](std::size_t i) { put(value, i, get(*own, i) * get(value, i)); });
      }
      for (std::size_t source = 0; source <= mixing.memories; ++source) {
        if (source == place || mixing(place, source) == 0) continue;
        const auto add = [&](std::span<Lanes> terms, std::size_t first) {
          scale_and_add_rows(lanes(), 1, {&wide(row, first), terms.size()},
                             move.share(place, source), terms);
        };
        for_each_part(shell, row_of(move.set_at(source), k), add);
      }
    }
  }
}

/// Adds student k's sum of F x to a row.
void OverlapSpace::add_widely(std::size_t shell, std::size_t row, std::size_t k, double gain) {
  const std::size_t spanned = teachers_ + rows_;
  if (with_input_.empty()) {
    const LanePart input = input_in(shell);
    packs([&](std::size_t i) {
      put(length_, i, gain * get(exchange_.force[k], i));
      put(wide(row, spanned), i, get(length_, i) * sqrt(get(*input.rest, i)));
    });
    for (std::size_t j = 0; j < spanned; ++j) add_products(wide(row, j), length_, input.along[j]);
    return;
  }
  scale_and_add_rows(lanes(), 1, {&wide(row, 0), spanned}, gain,
                     {&with_input(shell, k, 0), spanned});
  for_each_pair(k + 1, [&](auto l, auto j) {
    packs([&](std::size_t i) { put(length_, i, gain * get(with_force(k, l), i)); });
    add_products(wide(row, spanned + j), length_, wishart_[shell](l, j));
  });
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
