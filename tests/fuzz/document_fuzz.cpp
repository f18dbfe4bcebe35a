// Any bytes must give a document or an Error, and a document must survive being written as JSON.
#include <cstdint>
#include <cstdlib>

#include "base/error.hpp"
#include "formats/document.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ecocompute;
  for (const Syntax syntax : {Syntax::json, Syntax::yaml}) {
    Document document;
    try {
      document = parse_document({reinterpret_cast<const char*>(data), size}, "fuzz", syntax);
    } catch (const Error&) {
      continue;
    }
    if (document.find_line("a/0/b").value_or(1) < 1) std::abort();
    const std::string text = to_line(document.value);
    if (to_line(parse_document(text, "again", Syntax::json).value) != text) std::abort();
  }
  return 0;
}
