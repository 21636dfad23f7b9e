#pragma once

#include <string_view>

namespace learnsweep::cli {

/// Writes to standard output, and throws as soon as that fails.
void print_result(std::string_view text);
/// Throws if anything written to standard output, by whatever means, did not get there.
void flush_results();

/// These write a line to standard error. A failure there is no reason to stop.
void print_warning(std::string_view text);
void print_error(std::string_view text);

}  // namespace learnsweep::cli
