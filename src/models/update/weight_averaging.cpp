#include "models/update/weight_averaging.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/catalog/formulas.hpp"
#include "models/update/links.hpp"

namespace learnsweep {
namespace {

bool is_share(double share) {
  return share >= 0 && share <= 1;
}

std::string wrong_share(double share, UpdateTimes times, std::int64_t number) {
  return fmt::format("is {:.6g} at alpha = {:.6g} and t = {}, but must be from 0 to 1", share,
                     times.alpha(number), number);
}

class AveragingLink final : public Link {
 public:
  AveragingLink(const WeightAveraging& averaging, UpdateTimes times, const LinkPlace& place)
      : times_(times), share_(averaging.timing(), times), scalars_(place.scalars) {
    remembered = place.blank_scalars();  // their averages
  }

  void start(Space& space, std::size_t lane) override {
    space.average(1);
    for (std::size_t n = 0; n < remembered.size(); ++n) {
      for (std::size_t k = 0; k < remembered[n].size(); ++k)
        remembered[n](k, lane) = (*scalars_[n].values)(k, lane);
    }
  }

  void finish(Space& space, const Move& move) override {
    const std::int64_t number = times_.number(move.step);
    if (share_.turn_to(number) && !is_share(share_.values[0]))
      throw Breakdown("averaging " + wrong_share(share_.values[0], times_, number));
    const double share = share_.values[0];
    space.average(share);
    for (std::size_t n = 0; n < remembered.size(); ++n) {
      double* const mean = remembered[n].at();
      const double* const now = scalars_[n].values->at();
      remembered[n].packs(space.lanes(), [=](std::size_t i, std::size_t /*lane*/) {
        store(mean + i, averaged(load(mean + i), share, load(now + i)));
      });
    }
  }

  [[nodiscard]] std::span<const LaneTable> shown_scalars() const override { return remembered; }

 private:
  UpdateTimes times_;
  TimeFormulas::Cursor share_;
  std::span<const ScalarMove> scalars_;
};

}  // namespace

std::shared_ptr<const WeightAveraging> WeightAveraging::read(Keys& keys) {
  if (keys.choice("averaging") == "none") return nullptr;
  Expression share = read_formula(keys, "averaging", std::array<std::string_view, 2>{"t", "alpha"});
  return std::make_shared<WeightAveraging>(TimeFormulas(std::move(share.graph), {share.root}));
}

// The updates that it looks at thin out, and a run checks all the others.
void WeightAveraging::check(UpdateTimes times, std::int64_t updates) const {
  TimeFormulas::Cursor share(share_, times);
  for (std::int64_t number = 1; share.turn_to(number);) {
    if (!is_share(share.values[0])) {
      throw Refusal("averaging", "it " + wrong_share(share.values[0], times, number),
                    "Use 1/t for the mean of all weights so far, or a small constant for that of "
                    "the recent ones.");
    }
    if (number >= updates) break;
    number = std::min(updates, number + 1 + (number < 32 ? 0 : number / 4));
  }
}

LinkKind averaging_link(const Stepping& stepping, double size) {
  return {[=](const LinkPlace& place) {
    return std::make_unique<AveragingLink>(*stepping.averaging, UpdateTimes{size, stepping.batch},
                                           place);
  }};
}

}  // namespace learnsweep
