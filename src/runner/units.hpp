#pragma once

#include <optional>
#include <string_view>

namespace learnsweep::runner {

/// Seconds, from SLURM's spellings (M, M:S, H:M:S, D-H, D-H:M, D-H:M:S, UNLIMITED) or from numbers
/// with units, as in 90s, 1.5h and 1h30m. Nothing if the text is neither.
std::optional<double> parse_duration(std::string_view text);

/// Bytes, from 512M, 4G, 1.5GiB or 2gb: all powers of 1024. A bare number is in MiB, as for SLURM.
std::optional<double> parse_size(std::string_view text);

}  // namespace learnsweep::runner
