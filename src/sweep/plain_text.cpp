#include "sweep/plain_text.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace learnsweep::sweep_file {
namespace {

char32_t byte_at(std::string_view bytes, std::size_t i) {
  return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U;
}

bool is_surrogate(char32_t code) {
  return code >= 0xD800 && code <= 0xDFFF;
}

std::u32string from_utf16(std::string_view bytes, bool big_endian) {
  std::u32string codes;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const char32_t unit = big_endian ? byte_at(bytes, i) << 8U | byte_at(bytes, i + 1)
                                     : byte_at(bytes, i + 1) << 8U | byte_at(bytes, i);
    // Characters that take two units can matter only in comments.
    codes += is_surrogate(unit) ? U'\uFFFD' : unit;
  }
  return codes;
}

std::optional<char32_t> utf8_character(std::string_view bytes, std::size_t length) {
  constexpr std::array<char32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  char32_t code = byte_at(bytes, 0) & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(bytes, i) & 0xC0U) != 0x80) return std::nullopt;
    code = code << 6U | (byte_at(bytes, i) & 0x3FU);
  }
  if (code < kLeast[length] || code > 0x10FFFF || is_surrogate(code)) return std::nullopt;
  return code;
}

/// A byte that begins no character is taken for Latin-1.
std::u32string from_utf8(std::string_view bytes) {
  std::u32string codes;
  while (!bytes.empty()) {
    const char32_t lead = byte_at(bytes, 0);
    const std::size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    const auto code = lead >= 0xC0 && lead < 0xF8 ? utf8_character(bytes, length) : std::nullopt;
    codes += code.value_or(lead);
    bytes.remove_prefix(code ? length : 1);
  }
  return codes;
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const unsigned tail = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  for (unsigned i = tail; i-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

char32_t plain_form(char32_t code) {
  switch (code) {
    case U'\r':
      return U'\n';
    case U'\u00A0':
    case U'\u202F':
      return U' ';
    case U'\u2010':
    case U'\u2011':
    case U'\u2013':
    case U'\u2212':
      return U'-';
    case U'\u2018':
    case U'\u2019':
      return U'\'';
    case U'\u201C':
    case U'\u201D':
      return U'"';
    default:
      return code;
  }
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  const std::u32string codes = big_endian || bytes.starts_with("\xFF\xFE")
                                   ? from_utf16(bytes, big_endian)
                                   : from_utf8(bytes);
  std::string text;
  char32_t previous = 0;
  for (const char32_t code : codes) {
    const bool invisible = code == U'\uFEFF' || code == U'\u200B' || code == U'\x1A';
    if (!invisible && (code != U'\n' || previous != U'\r')) append_utf8(text, plain_form(code));
    previous = code;
  }
  return text;
}

std::string without_tab_indentation(std::string_view text, Faults& faults) {
  std::string result;
  long open_brackets = 0;  // inside them, as in JSON, indentation has no meaning
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const std::size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
    std::string_view content = line.substr(indent);
    content = content.substr(0, content.find_first_of("#\n"));
    if (line.find('\t') < indent && !content.empty() && open_brackets <= 0) {
      const std::string_view key = content.substr(0, content.find(':'));
      const bool is_name = key.size() < 32 && std::ranges::all_of(key, [](char c) {
                             return c == '_' || (c >= 'A' && c <= 'z') || (c >= '0' && c <= '9');
                           });
      faults.add({{number},
                  std::string(is_name ? key : ""),
                  "the line is indented with a tab, which YAML forbids",
                  "Indent with spaces."});
    }
    for (const char c : content) {
      if (c == '[' || c == '{') ++open_brackets;
      if (c == ']' || c == '}') --open_brackets;
    }
    for (const char c : line.substr(0, indent)) result.append(c == '\t' ? 2 : 1, ' ');
    result += line.substr(indent);
  }
  return result;
}

}  // namespace learnsweep::sweep_file
