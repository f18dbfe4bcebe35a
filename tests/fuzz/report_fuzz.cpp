// Any document must get a verdict or an Error, as a report and as a schema of the user's. This also
// reaches the small parsers of date-times and of moments.
#include <cstdint>
#include <cstdlib>

#include "base/date_time.hpp"
#include "derive/convert.hpp"
#include "derive/recut.hpp"
#include "validate/comparability.hpp"
#include "validate/schema_check.hpp"

namespace {

using namespace ecocompute;

/// Refusing is as right an answer as any. Every other exception is a fault.
void attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error&) {
    return;
  }
}

void use_as_report(const Document& document) {
  static const SchemaCheck anything(Json::object(), "anything");
  attempt([&] { validate(document, {Profile::dataset_eligible, &anything}); });
  attempt([&] { validation_to_json(validate(document), "fuzz", Profile::core); });
  attempt([&] { read_comparable_report(document.value, true); });
  attempt([&] { rows_to_csv(convert_to_rows(document, "fuzz").reports); });
  attempt([&] { convert_to_flat(document, "fuzz"); });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (is_date_time(text) && size < 20) std::abort();
  attempt([&] {
    const Moment moment = Moment::parse(text);
    if (Moment::parse(moment.text()) != moment) std::abort();
  });
  attempt([&] {
    const Document document = parse_document(text, "fuzz", Syntax::json);
    if (document_kind(document.value) != DocumentKind::other) return use_as_report(document);
    SchemaCheck(document.value, "fuzz").check(find(document.value, "example"));
  });
  return 0;
}
