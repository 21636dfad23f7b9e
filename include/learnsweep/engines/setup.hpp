#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

class Condition;
class Measures;

/// What all points of a sweep share.
struct Protocol {
  std::uint64_t seed = 1;
  std::vector<double> alpha;                   ///< recording times, ascending
  std::vector<std::string> record;             ///< extra observables, sorted
  std::vector<std::string> omit;               ///< matrices that are not stored, sorted
  std::map<std::string, std::string> measure;  ///< formulas for further observables, by name
  std::vector<std::string> own_keys;           ///< numeric keys that only formulas know, sorted
  std::vector<std::string> derived_keys;       ///< keys that formulas make from others, sorted
  std::string data_folder;  ///< the sweep file's own, if a point names a data file
};

/// The catalogue's keys and quantities, followed by those that a sweep has made up.
std::vector<KeySpec> all_keys(const Catalog& catalog, const Protocol& protocol);
std::vector<QuantitySpec> all_quantities(const Catalog& catalog, const Protocol& protocol);

/// A resolved point, and how much of it is wanted.
struct Request {
  Point point;
  std::uint64_t replicas = 1;
  double alpha_max = std::numeric_limits<double>::infinity();
  /// If positive, `replicas` doubles until the point's relative standard error is at most this, or
  /// until `max_replicas`.
  double precision = 0;
  std::uint64_t max_replicas = 0;
};

/// round(alpha·N): the examples seen by a recording time.
std::int64_t step_at(double alpha, std::uint64_t size);

/// A point made ready to compute.
struct Setup {
  /// Throws a Refusal if the catalogue cannot build the point.
  Setup(const Catalog& catalog, const Protocol& protocol, const Request& request);

  Model model;
  std::uint64_t seed;
  /// The step of each recording time up to `alpha_max`. Neighbours may be equal.
  std::vector<std::int64_t> steps;
  std::vector<Quantity> observables;         ///< of `history` and `trajectory` scope
  std::vector<Quantity> predictions;         ///< of `theory` scope
  std::shared_ptr<const Measures> measures;  ///< null without `measure`
  std::shared_ptr<const Condition> until;    ///< null without that key

  /// Fills a recorder at a time: `observe` sets what the model knows, and the measures follow.
  void record(const Recorder& recorder, double alpha,
              const std::function<void(const Recorder&)>& observe) const;

  [[nodiscard]] const Process& process() const { return *model.process; }
  [[nodiscard]] std::int64_t last_step() const { return steps.empty() ? 0 : steps.back(); }

  /// Points with equal keys see the same random numbers, so a block draws them once for all.
  [[nodiscard]] std::string sharing_key() const;
  /// A block is fastest if its number of replicas is a multiple of this.
  [[nodiscard]] std::size_t replica_granule() const;
};

/// What one whole trajectory of a point costs. Times are for the machine at hand.
struct Estimate {
  double input_seconds = 0;    ///< paid once by all points of a block that share a replica
  double own_seconds = 0;      ///< learning and measuring
  double input_bytes = 0;      ///< teachers and buffers, also shared; one replica is live at a time
  double working_bytes = 0;    ///< the live state, and room to measure or save it
  double history_bytes = 0;    ///< the recorded values
  std::size_t state_size = 0;  ///< doubles in a saved state, at most
  double pool_bytes = 0;       ///< shared like the inputs, and used only as far as there is room
  double data_bytes = 0;       ///< a data set, which a rank holds once for all its threads
};

Estimate estimate(const Setup& setup);

}  // namespace learnsweep
