// float32 to and from text: exact, and whatever the locale.
#pragma once
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#if defined(_LIBCPP_VERSION)
#include <locale.h>
#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif
#elif !defined(__cpp_lib_to_chars)
#error "fastlm needs std::from_chars for floats: use the C++ library of GCC 11 or MSVC 2019, or later"
#endif

constexpr int FLOAT_CHARACTERS = 16;  // more than the longest that write_float gives

// Writes the shortest text that reads back as `value`. Returns its end.
static inline char* write_float(char* at, float value) {
  return std::to_chars(at, at + FLOAT_CHARACTERS, value).ptr;
}

// parse_float returns the end of a decimal number. Too small is 0, and too large is infinite.
#if defined(_LIBCPP_VERSION)  // most versions in use, Apple's too, have no from_chars for floats

static inline const char* parse_float(const char* first, const char* last, float* value) {
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", locale_t());
  // strtof would also take hexadecimal numbers, and skip white space.
  if (std::any_of(first, last, [](char c) { return c <= ' ' || c == 'x' || c == 'X'; }))
    return nullptr;
  char* end;
  *value = strtof_l(first, &end, c_locale);
  return end;
}

#else

// Says which way a number is out of range, which from_chars does not.
static inline bool is_tiny(const char* first, const char* last) {
  const char* e = std::find_if(first, last, [](char c) { return c == 'e' || c == 'E'; });
  const char* digit = std::find_if(first, e, [](char c) { return c >= '1' && c <= '9'; });
  return (e == last ? 0 : std::strtoll(e + 1, nullptr, 10)) < digit - std::find(first, e, '.');
}

static inline const char* parse_float(const char* first, const char* last, float* value) {
  if (*first == '+' && first[1] != '-') first++;
  auto [end, error] = std::from_chars(first, last, *value);
  if (error == std::errc::result_out_of_range) {
    double wide = is_tiny(first, end) ? (*first == '-' ? -0.0 : 0.0) : HUGE_VAL;
    std::from_chars(first, end, wide);  // GCC 11 counts subnormal floats as out of range
    *value = static_cast<float>(wide);
  }
  return error == std::errc::invalid_argument ? nullptr : end;
}

#endif

// Reads the finite number that fills [first, last). A space or a line's end must follow it.
static inline bool read_float(const char* first, const char* last, float* value) {
  return first < last && parse_float(first, last, value) == last && std::isfinite(*value);
}
