#pragma once

#include <string_view>

namespace learnsweep {

/// What identifies this build, for `--version` and the log in a results file.
struct BuildInfo {
  std::string_view version;   ///< "0.2.0"
  std::string_view commit;    ///< ends in "-dirty" after edits; "unknown" without git
  std::string_view compiler;  ///< "GNU 12.2.0"
};

const BuildInfo& build_info();

/// The level of instructions in use, as LEARNSWEEP_ISA spells it: "x86-64-v3", "aarch64", …
std::string_view instruction_level();

}  // namespace learnsweep
