// float32 to and from text: exact, and whatever the locale.
#pragma once
#include <charconv>
#include <cmath>

#if defined(__APPLE__)
#include <xlocale.h>
#include <cstdlib>
#endif

constexpr int FLOAT_CHARACTERS = 16;  // more than the longest that write_float gives

// Writes the shortest text that reads back as `value`. Returns its end.
static inline char* write_float(char* at, float value) {
  return std::to_chars(at, at + FLOAT_CHARACTERS, value).ptr;
}

// Reads the finite number that fills [first, last). A space or a line's end must follow it.
static inline bool read_float(const char* first, const char* last, float* value) {
#if defined(__APPLE__)  // its C++ library has no from_chars for floats
  char* end;
  *value = strtof_l(first, &end, nullptr);
#else
  if (*first == '+' && first[1] != '-') first++;
  auto [end, error] = std::from_chars(first, last, *value);
  if (error == std::errc::result_out_of_range) {  // too small is 0, and too large is refused below
    double wide = HUGE_VAL;
    std::from_chars(first, last, wide);
    *value = static_cast<float>(wide);
  }
#endif
  return first < last && end == last && std::isfinite(*value);
}
