#include "store/text_records.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include <fmt/format.h>

#include "store/header.hpp"
#include "text/number_text.hpp"

namespace learnsweep {
namespace {

/// The bytes of the UTF-8 character that begins `text`; 0 if it is not valid.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || length > text.size()) return 0;
  const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
  }
  return length;
}

/// One line of valid UTF-8, of at most `bytes`. One stray byte would stop xarray reading the file.
std::string clean_line(std::string_view text, std::size_t bytes) {
  std::string line;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const bool control = static_cast<unsigned char>(text[0]) < 0x20 || text[0] == '\x7F';
    const std::string_view shown = length == 0 ? "?" : control ? " " : text.substr(0, length);
    if (line.size() + shown.size() > bytes) break;
    line += shown;
    text.remove_prefix(shown.size());
  }
  return line;
}

constexpr std::array<std::pair<std::optional<Reasons::Reason> Reasons::*, std::string_view>, 3>
    kReasonVerbs{{{&Reasons::failure, "failed"},
                  {&Reasons::divergence, "diverged"},
                  {&Reasons::gap, "done"}}};

std::string_view up_to_zero(std::string_view row) {
  return row.substr(0, row.find('\0'));
}

}  // namespace

std::string format_row(std::string_view text, std::size_t length) {
  std::string row = clean_line(text, length);
  row.resize(length);
  return row;
}

std::string format_fields(const std::vector<std::pair<std::string_view, std::string>>& fields) {
  constexpr std::size_t kLongestValue = 80;
  std::string row;
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    std::string shown = clean_line(value, kLongestValue);
    std::ranges::replace(shown, ';', ',');
    row += fmt::format("{}{}={}", row.empty() ? "" : "; ", name, shown);
  }
  return row;
}

std::map<std::string, std::string> parse_fields(std::string_view row) {
  const std::string_view line = up_to_zero(row.substr(0, row.find('\n')));
  std::map<std::string, std::string> fields;
  for (const std::string& field : split(clean_line(line, line.size()), "; ")) {
    const std::size_t equals = field.find('=');
    if (equals != std::string::npos) fields[field.substr(0, equals)] = field.substr(equals + 1);
  }
  return fields;
}

std::string format_reasons(const Reasons& reasons) {
  const auto count = std::ranges::count_if(
      kReasonVerbs, [&](const auto& kind) { return (reasons.*kind.first).has_value(); });
  std::string row;
  for (const auto& [member, verb] : kReasonVerbs) {
    const auto& reason = reasons.*member;
    if (!reason) continue;
    if (!row.empty()) row += '\n';
    row += clean_line(fmt::format("replica {} {}: {}", reason->replica, verb, reason->text),
                      count > 1 ? kMessageLength / count - 1 : kMessageLength);
  }
  row.resize(kMessageLength);
  return row;
}

Reasons parse_reasons(std::string_view row) {
  Reasons reasons;
  for (const std::string& line : split(up_to_zero(row), "\n")) {
    const std::size_t colon = line.find(": ");
    const auto words = split(std::string_view(line).substr(0, colon), " ");
    if (colon == std::string::npos || words.size() != 3) continue;
    const auto replica = whole_text_as<std::uint64_t>(words[1]);
    for (const auto& [member, verb] : kReasonVerbs) {
      if (replica && words[2] == verb)
        reasons.*member = {*replica, clean_line(line.substr(colon + 2), line.size())};
    }
  }
  return reasons;
}

std::string format_run(const RunRecord& run) {
  const bool timed = run.seconds_left && *run.seconds_left >= 0 && *run.seconds_left < 1e18;
  return format_row(
      format_fields({{"id", run.id},
                     {"started", run.started},
                     {"updated", run.updated},
                     {"commits", run.commits > 0 ? std::to_string(run.commits) : ""},
                     {"outcome", run.outcome},
                     {"seconds_left", timed ? fmt::format("{:.0f}", *run.seconds_left) : ""},
                     {"instruction_set", run.instruction_set},
                     {"algorithm_revision", std::to_string(run.algorithm_revision)},
                     {"ranks", std::to_string(run.ranks)},
                     {"threads", std::to_string(run.threads)},
                     {"job", run.job},
                     {"fresh_start", run.fresh_start},
                     {"silent", run.silent},
                     {"version", run.version},
                     {"commit", run.commit},
                     {"compiler", run.compiler},
                     {"host", run.host}}),
      kRunLength);
}

std::vector<RunRecord> parse_runs(std::string_view rows) {
  std::vector<RunRecord> runs;
  for (std::size_t start = 0; start < rows.size(); start += kRunLength) {
    auto fields = parse_fields(rows.substr(start, kRunLength));
    if (fields.empty()) continue;
    const auto integer = [&](const char* name) {
      return static_cast<int>(whole_text_as<std::int64_t>(fields[name]).value_or(0));
    };
    runs.push_back({.version = fields["version"],
                    .commit = fields["commit"],
                    .compiler = fields["compiler"],
                    .instruction_set = fields["instruction_set"],
                    .algorithm_revision = integer("algorithm_revision"),
                    .ranks = integer("ranks"),
                    .threads = integer("threads"),
                    .host = fields["host"],
                    .job = fields["job"],
                    .started = fields["started"],
                    .updated = fields["updated"],
                    .outcome = fields["outcome"],
                    .seconds_left = whole_text_as<std::int64_t>(fields["seconds_left"]),
                    .id = fields["id"],
                    .commits = whole_text_as<std::uint64_t>(fields["commits"]).value_or(0),
                    .fresh_start = fields["fresh_start"],
                    .silent = fields["silent"]});
  }
  return runs;
}

}  // namespace learnsweep
