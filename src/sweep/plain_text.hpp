#pragma once

#include <string>
#include <string_view>

#include "sweep/faults.hpp"

namespace learnsweep::sweep_file {

/// Valid UTF-8 with Unix line ends, from what editors save: UTF-8, UTF-16 or Latin-1. The quotes,
/// minus signs and spaces of word processors become their plain forms.
std::string plain_text(std::string_view bytes);

/// Replaces tabs at the start of lines, and reports those that YAML forbids.
std::string without_tab_indentation(std::string_view text, Faults& faults);

}  // namespace learnsweep::sweep_file
