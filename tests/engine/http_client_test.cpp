#include "engine/http_client.hpp"

#include <gtest/gtest.h>

#include "support/simulated_clock.hpp"

namespace ecocompute {
namespace {

TEST(Url, HasTheUsualPortUnlessOneIsNamed) {
  const Url secure = Url::parse("https://example.org/v1/completions").value();
  EXPECT_EQ(secure.scheme, "https");
  EXPECT_EQ(secure.port, "443");
  EXPECT_EQ(secure.path, "/v1/completions");
  EXPECT_EQ(secure.normalized, "https://example.org/v1/completions");
  const Url numeric = Url::parse("http://[::1]:8000").value();
  EXPECT_EQ(numeric.host, "[::1]");
  EXPECT_EQ(numeric.port, "8000");
}

TEST(Url, ShowsWhatCouldHoldASecret) {
  EXPECT_TRUE(Url::parse("http://ada:word@localhost/").value().has_user);
  EXPECT_TRUE(Url::parse("http://localhost/?key=word").value().has_query);
  EXPECT_FALSE(Url::parse("http://localhost:port/"));
}

TEST(HttpClient, TrustsTheCertificatesThatTheUserNames) {
  SimulatedClock clock;
  const Env env(clock, {{"SSL_CERT_FILE", "/second.pem"}, {"REQUESTS_CA_BUNDLE", "/first.pem"}});
  EXPECT_EQ(certificate_bundle(env), "/first.pem");
}

}  // namespace
}  // namespace ecocompute
