// Numbers as spreadsheets and people write them: "1 234,5", "1,234.5", "−3%".
#pragma once

#include <optional>
#include <string_view>

namespace ecocompute {

/// What `text` means under each decimal mark. "0,5" has one reading, "1,234" two, "abc" none.
struct NumberReadings {
  std::optional<double> with_decimal_point;
  std::optional<double> with_decimal_comma;
};

NumberReadings read_typed_number(std::string_view text);

}  // namespace ecocompute
