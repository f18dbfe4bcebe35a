// llama.cpp under load: the same model files, served by llama.cpp's own server.
#pragma once

#include "engine/llama/llama_engine.hpp"
#include "engine/server/server_engine.hpp"

namespace ecocompute {

class LlamaServerEngine : public LlamaEngine {
 public:
  LlamaServerEngine(const Plan& plan, Progress& progress)
      : LlamaEngine(plan, progress), servers_(plan, progress) {}

  /// The first call finds llama-server, or builds it.
  PreparedArm prepare(const Arm& arm) override;
  std::unique_ptr<Runner> start(const Arm& arm, const PreparedArm& prepared) override;

 private:
  ServerEngine servers_;
  fs::path program_;
  /// The worker's reply to `describe`: the server runs where it would, on as many threads.
  Json place_;
};

}  // namespace ecocompute
