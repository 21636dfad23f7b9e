#include "sweep/plain_text.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace learnsweep::sweep_file {
namespace {

using Forms = std::span<const char* const>;
constexpr std::array kDashes{"\u2010", "\u2011", "\u2013", "\u2212"};
constexpr std::array kCurlyQuotes{"\u2018", "\u2019", "\u201C", "\u201D"};
constexpr std::array kInvisible{"\uFEFF", "\u200B", "\x1A"};

/// Takes one of `forms` off the front of the text, if one is there.
bool take(std::string_view& text, Forms forms) {
  const auto form = std::ranges::find_if(forms, [&](auto one) { return text.starts_with(one); });
  if (form != forms.end()) text.remove_prefix(std::string_view(*form).size());
  return form != forms.end();
}

bool is_name_character(char c) {
  return c == '_' || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

/// Whether a space between these two is part of a value. One after an anchor or a tag is not.
bool joins_words(std::string_view word, std::string_view rest) {
  return !word.empty() && !rest.empty() && is_name_character(word.back()) &&
         is_name_character(rest.front()) && word.front() != '&' && word.front() != '!';
}

bool ends_value(std::string_view rest) {
  const std::size_t next = rest.find_first_not_of(" \t");
  return next == std::string_view::npos || rest.substr(next, 1).find_first_of(",:]}#\r\n") == 0;
}

}  // namespace

std::string plain_word(std::string_view typed) {
  if (std::string_view inner = typed; take(inner, kCurlyQuotes)) {
    for (const std::string_view quote : {"\u2018", "\u2019", "\u201C", "\u201D", "'", "\""}) {
      if (inner.ends_with(quote)) typed = inner.substr(0, inner.size() - quote.size());
    }
  }
  std::string word;
  while (!typed.empty()) {
    const bool dash = take(typed, kDashes);
    word += dash ? '-' : typed.front();
    if (!dash) typed.remove_prefix(1);
  }
  return word;
}

std::string plain_layout(std::string_view typed) {
  std::string text;
  std::size_t word_start = 0;
  bool in_margin = true;
  for (std::string_view rest = typed; !typed.empty(); typed = rest) {
    const std::string_view word = std::string_view(text).substr(word_start);
    std::string_view plain;
    if (take(rest, kInvisible)) continue;
    if (take(rest, std::array{"\r\n", "\r"})) {
      plain = "\n";
    } else if (take(rest, std::array{"\u00A0", "\u202F"})) {
      if (!joins_words(word, rest)) plain = " ";
    } else if (in_margin && take(rest, kDashes)) {
      plain = "-";
    } else if (take(rest, kCurlyQuotes)) {
      // YAML would not find the end of the name in "hebb”, nor in {“N”:10}.
      const bool is_double = typed.starts_with("\u201D") || typed.starts_with("\u201C");
      if (word.starts_with(is_double ? '"' : '\'') && ends_value(rest)) {
        plain = is_double ? "\"" : "'";
      } else if (word.starts_with("\u201C") && !rest.starts_with(": ") &&
                 take(rest, std::array{":"})) {
        plain = "\u201D: ";
      }
    } else {
      rest.remove_prefix(1);
    }
    text += plain.empty() ? typed.substr(0, typed.size() - rest.size()) : plain;
    if (text.find_first_of(" \t\n[{,:=", text.size() - 1) != std::string::npos) {
      word_start = text.size();
    }
    in_margin = text.back() == '\n' ||
                (in_margin && (text.back() == ' ' || text.back() == '\t' || text.back() == '-'));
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
      const bool is_name = key.size() < 32 && std::ranges::all_of(key, is_name_character);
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
