#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// What a results file holds, and at which bytes. It is all that a rank needs to compute a point
/// and to write it. Throughout the store, a point's number is its index in `requests`.
struct Layout {
  /// Where each point's part of a dataset lies among the elements that are stored for it.
  struct Packing {
    /// Neighbouring points of one shape, stored one after another. It ends where the next begins.
    struct Run {
      std::uint64_t first_point = 0;
      std::uint64_t shape = 0;  ///< an index into `shapes`
      std::uint64_t start = 0;  ///< in elements
    };

    std::vector<Run> runs;
    /// Along the axes after `point`. All zeros if a point has no room.
    std::vector<std::vector<std::size_t>> shapes;
    double elements = 0;      ///< in a type that no sweep overflows
    bool is_virtual = false;  ///< if not, the dataset itself is stored, with its padding
  };
  /// The dataset of one quantity, whose doubles are stored from `offset` on.
  struct Array {
    std::string name;
    QuantitySpec::Scope scope = QuantitySpec::Scope::history;
    std::vector<std::size_t> extents;  ///< the largest over all points; smaller ones are padded
    std::uint64_t offset = 0;
    Packing packing;
  };
  /// The room for a point's final states, one slot for each replica.
  struct StateSlots {
    std::uint64_t offset = 0;
    std::uint64_t capacity = 0;  ///< doubles in a state; 0 if the point keeps none
  };
  /// Where the datasets that accompany the values begin. All are 0 in a file of format version 1.
  struct Annotations {
    std::uint64_t checksum = 0;
    std::uint64_t theory_checksum = 0;
    std::uint64_t theory_note = 0;

    [[nodiscard]] bool exist() const { return checksum != 0; }
  };
  /// Bytes that the present run wrote, and that no other file has. Empty before the run begins.
  struct Proof {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  std::filesystem::path path;  ///< absolute
  std::uint64_t file_size = 0;
  Protocol protocol;
  std::vector<Request> requests;
  std::uint64_t replicas = 0;  ///< the length of that dimension
  std::vector<Array> arrays;
  std::vector<StateSlots> states;  ///< by point
  Annotations annotations;
  Packing checksums;
  Proof proof;

  /// If so, simulate the point with `keep_full_state`.
  [[nodiscard]] bool keeps_state(std::size_t point) const { return states[point].capacity > 0; }

  /// Bytes to broadcast to the other ranks.
  [[nodiscard]] std::string serialise() const;
  static Layout deserialise(std::string_view bytes);
};

}  // namespace learnsweep
