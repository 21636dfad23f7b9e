#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// The default x86-64 build is two programs side by side. Users start the front one, for x86-64-v3,
// and it hands over to the wide one, for x86-64-v4, on a processor that can run that.

namespace learnsweep::cli {

/// The same in both programs of a build, and in no other. Only `main` is linked with it.
extern const std::string_view kBuildStamp;

/// Becomes the wide program, if the processor and LEARNSWEEP_ISA allow it and that file bears
/// `stamp`. Call it before anything that an exec would lose or repeat.
void enter_widest_level(char** argv, std::string_view stamp);

/// What is wrong if LEARNSWEEP_ISA names another level than the one in use.
std::optional<std::string> unmet_level();

/// The program to start on another node, whose processor may differ from this one.
std::filesystem::path front_program();

}  // namespace learnsweep::cli
