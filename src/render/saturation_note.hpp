// Why a table can show a saturated server that seems to serve all of its requests.
#pragma once

namespace ecocompute {

inline constexpr const char* kSaturatedRateNote =
    "The served rate is the tokens written each second over a request's mean length, so it can "
    "come near the offered rate, or pass it, while a saturated server's queue grows.";

}  // namespace ecocompute
