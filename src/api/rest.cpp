#include "api/rest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <mutex>

#include "api/estimator.hpp"
#include "api/openapi.hpp"
#include "api/rate_limit.hpp"
#include "core/text.hpp"
#include "render/page/page.hpp"
#include "report/document.hpp"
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

bool is_plain_host(const std::string& host) {
  return !host.empty() && std::ranges::all_of(host, [](unsigned char c) {
    return std::isalnum(c) != 0 || contains(".-_:[]", std::string(1, static_cast<char>(c)));
  });
}

class Routes {
 public:
  Routes(const Advisor& advisor, std::optional<int> requests_per_minute)
      : advisor_(advisor), estimator_(advisor), openapi_(openapi_document(estimator_)) {
    if (requests_per_minute) rate_limit_.emplace(*requests_per_minute);
  }

  HttpResponse answer(const HttpRequest& request) {
    if (request.method == "OPTIONS") return {};
    if (rate_limit_ && !rate_limit_->admits(request.peer)) return too_many_requests();
    const std::string path = request.path.substr(0, request.path.find_last_not_of('/') + 1);
    const auto route = std::ranges::find(table(), path, &Route::path);
    if (route == table().end())
      return error_response(404, "there is no such route", {{"endpoints", endpoints()}});
    const bool reads = request.method == "GET" || request.method == "HEAD";
    if (reads ? !route->gets : (request.method != "POST" || route->most_body_bytes == 0))
      return wrong_method(*route);
    if (request.body.size() > route->most_body_bytes) {
      return error_response(413, fmt::format("the body is over {} bytes", route->most_body_bytes));
    }
    try {
      HttpResponse response = (this->*route->answer)(request);
      if (reads)
        response.headers.emplace_back("cache-control", "public, max-age=300, s-maxage=3600");
      return response;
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
    /// 0 if it takes no POST.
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

  HttpResponse too_many_requests() const {
    HttpResponse response =
        error_response(429, fmt::format("over {} requests in a minute", rate_limit_->most()),
                       {{"hint", "Wait a minute, or run `ecocompute serve` yourself."}});
    response.headers.emplace_back("retry-after", std::to_string(RateLimit::kWindowSeconds));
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
    document["servers"][0]["url"] = is_plain_host(request.host) ? "http://" + request.host : "/";
    return json_response(document);
  }

  HttpResponse page(const HttpRequest& /*request*/) {
    std::call_once(page_made_, [&] { page_ = evidence_page(advisor_, AdviceForm::with); });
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
  std::optional<RateLimit> rate_limit_;
  std::mutex validating_;
  std::once_flag page_made_;
  std::string page_;
};

}  // namespace

void serve_rest(const Advisor& advisor, RestOptions options,
                const std::function<void(const std::string& origin)>& on_listening) {
  options.http.most_body_bytes = kMostReportBytes;
  options.http.headers = {{"access-control-allow-origin", "*"},
                          {"access-control-allow-methods", "GET, POST, OPTIONS"},
                          {"access-control-allow-headers", "content-type"},
                          {"access-control-max-age", "86400"},
                          {"x-content-type-options", "nosniff"},
                          {"referrer-policy", "no-referrer"}};
  Routes routes(advisor, options.requests_per_minute);
  serve_http(
      options.http, [&](const HttpRequest& request) { return routes.answer(request); },
      on_listening);
}

}  // namespace ecocompute
