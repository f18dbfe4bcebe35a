#include "base/base64.hpp"

#include <gtest/gtest.h>

#include "base/sha256.hpp"

namespace ecocompute {

TEST(Base64, PadsToWholeGroups) {
  EXPECT_EQ(base64(""), "");
  EXPECT_EQ(base64("W"), "Vw==");
  EXPECT_EQ(base64("Wh"), "V2g=");
  EXPECT_EQ(base64("kWh"), "a1do");
}

TEST(Base64, ForUrlsHasNoCharacterThatNeedsEscaping) {
  EXPECT_EQ(base64("\xFB\xFF"), "+/8=");
  EXPECT_EQ(base64_for_url("\xFB\xFF"), "-_8");
}

TEST(Base64, SpellsADigestAsAContentSecurityPolicyDoes) {
  EXPECT_EQ(base64(Sha256().finish_as_bytes()), "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=");
}

}  // namespace ecocompute
