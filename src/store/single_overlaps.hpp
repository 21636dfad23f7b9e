#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "learnsweep/engines/setup.hpp"

// A point with one field records only q and r. Where other points have brought Q and R into its
// file, it has those numbers there too. No state or checkpoint holds the copies.

namespace learnsweep {

class PosixFile;
struct Header;

/// Which of a point's columns holds the values of a dataset.
struct ColumnSource {
  std::size_t column;
  bool is_copy;
};
/// `recorded` are the point's observables or its predictions. Empty if none of them does.
std::optional<ColumnSource> source_of(std::string_view dataset, const Setup& setup,
                                      std::span<const Quantity> recorded);

/// The matrices that a point has only as copies.
std::vector<std::string> copied_matrices(const Setup& setup);

/// What such a copy holds. Only q shows a divergence as infinite.
std::vector<double> as_copied(std::span<const double> values);

/// Gives the old points of a rebuilt file the copies that they lack, and their checksums the terms.
void add_missing_copies(const PosixFile& file, const Header& plan, std::size_t old_points);

}  // namespace learnsweep
