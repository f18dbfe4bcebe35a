#include "api/openapi.hpp"

#include "api/parameters.hpp"
#include "embedded/openapi_outline.hpp"
#include "report/document.hpp"

namespace ecocompute {
namespace {

void describe_parameters(Json& document, const char* path, const char* body_schema,
                         const SettingTable& table) {
  Json in_query = Json::array();
  Json in_body = parameter_schemas(table);
  for (const auto& [name, schema] : in_body.items()) {
    in_query.push_back({{"name", name},
                        {"in", "query"},
                        {"description", schema["description"]},
                        {"allowEmptyValue", true},
                        {"explode", false},
                        {"schema", schema}});
    schema["nullable"] = true;
    if (schema.contains("enum")) schema["enum"].push_back(nullptr);
  }
  document["paths"][path]["get"]["parameters"] = std::move(in_query);
  document["components"]["schemas"][body_schema]["properties"] = std::move(in_body);
}

}  // namespace

Json openapi_document(const Estimator& estimator) {
  Json document = parse_document(embedded::openapi_outline(), "openapi.yaml", Syntax::yaml).value;
  describe_parameters(document, "/v1/estimate", "EstimateRequest", estimator.estimate_table());
  describe_parameters(document, "/v1/optimize", "OptimizeRequest", estimator.optimize_table());
  return document;
}

}  // namespace ecocompute
