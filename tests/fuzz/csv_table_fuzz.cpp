// Any bytes must give a table or an Error, and every number read must be finite.
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "base/csv/csv_table.hpp"
#include "base/file/text_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ecocompute;
  using enum CsvColumn::Kind;
  try {
    const std::string decoded = decode_text({reinterpret_cast<const char*>(data), size}, "fuzz");
    const CsvTable table(
        decoded, "fuzz",
        {{"model", text, true}, {"params_b", number, false, {"size"}}, {"n", number}});
    for (const CsvTable::Row& row : table.rows()) {
      if (!row.text("model")) std::abort();
      if (!std::isfinite(row.number("params_b").value_or(0))) std::abort();
      if (row.count("n").value_or(1) < 1) std::abort();
    }
  } catch (const Error&) {
    // Refusing is the other right answer.
    return 0;
  }
  return 0;
}
