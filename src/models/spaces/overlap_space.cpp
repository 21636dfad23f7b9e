#include "models/spaces/overlap_space.hpp"

#include <array>
#include <limits>

#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/plane.hpp"

namespace learnsweep {

OverlapSpace::OverlapSpace(const RuleProcess& process, Exchange& exchange,
                           std::span<const StreamKey> keys, std::span<const Shell> shells)
    : Space(exchange.count, process.students()),
      teacher_parts(shells.size()),
      process_(process),
      exchange_(exchange),
      keys_(keys),
      labeller_(process.target().labeller()),
      teachers_(process.teachers()),
      rows_(process.followed_vectors()),
      first_student_(process.memories() * students_),
      shells_(shells),
      shell_count_(std::max<std::size_t>(shells_.size(), 1)),
      shell_entries_(rows_ * teachers_ + row_start(rows_)),
      entries_(shell_count_ * shell_entries_),
      is_planar_(process.is_planar()),
      reads_more_(process.traits().variance || process.traits().reads_input_norm ||
                  process.traits().reads_length || process.traits().reads_overlap) {
  if (process.stepping().batch == 1) return;
  with_input_.resize(shell_count_ * students_ * (teachers_ + rows_));
  with_force_.resize(students_ * (students_ + 1) / 2);
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    const auto size = static_cast<double>(shells_.empty() ? process.size() : shells_[shell].size);
    wishart_.emplace_back(students_, size - static_cast<double>(teachers_ + rows_), shell,
                          shell_count_);
  }
}

Exchange& OverlapSpace::fields() {
  if (is_planar_) {
    find_planar_field();
  } else {
    for (std::size_t shell = 0; shell < shell_count_; ++shell) {
      for (std::size_t k = 0; k < students_; ++k) find_field(k, shell);
    }
  }
  if (labeller_ != nullptr) {
    labeller_->labels(*example_, exchange_.label);
  } else {
    process_.target().labels(*example_, exchange_.label);
  }
  if (!reads_more_) return exchange_;
  const Rule::Traits& traits = process_.traits();
  if (traits.variance || traits.reads_input_norm) find_input_norms();
  if (traits.reads_length) find_lengths(kStudents, exchange_.squared_length);
  if (traits.reads_overlap) find_overlap();
  return exchange_;
}

void OverlapSpace::find_planar_field() {
  const auto field = [](const Lanes* own, const Lanes* input, std::size_t i) {
    return Plane{get(own[0], i), get(own[1], i), get(input[0], i), get(input[1], i)}.fields();
  };
  Lanes& out = exchange_.field[0];
  if (shells_.empty()) {
    packs([&, own = entries_.data(), input = example_->along.data()](std::size_t i) {
      put(out, i, field(own, input, i));
    });
    return;
  }
  // A block of lanes at a time, in registers.
  for (std::size_t block = 0; block < lanes(); block += kPadding) {
    auto sums = zero_packs<kPadding / kPackSize>();
    for (std::size_t shell = 0; shell < shell_count_; ++shell) {
      const Lanes* const own = &entries_[shell * shell_entries_];
      const Lanes* const input = example_->shells[shell].along.data();
      for (std::size_t n = 0; n < sums.size(); ++n)
        sums[n] += field(own, input, block + n * kPackSize);
    }
    for (std::size_t n = 0; n < sums.size(); ++n) put(out, block + n * kPackSize, sums[n]);
  }
}

void OverlapSpace::find_field(std::size_t k, std::size_t shell) {
  const LanePart part = input_in(shell);
  const std::size_t row = row_of(kStudents, k);
  Lanes& field = exchange_.field[k];
  for (std::size_t block = 0; block < lanes(); block += kPadding) {
    std::array<Pack, kPadding / kPackSize> sums;
    for (std::size_t n = 0; n < sums.size(); ++n)
      sums[n] = shell > 0 ? get(field, block + n * kPackSize) : Pack(0.0);
    const auto add = [&](std::size_t from, std::size_t count) {
      const Lanes* const own = &entry(shell, row, from);
      const Lanes* const input = &part.along[from];
      for (std::size_t j = 0; j < count; ++j) {
        for (std::size_t n = 0; n < sums.size(); ++n) {
          const std::size_t i = block + n * kPackSize;
          sums[n] = fma(get(own[j], i), get(input[j], i), sums[n]);
        }
      }
    };
    add(0, teachers_);
    add(teachers_, row + 1);
    for (std::size_t n = 0; n < sums.size(); ++n) put(field, block + n * kPackSize, sums[n]);
  }
}

void OverlapSpace::find_input_norms() {
  const double inverse_size = 1 / static_cast<double>(process_.size());
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    const LanePart part = input_in(shell);
    const Pack weight(variance_of(shell) * inverse_size);
    Lanes& norm = exchange_.input_norm;
    packs([&](std::size_t i) {
      Pack sum = get(*part.rest, i);
      for (std::size_t j = part.along.size(); j-- > 0;)
        sum = fma(get(part.along[j], i), get(part.along[j], i), sum);
      put(norm, i, shell == 0 ? sum * weight : fma(sum, weight, get(norm, i)));
    });
  }
}

void OverlapSpace::find_lengths(VectorSet set, Lanes& out) {
  const std::size_t first = row_of(set, 0);
  for (std::size_t i = 0; i < lanes(); i += kPackSize) {
    Pack sum(0.0);
    const auto add = [&](const Lanes& entry) { sum = fma(get(entry, i), get(entry, i), sum); };
    for (std::size_t shell = 0; shell < shell_count_; ++shell) {
      for (std::size_t row = first; row < first + students_; ++row)
        std::ranges::for_each(std::span(&entry(shell, row, teachers_), row + 1), add);
      std::ranges::for_each(std::span(&entry(shell, first, 0), students_ * teachers_), add);
    }
    put(out, i, sum);
  }
}

void OverlapSpace::find_overlap() {
  const std::size_t row = row_of(kStudents, 0);
  exchange_.overlap = shells_.empty() ? entry(0, row, 0) : Lanes();
  for (std::size_t shell = 0; shell < shells_.size(); ++shell)
    add_products(exchange_.overlap, entry(shell, row, 0), teacher_parts[shell]);
}

template <class Other>
void OverlapSpace::multiply(std::size_t k, std::size_t count, bool has_spread, Lanes& out,
                            const Other& other) {
  const std::size_t row = row_of(kStudents, k);
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    Lanes& part = shells_.empty() ? out : sum_;
    const Lanes& own = entry(shell, row, 0);
    const Lanes& its = other(shell, 0);
    packs([&](std::size_t i) { put(part, i, get(own, i) * get(its, i)); });
    for (std::size_t j = 1; j < count; ++j)
      add_products(part, entry(shell, row, j), other(shell, j));
    if (shells_.empty()) return;
    const Pack weight(has_spread ? 1 / variance_of(shell) : 1);
    packs([&](std::size_t i) {
      put(out, i, fma(weight, get(part, i), shell > 0 ? get(out, i) : Pack(0.0)));
    });
  }
}

void OverlapSpace::squared_length(std::size_t k, Lanes& out) {
  if (is_planar_ && shells_.empty()) {
    packs([&, own = entries_.data()](std::size_t i) {
      put(out, i, Plane{get(own[0], i), get(own[1], i)}.squared_length());
    });
    return;
  }
  const std::size_t row = row_of(kStudents, k);
  multiply(k, width(row), true, out,
           [&](std::size_t shell, std::size_t j) -> const Lanes& { return entry(shell, row, j); });
}

void OverlapSpace::along_direction(std::size_t k, const Move& move, Lanes& out) {
  const Mixing& mixing = move.mixing;
  const bool mixes = mixing.factors != nullptr;
  double scale = move.scale * (mixes ? mixing(mixing.memories, mixing.memories + 1) : 1);
  if (with_input_.empty()) {
    const Lanes& force = exchange_.force[k];
    const Lanes& field = exchange_.field[k];
    packs([&](std::size_t i) { put(out, i, scale * get(force, i) * get(field, i)); });
  } else {
    scale *= collected_scale_;
    multiply(
        k, width(row_of(kStudents, k)), false, out,
        [&](std::size_t shell, std::size_t j) -> const Lanes& { return with_input(shell, k, j); });
    packs([&](std::size_t i) { put(out, i, scale * get(out, i)); });
  }
  for (std::size_t place = 0; mixes && place <= mixing.memories; ++place) {
    const double factor = mixing(mixing.memories, place);
    if (factor == 0) continue;
    const std::size_t row = row_of(move.set_at(place), k);
    multiply(k, width(row), true, length_, [&](std::size_t shell, std::size_t j) -> const Lanes& {
      return entry(shell, row, j);
    });
    scale_and_add_rows(lanes(), 1, {&out, 1}, factor, {&length_, 1});
  }
}

void OverlapSpace::scale(VectorSet set, std::size_t k, const Lanes& factor) {
  const std::size_t row = row_of(set, k);
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    // Each row has an entry in R and one in L.
    Lanes* const along = &entry(shell, row, 0);
    Lanes* const across = &entry(shell, row, teachers_);
    const auto by_factor = [&](Lanes& value, std::size_t i) {
      put(value, i, get(factor, i) * get(value, i));
    };
    packs([&](std::size_t i) {
      by_factor(*along, i);
      by_factor(*across, i);
    });
    for (std::size_t j = 1; j < teachers_; ++j)
      packs([&](std::size_t i) { by_factor(along[j], i); });
    for (std::size_t j = 1; j <= row; ++j) packs([&](std::size_t i) { by_factor(across[j], i); });
  }
}

void OverlapSpace::average(double share) {
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    for (std::size_t k = 0; k < students_; ++k) {
      const std::size_t own = row_of(kStudents, k);
      for_each_part(shell, row_of(kAverages, k), [&](std::span<Lanes> means, std::size_t first) {
        static constexpr Lanes kZeros;
        for (std::size_t j = first; Lanes & mean : means) {
          const Lanes& now = j < width(own) ? entry(shell, own, j) : kZeros;
          packs([&](std::size_t i) { put(mean, i, averaged(get(mean, i), share, get(now, i))); });
          ++j;
        }
      });
    }
  }
}

void OverlapSpace::move(const Move& move) {
  const Mixing& mixing = move.mixing;
  gain_count_ = 0;
  bool keeps_triangle = with_input_.empty();
  if (mixing.factors == nullptr) {
    gains_[gain_count_++] = {first_student_, move.gain * move.scale};
  } else {
    for (std::size_t row = 0; row <= mixing.memories; ++row) {
      if (const double gain = move.share(row, mixing.memories + 1); gain != 0)
        gains_[gain_count_++] = {row_of(move.set_at(row), 0), gain};
      for (std::size_t column = row + 1; column <= mixing.memories; ++column)
        keeps_triangle = keeps_triangle && mixing(row, column) == 0;
    }
  }
  if (!keeps_triangle) return move_widely(move);
  if (mixing.factors != nullptr || move.keeps != nullptr || move.shrinkage != 0) mix_in_place(move);
  if (is_planar_) return add_planar_input();
  for (std::size_t shell = 0; shell < shell_count_; ++shell) add_input(shell);
}

const Lanes* OverlapSpace::own_share(const Move& move, std::size_t place, std::size_t k) {
  const double mixed = move.mixing.factors != nullptr ? move.share(place, place) : 0;
  const bool is_student = place == move.mixing.memories;
  if (is_student && move.keeps != nullptr) {
    if (mixed == 0) return &move.keeps[k];
    packs([&](std::size_t i) { put(sum_, i, get(move.keeps[k], i) + mixed); });
    return &sum_;
  }
  const double share = mixed + (is_student ? 1 - move.shrinkage : 0);
  if (share == 1) return nullptr;
  packs([&](std::size_t i) { put(sum_, i, Pack(share)); });
  return &sum_;
}

// From the last set to the first, so that each still finds the old values of those before it.
[[gnu::flatten]] void OverlapSpace::mix_in_place(const Move& move) {
  for (std::size_t place = move.mixing.memories + 1; place-- > 0;) {
    const VectorSet set = move.set_at(place);
    for (std::size_t k = 0; k < students_; ++k) {
      if (const Lanes* own = own_share(move, place, k)) scale(set, k, *own);
    }
    for (std::size_t source = 0; source < place; ++source) {
      const Pack share(move.share(place, source));
      if (move.mixing(place, source) == 0) continue;
      for (std::size_t shell = 0; shell < shell_count_; ++shell) {
        for (std::size_t k = 0; k < students_; ++k) {
          for_each_part(shell, row_of(source, k), [&](std::span<Lanes> terms, std::size_t first) {
            Lanes* sum = &entry(shell, row_of(set, k), first);
            for (const Lanes& term : terms) {
              packs([&, &own = *sum++](std::size_t i) {
                put(own, i, fma(share, get(term, i), get(own, i)));
              });
            }
          });
        }
      }
    }
  }
}

void OverlapSpace::add_planar_input() {
  const Lanes* const force = exchange_.force.data();
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    const LanePart part = input_in(shell);
    const Lanes* const input = part.along.data();
    const Lanes* const rest = part.rest;
    Lanes* const own = &entries_[shell * shell_entries_];
    const double scale = gains_[0].factor * variance_of(shell);
    packs([=](std::size_t i) {
      Plane plane{get(own[0], i), get(own[1], i), get(input[0], i), get(input[1], i),
                  get(*rest, i)};
      plane.add(get(*force, i) * scale);
      put(own[0], i, plane.r);
      put(own[1], i, plane.p);
    });
  }
}

[[gnu::flatten]] void OverlapSpace::add_input(std::size_t shell) {
  const LanePart input = input_in(shell);
  Lanes* const triangle = &entry(shell, 0, teachers_);
  const auto across = [=](std::size_t row, std::size_t j) -> Lanes& {
    return triangle[row_start(row) + j];
  };
  // The roots bound the speed, and this one is only squared again. Students on their own take it,
  // so as to have the bits of FewFields.
  const bool omits_root = rows_ > students_;
  gather(input.along.subspan(teachers_), *input.rest, across, omits_root);
  for (const auto& [first, factor] : std::span(gains_).first(gain_count_)) {
    const double gain = factor * variance_of(shell);
    for (std::size_t k = 0; k < students_; ++k) {
      const Lanes& force = exchange_.force[k];
      Lanes* const along = &entry(shell, first + k, 0);
      packs([&, &gathered = across(first + k, 0), &field = input.along[0]](std::size_t i) {
        const Pack own = gain * get(force, i);
        put(sum_, i, own);
        put(*along, i, fma(own, get(field, i), get(*along, i)));
        put(gathered, i, fma(own, get(length_, i), get(gathered, i)));
      });
      for (std::size_t m = 1; m < teachers_; ++m) add_products(along[m], sum_, input.along[m]);
    }
  }
  clear_band(1, across, omits_root ? input.rest : nullptr);
}

void OverlapSpace::check_lengths() {
  find_lengths(kStudents, length_);
  const Pack least(process_.lifts_vanishing_weights() ? kVanishingLength : 0);
  bool is_extreme = false;
  for (std::size_t i = 0; i < lanes(); i += kPackSize) {
    const Pack length = get(length_, i);
    const auto diverged = length > Pack(kDivergenceThreshold);
    const auto vanishing = length > Pack(0.0) && length < least;
    put(length_, i, Pack(1.0));
    if (!xsimd::any(diverged || vanishing)) continue;
    is_extreme = true;
    // NaN stays, so a length that has passed the threshold cannot come back unseen.
    put(length_, i,
        select(diverged, Pack(std::numeric_limits<double>::quiet_NaN()),
               select(vanishing, sqrt(kLiftedLength / length), Pack(1.0))));
  }
  if (!is_extreme) return;
  for (std::size_t k = 0; k < students_; ++k) scale(kStudents, k, length_);
  lift_others(length_);
}

void OverlapSpace::lift_others(const Lanes& factor) {
  const auto by_factor = [&](Lanes& sum) {
    packs([&](std::size_t i) { put(sum, i, get(sum, i) * get(factor, i)); });
  };
  std::ranges::for_each(with_input_, by_factor);
  for (int power = 0; power < 2; ++power) std::ranges::for_each(with_force_, by_factor);
  for (std::size_t row = 0; row < first_student_; ++row)
    scale(row / students_, row % students_, factor);
  if (!process_.averages()) return;
  find_lengths(kAverages, sum_);
  packs([&](std::size_t i) {
    const auto follows = get(sum_, i) < Pack(kVanishingAverage) || xsimd::isnan(get(factor, i));
    put(sum_, i, select(follows, get(factor, i), Pack(1.0)));
  });
  for (std::size_t k = 0; k < students_; ++k) scale(kAverages, k, sum_);
}

void OverlapSpace::archive_students(std::size_t lane, Archive& archive) {
  for (std::size_t shell = 0; shell < shell_count_; ++shell) {
    for (Lanes& along : std::span(&entry(shell, 0, 0), rows_ * teachers_)) archive(along[lane]);
    for_each_pair(rows_, [&](auto k, auto j) { archive(entry(shell, k, teachers_ + j)[lane]); });
  }
}

}  // namespace learnsweep
