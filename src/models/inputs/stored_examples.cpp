#include "models/inputs/stored_examples.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/data/data_set.hpp"

namespace learnsweep {
namespace {

/// The finaliser of Steele, Lea and Flood's SplitMix.
std::uint64_t scrambled(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

}  // namespace

// Halves of under three bits would favour some permutations.
Shuffle::Shuffle(std::uint64_t size, const StreamKey& key, Purpose purpose, std::uint64_t index)
    : size_(size),
      half_bits_(std::max(3U, static_cast<unsigned>(std::bit_width(size - 1) + 1) / 2)) {
  ScalarStream stream(key, purpose, index);
  for (std::uint64_t& round_key : keys_) round_key = stream.bits();
}

std::uint64_t Shuffle::operator()(std::uint64_t place) const {
  const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
  do {
    std::uint64_t left = place >> half_bits_;
    std::uint64_t right = place & mask;
    for (const std::uint64_t round_key : keys_)
      left = std::exchange(right, (left + scrambled(right ^ round_key)) & mask);
    place = left << half_bits_ | right;
  } while (place >= size_);
  return place;
}

StoredExamples::StoredExamples(const World& world, const InputLaw& law, NoiseNeeds needs)
    : world_(world),
      law_(law),
      reuse_(*law.reuse()),
      needs_(needs),
      data_(law.data()),
      split_(data_ ? data_->facts().examples : 1, world.key, Purpose::split, 0),
      order_(split_),
      x_(padded(world.size())),
      teacher_fields_(world.teachers.size()),
      example_{.x = x_, .teacher_fields = teacher_fields_} {}

const Example& StoredExamples::presented(std::int64_t step) {
  const auto count = static_cast<std::uint64_t>(step);
  const std::uint64_t pass = count / reuse_.training;
  if (pass == 0) return training(count, step);
  if (reuse_.with_replacement) {
    training(random_block(world_.key, Purpose::order, count, 0)[0] % reuse_.training, step);
  } else {
    if (std::exchange(pass_, pass) != pass)
      order_ = Shuffle(reuse_.training, world_.key, Purpose::order, pass);
    training(order_(count % reuse_.training), step);
  }
  example_.is_repeat = true;
  return example_;
}

const Example& StoredExamples::training(std::uint64_t number, std::int64_t step) {
  if (data_) {
    const std::uint64_t row = split_(number);
    data_->copy_features(row, x_);
    example_.label = data_->label(row);
    example_.squared_length = dot(x_, x_);
  } else {
    draw(number);
  }
  example_.step = step;
  example_.number = number;
  example_.is_repeat = false;
  return example_;
}

const Example& StoredExamples::test(std::uint64_t number, std::int64_t step) {
  return training(data_->facts().examples - 1 - number, step);
}

void StoredExamples::draw(std::uint64_t number) {
  VectorStream stream(world_.key, Purpose::pooled_inputs, number);
  ScalarStream shape(world_.key, Purpose::pooled_shape, number);
  law_.draw(world_, stream, shape, x_);
  example_.squared_length = project_with_length(world_.teachers, x_, teacher_fields_.data());
  if (!needs_.normal && !needs_.uniform && !needs_.flip) return;
  ScalarStream noise(world_.key, Purpose::pooled_noise, number);
  example_.noise.uniform = noise.uniform();
  example_.noise.flip = noise.uniform();
  if (needs_.normal) example_.noise.normal = noise.normal();
}

}  // namespace learnsweep
