#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "learnsweep/models/point.hpp"

// Text for people and spreadsheets. None of it depends on the locale.

namespace learnsweep {

/// A CSV field that stays text: quoted where needed, and behind an apostrophe if a spreadsheet
/// would take it for a formula.
std::string csv_text(std::string_view text);
/// The shortest form that reads back to the same number. NaN is an empty field.
std::string csv_number(double number);
std::string csv_value(const Value& value);

/// "512 B", "1.50 GiB"
std::string format_bytes(double bytes);
/// "12 ms", "4.2 s", "3 min 05 s", "2 h 10 min", "3 d 4 h"
std::string format_duration(double seconds);
/// "1 point", "2 points". `plural` is needed only where an "s" will not do.
std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural = "");
/// "a, b or c"
std::string listed(std::span<const std::string> items, std::string_view conjunction = "or");
/// Users' text for a message: in quotes, shortened, and with control characters spelt out.
std::string in_quotes(std::string_view text);

/// The name that `typed` is most likely a slip for; empty if none is close.
std::string nearest_name(std::string_view typed, std::span<const std::string> names);
/// Lower case, with "_" for "-": names that fold alike are the same name.
std::string folded(std::string_view name);

}  // namespace learnsweep
