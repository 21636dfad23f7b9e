#include "models/update/links.hpp"

namespace learnsweep {
namespace {

class TangentLink final : public Link {
 public:
  explicit TangentLink(std::size_t students) : keeps_(students) {}

  // The weight decay is along the student too, and so has no effect.
  bool prepare(Space& space, Move& move) override {
    const Pack gain(move.gain);
    for (std::size_t k = 0; k < keeps_.size(); ++k) {
      Lanes& kept = keeps_[k];
      space.along_direction(k, move, kept);
      space.squared_length(k, length_);
      space.packs(
          [&](std::size_t i) { put(kept, i, 1.0 - gain * get(kept, i) / get(length_, i)); });
    }
    move.keeps = keeps_.data();
    return true;
  }

 private:
  Lanes length_;
  std::vector<Lanes> keeps_;
};

/// Scales a student to the squared length `wanted(i)`, unless it has none.
template <class Wanted>
void rescale(Space& space, std::size_t k, Lanes& scratch, const Wanted& wanted) {
  space.squared_length(k, scratch);
  space.packs([&](std::size_t i) {
    const Pack length = get(scratch, i);
    // The second term turns an overflow into NaN, which would otherwise leave a student of length
    // 0.
    put(scratch, i, select(length > Pack(0.0), sqrt(wanted(i) / length) + 0.0 * length, Pack(1.0)));
  });
  space.scale(kStudents, k, scratch);
}

class HoldLengthLink final : public Link {
 public:
  explicit HoldLengthLink(std::size_t students) : held_(students) {}

  void start(Space& space, std::size_t lane) override {
    for (std::size_t k = 0; k < held_.size(); ++k) {
      space.squared_length(k, scratch_);
      held_[k][lane] = scratch_[lane];
    }
  }

  void finish(Space& space, const Move& /*move*/) override {
    for (std::size_t k = 0; k < held_.size(); ++k)
      rescale(space, k, scratch_, [&](std::size_t i) { return get(held_[k], i); });
  }

 private:
  Lanes scratch_;
  std::vector<Lanes> held_;  ///< a restored trajectory finds them again at its start
};

class NormaliseLink final : public Link {
 public:
  void finish(Space& space, const Move& move) override {
    rescale(space, 0, scratch_, [&](std::size_t i) { return 1.0 - get(*move.variance, i); });
  }

 private:
  Lanes scratch_;
};

}  // namespace

LinkKind tangent_link(std::size_t students) {
  return {[=](const LinkPlace& /*place*/) { return std::make_unique<TangentLink>(students); }};
}

LinkKind hold_length_link(std::size_t students) {
  return {[=](const LinkPlace& /*place*/) { return std::make_unique<HoldLengthLink>(students); }};
}

LinkKind normalise_link() {
  return {[](const LinkPlace& /*place*/) { return std::make_unique<NormaliseLink>(); }};
}

}  // namespace learnsweep
