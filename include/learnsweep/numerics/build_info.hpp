#pragma once

#include <string_view>

namespace learnsweep {

/// What identifies this build, for `--version` and the log in a results file.
struct BuildInfo {
  std::string_view version;          ///< "0.1.0"
  std::string_view commit;           ///< ends in "-dirty" after edits; "unknown" without git
  std::string_view compiler;         ///< "GNU 12.2.0"
  std::string_view architecture;     ///< the value of -march, or "default"
  std::string_view instruction_set;  ///< the widest vectors in use: "AVX2+FMA"
};

const BuildInfo& build_info();

}  // namespace learnsweep
