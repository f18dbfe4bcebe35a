#include "engine/server/server_endpoint.hpp"

#include "engine/foreign_json.hpp"

namespace ecocompute {

std::optional<int> served_context(ServerClient& client, const std::string& model,
                                  double timeout_s) {
  const Json listing = parse_foreign_object(client.get("/v1/models", timeout_s).body);
  for (const Json& entry : find(listing, "data")) {
    // vLLM's and SGLang's.
    const auto length = count_at<int>(entry, "max_model_len");
    if (length > 0 && find(entry, "id") == model) return length;
  }
  const Json props = parse_foreign_object(client.get("/props", timeout_s).body);
  // llama-server's, which stops one token short of it.
  const auto length = count_at<int>(props, "default_generation_settings/n_ctx");
  return length > 1 ? std::optional(*length - 1) : std::nullopt;
}

}  // namespace ecocompute
