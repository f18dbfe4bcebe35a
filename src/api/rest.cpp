#include "api/rest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "api/access.hpp"
#include "api/estimator.hpp"
#include "api/parameters.hpp"
#include "base/text.hpp"
#include "embedded/openapi_outline.hpp"
#include "formats/document.hpp"
#include "render/page/page.hpp"
#include "validate/validate.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostQuestionBytes = 8192;
constexpr std::size_t kMostReportBytes = 250'000;

/// Empty values are left out, as a form sends its blank fields. A repeated name makes a list.
Json query_values(const HttpRequest& request) {
  Json values = Json::object();
  for (const auto& [name, text] : request.query) {
    if (trim(text).empty()) continue;
    Json& value = values[name];
    if (value.is_string()) value = Json::array({value});
    if (value.is_array()) {
      value.push_back(text);
    } else {
      value = text;
    }
  }
  return values;
}

Json request_values(const HttpRequest& request) {
  if (request.method != "POST") return query_values(request);
  Json values = parse_document(request.body, "the body", Syntax::json).value;
  if (!values.is_object()) throw usage_error("the body must be a JSON object");
  return values;
}

bool only_reads(const HttpRequest& request) {
  return request.method == "GET" || request.method == "HEAD";
}

/// The answers from one body of evidence.
class Routes {
 public:
  Routes(const Advisor& advisor, const Env& env, std::string local_card = {})
      : advisor_(advisor),
        estimator_(advisor, env),
        openapi_(openapi_document(estimator_)),
        local_card_(std::move(local_card)) {}

  HttpResponse answer(const HttpRequest& request) {
    const std::string path = request.path.substr(0, request.path.find_last_not_of('/') + 1);
    const auto route = std::ranges::find(table(), path, &Route::path);
    if (route == table().end())
      return error_response(404, "there is no such route", {{"endpoints", endpoints()}});
    if (only_reads(request) ? !route->gets
                            : (request.method != "POST" || route->most_body_bytes == 0))
      return wrong_method(*route);
    if (request.body.size() > route->most_body_bytes) {
      return error_response(413, fmt::format("the body is over {} bytes", route->most_body_bytes));
    }
    try {
      return (this->*route->answer)(request);
    } catch (const Refusal& refusal) {
      return error_response(400, refusal.describe(), refusal.extra());
    } catch (const Error& error) {
      return error_response(400, error.describe());
    }
  }

 private:
  struct Route {
    /// Without a final slash, so the root's is empty.
    std::string_view path;
    HttpResponse (Routes::*answer)(const HttpRequest&);
    bool gets = true;
    /// The largest body that it accepts, or 0 if it takes no POST.
    std::size_t most_body_bytes = 0;
  };

  static const std::vector<Route>& table() {
    static const std::vector<Route> routes{
        {"/v1/estimate", &Routes::estimate, true, kMostQuestionBytes},
        {"/v1/optimize", &Routes::optimize, true, kMostQuestionBytes},
        {"/v1/architectures", &Routes::architectures},
        {"/v1/validate", &Routes::validate_report, false, kMostReportBytes},
        {"/openapi.json", &Routes::openapi},
        {"/index.html", &Routes::page},
        {"", &Routes::root}};
    return routes;
  }

  static Json endpoints() {
    Json paths = Json::array();
    for (const Route& route : table()) {
      if (route.answer != &Routes::page && route.answer != &Routes::root)
        paths.push_back(route.path);
    }
    return paths;
  }

  static HttpResponse wrong_method(const Route& route) {
    const std::string allowed = fmt::format("{}{}OPTIONS", route.gets ? "GET, HEAD, " : "",
                                            route.most_body_bytes > 0 ? "POST, " : "");
    HttpResponse response = error_response(405, "this route takes only " + allowed);
    response.headers.emplace_back("allow", allowed);
    return response;
  }

  HttpResponse estimate(const HttpRequest& request) {
    return json_response(estimator_.estimate(request_values(request)));
  }

  HttpResponse optimize(const HttpRequest& request) {
    return json_response(estimator_.optimize(request_values(request)));
  }

  HttpResponse architectures(const HttpRequest& /*request*/) {
    return json_response(estimator_.architectures());
  }

  HttpResponse validate_report(const HttpRequest& request) {
    const Json query = query_values(request);
    const Json& named = find(query, "profile");
    if (named.is_array()) throw usage_error("`profile` is given more than once");
    const Profile profile =
        named.is_null() ? Profile::core : parse_profile(named.get<std::string>());
    // One at a time: parsing can take some hundred times a document's size.
    const std::scoped_lock lock(validating_);
    const Validation validation =
        validate(parse_document(request.body, "the body"), {.profile = profile});
    return json_response(validation_to_json(validation, "request", profile));
  }

  HttpResponse openapi(const HttpRequest& request) {
    Json document = openapi_;
    document["servers"][0]["url"] = request.host.empty() ? "/" : "http://" + request.host;
    return json_response(document);
  }

  HttpResponse page(const HttpRequest& /*request*/) {
    std::call_once(page_made_, [&] {
      page_ = page_as_html(
          page::evidence_page(advisor_, {.asks_server = true, .local_card = local_card_}));
    });
    return {.content_type = "text/html; charset=utf-8", .body = page_};
  }

  HttpResponse root(const HttpRequest& request) {
    HttpResponse response =
        contains(request.accept, "text/html")
            ? page(request)
            : json_response(
                  {{"service", kServiceName}, {"endpoints", endpoints()}, {"page", "/index.html"}});
    response.headers.emplace_back("vary", "accept");
    return response;
  }

  const Advisor& advisor_;
  Estimator estimator_;
  Json openapi_;
  std::string local_card_;
  std::mutex validating_;
  std::once_flag page_made_;
  std::string page_;
};

/// Decides whether a request is answered, and from which evidence.
class Service {
 public:
  Service(const Advisor& advisor, const std::optional<Advisor>& published,
          const RestOptions& options, const Env& env)
      : access_(options.access), all_(advisor, env, options.local_card) {
    if (published) published_.emplace(*published, env);
    if (options.requests_per_minute) rate_limit_.emplace(*options.requests_per_minute, env.clock());
  }

  HttpResponse answer(const HttpRequest& request) {
    if (!access_.answers_to(request.host)) {
      return error_response(403, "this server does not answer to the name in the Host header",
                            {{"hint", "Use its address, or start it with --allow-host NAME."}});
    }
    const bool is_private = published_ && access_.may_read_stored_rows(request);
    HttpResponse response = answer_from(published_ && !is_private ? *published_ : all_, request);
    auto& headers = response.headers;
    if (published_) headers.emplace_back("vary", "origin");
    if (!is_private) {
      headers.emplace_back("access-control-allow-origin", "*");
    } else if (request.origin) {
      headers.emplace_back("access-control-allow-origin", access_.origin_to_echo(*request.origin));
    }
    // A cache could give one client's answer to another, so answers may be cached only if all
    // clients get the same ones.
    if (!published_ && response.status == 200 && only_reads(request))
      headers.emplace_back("cache-control", "public, max-age=300, s-maxage=3600");
    return response;
  }

 private:
  HttpResponse answer_from(Routes& routes, const HttpRequest& request) {
    if (request.method == "OPTIONS") return {};
    if (!rate_limit_ || rate_limit_->admits(request.peer)) return routes.answer(request);
    HttpResponse response =
        error_response(429, fmt::format("over {} requests in a minute", rate_limit_->most()),
                       {{"hint", "Wait a minute, or run `ecocompute serve` yourself."}});
    response.headers.emplace_back("retry-after", std::to_string(RateLimit::kWindowSeconds));
    return response;
  }

  const AccessRules& access_;
  Routes all_;
  std::optional<Routes> published_;
  std::optional<RateLimit> rate_limit_;
};

}  // namespace

void serve_rest(const Advisor& advisor, const std::optional<Advisor>& published,
                RestOptions options, const Env& env,
                const std::function<void(const std::string& origin)>& on_listening) {
  options.http.most_body_bytes = kMostReportBytes;
  options.http.headers = {{"access-control-allow-methods", "GET, POST, OPTIONS"},
                          {"access-control-allow-headers", "content-type"},
                          {"access-control-max-age", "86400"},
                          {"x-content-type-options", "nosniff"},
                          {"referrer-policy", "no-referrer"}};
  Service service(advisor, published, options, env);
  serve_http(
      options.http, [&](const HttpRequest& request) { return service.answer(request); },
      env.stop_token(), on_listening);
}

namespace {

void describe_parameters(Json& document, const char* path, const char* body_schema,
                         const SettingTable& table) {
  Json in_query = Json::array();
  Json in_body = parameter_schemas(table);
  for (const auto& [name, schema] : in_body.items()) {
    // In a query a list is a text with commas.
    Json& single = schema.contains("anyOf") ? schema["anyOf"][0] : schema;
    in_query.push_back({{"name", name},
                        {"in", "query"},
                        {"description", schema["description"]},
                        {"allowEmptyValue", true},
                        {"explode", false},
                        {"schema", single}});
    single["nullable"] = true;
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
