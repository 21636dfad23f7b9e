#include "models/inputs/stored_examples.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/data/data_set.hpp"

namespace learnsweep {
namespace {

constexpr std::uint64_t kRowsInWord = 64;

/// The finaliser of Steele, Lea and Flood's SplitMix.
std::uint64_t scrambled(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// The processor cannot guess which example comes next, but finds the rest of a long one.
void prefetch(std::span<const std::byte> bytes) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kMost = 8192;
  for (std::size_t i = 0; i < std::min(bytes.size(), kMost); i += kLine)
    __builtin_prefetch(&bytes[i], 0, 2);
}

}  // namespace

// Halves of under three bits would favour some permutations.
Shuffle::Shuffle(std::uint64_t size, const StreamKey& key, Purpose purpose, std::uint64_t index)
    : size_(size),
      half_bits_(std::max(3U, static_cast<unsigned>(std::bit_width(size - 1) + 1) / 2)) {
  ScalarStream stream(key, purpose, index);
  for (std::uint64_t& round_key : keys_) round_key = stream.bits();
}

[[gnu::always_inline]] inline void Shuffle::encrypt(std::span<std::uint64_t> places) const {
  const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
  for (const std::uint64_t round_key : keys_) {
    for (std::uint64_t& place : places) {
      const std::uint64_t right = place & mask;
      place = right << half_bits_ | (((place >> half_bits_) + scrambled(right ^ round_key)) & mask);
    }
  }
}

std::uint64_t Shuffle::operator()(std::uint64_t place) const {
  do {
    encrypt({&place, 1});
  } while (place >= size_);
  return place;
}

void Shuffle::apply(std::span<std::uint64_t> places) const {
  std::array<std::uint64_t, kAtOnce> outside{};
  std::array<std::size_t, kAtOnce> owners{};
  std::ranges::copy(places, outside.begin());
  std::iota(owners.begin(), owners.end(), 0);
  for (std::size_t count = places.size(); count > 0;) {
    encrypt(std::span(outside).first(count));
    for (std::size_t n = 0, before = std::exchange(count, 0); n < before; ++n) {
      outside[count] = places[owners[n]] = outside[n];
      owners[count] = owners[n];
      count += outside[n] >= size_ ? 1 : 0;
    }
  }
}

Split::Split(const DataSet& data, const Reuse& wanted, const StreamKey& key)
    : rows_(data.facts().examples), sizes_(wanted), shuffle_(rows_, key, Purpose::split, 0) {
  if (!data.facts().has_equal_rows || wanted.test == 0) return;
  hold_out_groups(data);
  const std::uint64_t rest = rows_ - sizes_.test;
  const bool has_pool = wanted.training + wanted.test < rows_;
  if (rest == 0 || (has_pool && rest < wanted.training)) {
    throw InputError(fmt::format(
        "{} equal rows of the data file must be tested together, which leaves only {} to learn "
        "from. {}",
        sizes_.test, rest, rest == 0 ? "Set test_share to 0" : "Lower pool"));
  }
  sizes_.training = std::min(wanted.training, rest);
  shuffle_ = Shuffle(rest, key, Purpose::split, 1);
}

/// Takes groups of equal rows in a random order, as far as they fit. If none does, it takes one.
void Split::hold_out_groups(const DataSet& data) {
  held_.resize(rows_ / kRowsInWord + 1);
  const std::uint64_t room = std::exchange(sizes_.test, 0);
  const auto hold = [&](std::uint64_t last) {
    std::uint64_t row = last;
    do {
      held_[row / kRowsInWord] |= std::uint64_t{1} << row % kRowsInWord;
      ++sizes_.test;
      row = data.next_equal(row);
    } while (row != last);
  };
  std::optional<std::uint64_t> too_large;
  for (std::uint64_t place = 0; place < rows_ && sizes_.test < room; ++place) {
    // Only its last row stands for a group, so that large groups come no sooner than small ones.
    const std::uint64_t last = shuffle_(place);
    if (data.next_equal(last) > last) continue;
    std::uint64_t size = 1;
    for (std::uint64_t row = data.next_equal(last); row != last && sizes_.test + size <= room;
         row = data.next_equal(row))
      ++size;
    if (sizes_.test + size <= room) {
      hold(last);
    } else {
      too_large = last;
    }
  }
  if (sizes_.test == 0 && too_large) hold(*too_large);
  held_before_.reserve(held_.size());
  std::uint64_t count = 0;
  for (const std::uint64_t word : held_) {
    held_before_.push_back(count);
    count += static_cast<std::uint64_t>(std::popcount(word));
  }
}

std::uint64_t Split::nth_row(std::uint64_t number, bool held) const {
  const auto before = [&](std::size_t word) {
    return held ? held_before_[word] : word * kRowsInWord - held_before_[word];
  };
  std::size_t word = 0;
  for (std::size_t stride = std::bit_floor(held_.size()); stride > 0; stride /= 2) {
    if (word + stride < held_.size() && before(word + stride) <= number) word += stride;
  }
  std::uint64_t bits = held ? held_[word] : ~held_[word];
  for (std::uint64_t skipped = before(word); skipped < number; ++skipped) bits &= bits - 1;
  return word * kRowsInWord + static_cast<std::uint64_t>(std::countr_zero(bits));
}

std::uint64_t Split::training_row(std::uint64_t number) const {
  return held_.empty() ? shuffle_(number) : nth_row(shuffle_(number), false);
}

void Split::find_training_rows(std::span<std::uint64_t> numbers) const {
  shuffle_.apply(numbers);
  if (held_.empty()) return;
  for (std::uint64_t& number : numbers) number = nth_row(number, false);
}

std::uint64_t Split::test_row(std::uint64_t number) const {
  return held_.empty() ? shuffle_(rows_ - 1 - number) : nth_row(number, true);
}

StoredExamples::StoredExamples(const World& world, const InputLaw& law, NoiseNeeds needs)
    : world_(world),
      law_(law),
      needs_(needs),
      data_(law.data()),
      split_(data_ ? std::optional(Split(*data_, *law.reuse(), world.key)) : std::nullopt),
      reuse_(split_ ? split_->sizes() : *law.reuse()),
      order_(1, world.key, Purpose::order, 0),
      x_(padded(world.size())),
      teacher_fields_(world.teachers.size()),
      example_{.x = x_, .teacher_fields = teacher_fields_} {}

void StoredExamples::plan(std::uint64_t step) {
  const std::uint64_t pass = step / reuse_.training;
  const std::uint64_t first = step % reuse_.training;
  const std::span numbers =
      std::span(numbers_).first(std::min<std::uint64_t>(numbers_.size(), reuse_.training - first));
  std::iota(numbers.begin(), numbers.end(), first);
  if (pass > 0 && reuse_.with_replacement) {
    for (std::uint64_t count = step; std::uint64_t & number : numbers)
      number = random_block(world_.key, Purpose::order, count++, 0)[0] % reuse_.training;
  } else if (pass > 0) {
    if (std::exchange(pass_, pass) != pass)
      order_ = Shuffle(reuse_.training, world_.key, Purpose::order, pass);
    order_.apply(numbers);
  }
  rows_ = numbers_;
  if (split_) split_->find_training_rows(std::span(rows_).first(numbers.size()));
  planned_from_ = step;
  planned_to_ = step + numbers.size();
}

const Example& StoredExamples::presented(std::int64_t step) {
  const auto count = static_cast<std::uint64_t>(step);
  if (count < planned_from_ || count >= planned_to_) plan(count);
  const std::size_t place = count - planned_from_;
  split_ ? fetch(rows_[place]) : draw(numbers_[place]);
  const bool knows_next = count + 1 < planned_to_;
  if (knows_next && split_) prefetch(data_->row_bytes(rows_[place + 1]));
  example_.upcoming =
      knows_next && world_.pool ? world_.pool->expect(numbers_[place + 1]) : nullptr;
  numbered(numbers_[place], step);
  example_.is_repeat = count >= reuse_.training;
  return example_;
}

const Example& StoredExamples::training(std::uint64_t number, std::int64_t step) {
  if (split_) {
    fetch(split_->training_row(number));
  } else {
    draw(number);
  }
  return numbered(number, step);
}

const Example& StoredExamples::test(std::uint64_t number, std::int64_t step) {
  if (split_) fetch(split_->test_row(number));
  return numbered(number, step);
}

const Example& StoredExamples::numbered(std::uint64_t number, std::int64_t step) {
  example_.step = step;
  example_.number = number;
  example_.is_repeat = false;
  return example_;
}

void StoredExamples::fetch(std::uint64_t row) {
  example_.x = data_->padded_features(row, x_);
  example_.label = data_->label(row);
  example_.squared_length = dot(example_.x, example_.x);
}

void StoredExamples::draw(std::uint64_t number) {
  KeptPool* const pool = world_.pool.get();
  if (pool == nullptr || !pool->has_room_for(number))
    return draw_into(number, x_, teacher_fields_, false);
  if (pool->recall(number, example_)) return;
  // Other readers of the pool may need other noise.
  draw_into(number, pool->input(number), pool->fields(number), true);
  pool->keep(number, example_);
}

void StoredExamples::draw_into(std::uint64_t number, std::span<double> x, std::span<double> fields,
                               bool all_noise) {
  VectorStream stream(world_.key, Purpose::pooled_inputs, number);
  ScalarStream shape(world_.key, Purpose::pooled_shape, number);
  example_.x = x;
  example_.teacher_fields = fields;
  if (world_.features) {
    example_.squared_length =
        law_.fresh().draw_projected(world_, stream, x, fields.data()).value_or(0);
  } else {
    law_.draw(world_, stream, shape, x);
    example_.squared_length = project_with_length(world_.teachers, x, fields.data());
  }
  if (!all_noise && !needs_.normal && !needs_.uniform && !needs_.flip) return;
  ScalarStream noise(world_.key, Purpose::pooled_noise, number);
  example_.noise.uniform = noise.uniform();
  example_.noise.flip = noise.uniform();
  if (all_noise || needs_.normal) example_.noise.normal = noise.normal();
}

}  // namespace learnsweep
