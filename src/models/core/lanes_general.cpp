// The exact step with a batch, a momentum, a constraint or shells.
//
// Over a batch the state is fixed, so each example only adds to three sums: of F bᵀ, of F zᵀ and of
// F Fᵀ = S Sᵀ. In the n directions that are not followed, the summed inputs have the Gram matrix of
// S T, where T is Bartlett's factor of a Wishart matrix with n degrees of freedom.
//
// Shells share the forces. In one with the variance λ the gains are λ times as large, and Euclidean
// products are 1/λ times those of the entries.
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/core/lanes_any.hpp"

namespace learnsweep::reduced {
namespace {

/// Bartlett's factors, which are a function of the replica and the number of the batch.
class WishartFactors {
 public:
  WishartFactors(std::size_t order, double freedom, std::size_t shell, std::size_t shells)
      : order_(order),
        freedom_(freedom),
        shell_(shell),
        shells_(shells),
        entries_(order * (order + 1) / 2 * kBatches) {}

  void turn_to(std::int64_t batch, std::span<const StreamKey> keys) {
    slot_ = static_cast<std::size_t>(batch) % kBatches;
    const auto epoch =
        static_cast<std::int64_t>(static_cast<std::size_t>(batch) / kBatches * shells_ + shell_);
    if (std::exchange(epoch_, epoch) == epoch) return;
    LaneStream stream(keys, Purpose::batch_rest);
    stream.begin_epoch(epoch);
    for_each_pair(order_, [&](auto k, auto j) {
      const std::span<Lanes> rows(&entries_[index(k, j)], kBatches);
      if (static_cast<double>(j) >= freedom_) return;
      if (j < k) return stream.normals(rows);
      // Rejected proposals are replaced from streams by step, so these lie beyond all real steps.
      const auto first =
          (std::int64_t{1} << 62U) + static_cast<std::int64_t>((epoch * order_ + k) * kBatches);
      stream.chi_squared(freedom_ - static_cast<double>(k), first, rows);
      for (Lanes& row : rows)
        for_each_pack(keys.size(), [&](std::size_t i) { put(row, i, sqrt(get(row, i))); });
    });
  }

  [[nodiscard]] const Lanes& operator()(std::size_t k, std::size_t j) const {
    return entries_[index(k, j) + slot_];
  }

 private:
  static constexpr std::size_t kBatches = 16;
  static std::size_t index(std::size_t k, std::size_t j) {
    return (k * (k + 1) / 2 + j) * kBatches;
  }

  std::size_t order_;
  double freedom_;
  std::size_t shell_;
  std::size_t shells_;
  std::vector<Lanes> entries_;
  std::int64_t epoch_ = -1;
  std::size_t slot_ = 0;
};

class GeneralLanes final : public AnyFieldLanes {
 public:
  explicit GeneralLanes(const RuleProcess& process)
      : AnyFieldLanes(process),
        stepping_(process.stepping()),
        batched_(stepping_.batch > 1 ? students_ : 0),
        with_input_(shell_count() * batched_ * (teachers_ + rows_)),
        with_force_(batched_ * (batched_ + 1) / 2),
        wide_(batched_ > 0 ? rows_ * (rows_ + students_) : 0),
        output_sums_(process.trains_outputs() ? students_ : 0) {
    for (std::size_t shell = 0; shell < shell_count(); ++shell) {
      const std::uint64_t size = shells_.empty() ? process.size() : shells_[shell].size;
      wishart_.emplace_back(batched_,
                            static_cast<double>(size) - static_cast<double>(teachers_ + rows_),
                            shell, shell_count());
    }
  }

  void learn(const LaneExample& example) override {
    const PackRange packs{example.lanes};
    // A division at every step would show.
    if (example.step < first_ || example.step - first_ >= stepping_.batch)
      first_ = stepping_.first_of_batch(example.step);
    const std::int64_t first = first_;
    const bool ends_batch = example.step + 1 - first == stepping_.batch;
    bool is_huge = false;
    for_each_shell([&](std::size_t shell) {
      is_huge = shell == 0 ? find_fields<false>(part_of(example, shell), packs)
                           : find_fields<true>(part_of(example, shell), packs);
    });
    const Update update = ask(example, first);
    if (is_huge) mark_diverged(packs.lanes);
    const double factor = schedule_.is_constant() ? 1 : schedule_.at(first);
    if (process_.trains_outputs())
      move_outputs(exchange_, update.times(factor), output_sums_, ends_batch, stepping_.momentum);
    if (batched_ > 0) add_to_sums(example, packs);
    if (!ends_batch) return;

    const double keep = 1 - factor * update.shrinkage * static_cast<double>(stepping_.batch);
    if (stepping_.momentum == 0) {
      for (std::size_t k = 0; k < students_; ++k) make_room(k, keep, factor * update.scale, packs);
      add_inputs(example, factor * update.scale, packs);
    } else {
      const double rate = stepping_.deferred_rate(static_cast<double>(first) /
                                                  static_cast<double>(process_.size()));
      add_inputs(example, update.scale / rate, packs);
      for (std::size_t k = 0; k < students_; ++k) follow_momentum(k, keep, factor * rate, packs);
    }
    for (std::size_t k = 0; k < held_lengths_.size(); ++k) hold_length(k, packs);
  }

  void archive(std::size_t lane, Archive& archive) override {
    RuleLanes::archive(lane, archive);
    for (auto* sums : {&with_input_, &with_force_, &output_sums_}) {
      for (Lanes& sum : *sums) archive(sum[lane]);
    }
  }

 private:
  /// Entry j of a row of R and L side by side.
  Lanes& entry(std::size_t shell, std::size_t row, std::size_t j) {
    return entries_[shell * shell_entries_ + place_of(row, j)];
  }
  [[nodiscard]] std::size_t width(std::size_t row) const { return teachers_ + row + 1; }
  Lanes& with_input(std::size_t shell, std::size_t k, std::size_t j) {
    return with_input_[(shell * students_ + k) * (teachers_ + rows_) + j];
  }
  Lanes& with_force(std::size_t k, std::size_t l) { return with_force_[k * (k + 1) / 2 + l]; }
  Lanes& wide(std::size_t row, std::size_t j) { return wide_[row * (rows_ + students_) + j]; }

  void add_to_sums(const LaneExample& example, PackRange packs) {
    for (std::size_t k = 0; k < students_; ++k) {
      const Lanes& force = exchange_.force[k];
      for (std::size_t shell = 0; shell < shell_count(); ++shell) {
        const LanePart input = part_of(example, shell);
        for (std::size_t j = 0; j < teachers_ + rows_; ++j)
          add_products(with_input(shell, k, j), force, input.along[j], packs);
      }
      for (std::size_t l = 0; l <= k; ++l)
        add_products(with_force(k, l), force, exchange_.force[l], packs);
    }
  }

  /// Sets `into` to the Euclidean product of a row with another, or if `other` is empty with the
  /// batch's sum of inputs for that row.
  void multiply_row(std::size_t row, std::optional<std::size_t> other, Lanes& into,
                    PackRange packs) {
    for (std::size_t shell = 0; shell < shell_count(); ++shell) {
      Lanes& part = shells_.empty() ? into : sum_;
      packs([&](std::size_t i) { put(part, i, Pack(0.0)); });
      for (std::size_t j = 0; j < width(row); ++j) {
        add_products(part, entry(shell, row, j),
                     other ? entry(shell, *other, j) : with_input(shell, row, j), packs);
      }
      if (shells_.empty()) return;
      const Pack weight(other ? 1 / variance_of(shell) : 1);
      packs([&](std::size_t i) {
        put(into, i, fma(weight, get(part, i), shell > 0 ? get(into, i) : Pack(0.0)));
      });
    }
  }

  void find_length(std::size_t row, PackRange packs) { multiply_row(row, row, length_, packs); }

  void scale_row(std::size_t row, const Lanes& factor, PackRange packs) {
    for (std::size_t shell = 0; shell < shell_count(); ++shell) {
      for (std::size_t j = 0; j < width(row); ++j) {
        Lanes& value = entry(shell, row, j);
        packs([&](std::size_t i) { put(value, i, get(factor, i) * get(value, i)); });
      }
    }
  }

  /// Turns `kept_` from the product of a student and its step, less `gain`, into the share of the
  /// student that stays once the step's part along it is removed.
  void remove_radial_part(std::size_t row, double gain, PackRange packs) {
    find_length(row, packs);
    packs([&](std::size_t i) { put(kept_, i, 1.0 - gain * get(kept_, i) / get(length_, i)); });
  }

  /// Shrinks a student before the inputs are added to it.
  void make_room(std::size_t k, double keep, double gain, PackRange packs) {
    if (stepping_.constraint != Constraint::spherical) {
      if (keep == 1) return;
      packs([&](std::size_t i) { put(kept_, i, Pack(keep)); });
    } else {
      if (batched_ > 0) {
        multiply_row(k, std::nullopt, kept_, packs);
      } else {
        packs([&](std::size_t i) {
          put(kept_, i, get(exchange_.force[k], i) * get(exchange_.field[k], i));
        });
      }
      remove_radial_part(k, gain, packs);
    }
    scale_row(k, kept_, packs);
  }

  void follow_momentum(std::size_t k, double keep, double rate, PackRange packs) {
    const std::size_t row = first_student_ + k;
    if (stepping_.constraint == Constraint::spherical) {
      multiply_row(k, row, kept_, packs);
      remove_radial_part(row, rate, packs);
      scale_row(row, kept_, packs);
    } else if (keep != 1) {
      packs([&](std::size_t i) { put(kept_, i, Pack(keep)); });
      scale_row(row, kept_, packs);
    }
    const double momentum = stepping_.momentum;
    for (std::size_t shell = 0; shell < shell_count(); ++shell) {
      for (std::size_t j = 0; j < width(k); ++j) {
        Lanes& sum = entry(shell, k, j);
        Lanes& weight = entry(shell, row, j);
        packs([&](std::size_t i) {
          const Pack value = get(sum, i);
          put(weight, i, fma(Pack(rate), value, get(weight, i)));
          put(sum, i, momentum * value);
        });
      }
    }
  }

  void hold_length(std::size_t k, PackRange packs) {
    const Lanes& wanted = held_lengths_[k];
    find_length(first_student_ + k, packs);
    // The second term turns an overflow into NaN, which would otherwise leave a student of length
    // 0.
    packs([&](std::size_t i) {
      put(kept_, i, sqrt(get(wanted, i) / get(length_, i)) + 0.0 * get(length_, i));
    });
    scale_row(first_student_ + k, kept_, packs);
  }

  /// Adds gain·Σ F x to the first K rows.
  void add_inputs(const LaneExample& example, double gain, PackRange packs) {
    if (batched_ == 0) {
      for_each_shell([&](std::size_t shell) {
        const LanePart input = part_of(example, shell);
        gather_input(input, packs);
        add_gains(input, gain * variance_of(shell), packs);
        restore_triangle(packs);
      });
      return;
    }
    factorise_forces(packs);
    for_each_shell([&](std::size_t shell) {
      wishart_[shell].turn_to(example.step / stepping_.batch, std::span(keys_).first(packs.lanes));
      add_batch(shell, gain * variance_of(shell), packs);
    });
    std::ranges::fill(with_input_, Lanes());
    std::ranges::fill(with_force_, Lanes());
  }

  void add_batch(std::size_t shell, double gain, PackRange packs) {
    std::ranges::fill(wide_, Lanes());
    for_each_pair(rows_, [&](auto k, auto j) { wide(k, j) = across(k, j); });
    for (std::size_t k = 0; k < students_; ++k) {
      for (std::size_t j = 0; j < teachers_ + rows_; ++j) {
        Lanes& target = j < teachers_ ? along(k, j) : wide(k, j - teachers_);
        const Lanes& sum = with_input(shell, k, j);
        packs([&](std::size_t i) { put(target, i, fma(Pack(gain), get(sum, i), get(target, i))); });
      }
      for_each_pair(k + 1, [&](auto l, auto j) {
        packs([&](std::size_t i) { put(kept_, i, gain * get(with_force(k, l), i)); });
        add_products(wide(k, rows_ + j), kept_, wishart_[shell](l, j), packs);
      });
    }
    for (std::size_t k = 0; k < rows_; ++k) {
      for (std::size_t j = k + 1; j <= rows_ + std::min(k, students_ - 1); ++j)
        clear_entry(k, j, packs, [this](std::size_t row, std::size_t column) -> Lanes& {
          return wide(row, column);
        });
    }
    for_each_pair(rows_, [&](auto k, auto j) { across(k, j) = wide(k, j); });
  }

  /// Cholesky's method, in place. A batch of under K examples gives a singular matrix, whose
  /// surplus pivots are rounding errors.
  void factorise_forces(PackRange packs) {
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

  const Stepping& stepping_;
  std::size_t batched_;            ///< K, or 0 without a batch
  std::vector<Lanes> with_input_;  ///< Σ F (b, z)ᵀ
  std::vector<Lanes> with_force_;  ///< Σ F Fᵀ, and at the end of a batch S
  std::vector<Lanes> wide_;        ///< the rows of L with S T beside them
  std::vector<Lanes> output_sums_;
  std::vector<WishartFactors> wishart_;
  std::int64_t first_ = 0;  ///< the step at which the batch began
  Lanes kept_;
};

}  // namespace
}  // namespace learnsweep::reduced

namespace learnsweep {

std::unique_ptr<LaneStates> lanes_with_general_step(const RuleProcess& process) {
  return std::make_unique<reduced::GeneralLanes>(process);
}

}  // namespace learnsweep
