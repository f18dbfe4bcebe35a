-- For wrk: estimates of ever-changing sizes, on cards and architectures with and without evidence.
local cards = {
  "arch=ada", "arch=turing", "arch=ampere", "arch=hopper", "arch=blackwell",
  "gpu=RTX+4090", "gpu=RTX+5090", "gpu=T4", "gpu=A100", "gpu=L4",
}
local precisions = { "NF4", "INT8" }

function request()
  return wrk.format("GET", string.format("/v1/estimate?params_b=%.3f&%s&precision=%s",
    0.5 + 13.5 * math.random(), cards[math.random(#cards)], precisions[math.random(#precisions)]))
end
