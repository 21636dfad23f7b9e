#pragma once

namespace learnsweep {

/// Raise this with any change that alters a trajectory's bits. A run that resumes a file of
/// another revision then warns that old and new numbers are mixed.
inline constexpr int kAlgorithmRevision = 1;

}  // namespace learnsweep
