#include "catalog/engine.hpp"

#include <gtest/gtest.h>

#include "catalog/server_api.hpp"
#include "model/plan.hpp"

namespace ecocompute {

TEST(Engine, EverySpellingHasOneName) {
  for (const char* typed : {"llama-cpp-python", " LlamaCpp "})
    EXPECT_EQ(engine_named(typed), kLlamaCpp) << typed;
  for (const char* typed : {"HF", "bnb", "torchao 0.9"})
    EXPECT_EQ(engine_named(typed), kTransformers) << typed;
  for (const char* typed : {"TensorRT", "trtllm"})
    EXPECT_EQ(engine_named(typed), kTensorRtLlm) << typed;
  for (const Engine& engine : known_engines()) EXPECT_EQ(engine_named(engine.name), engine);
}

TEST(Engine, AnUnknownNameStaysTextAndHasNoTraits) {
  const Engine engine = engine_named(" ExLlama ");
  EXPECT_EQ(engine.name, "exllama");
  EXPECT_FALSE(engine.runtime || engine.measurable || engine.serves_requests());
  EXPECT_TRUE(engine.usual_precisions().empty());
}

TEST(Engine, ANameMayMeanAnotherFormatInEachEngine) {
  EXPECT_EQ(kTransformers.resolve("fp8"), kFp8WeightOnly);
  EXPECT_EQ(kVllm.resolve("fp8"), kFp8);
  EXPECT_EQ(kOllama.resolve("mxfp4"), kMxfp4Moe);
  EXPECT_EQ(kVllm.resolve("mxfp4"), kMxfp4);
}

TEST(Engine, APrecisionBelongsToOneEngineOrToNone) {
  EXPECT_EQ(home_engine("UD-Q4_K_XL"), kLlamaCpp);
  EXPECT_EQ(home_engine("nf4"), kTransformers);
  EXPECT_FALSE(home_engine(kAwq) || home_engine(kFp16));
}

TEST(Engine, AnArmsOptionOverridesThePlan) {
  const Plan plan{.engine = kLlamaCpp.name};
  EXPECT_EQ(arm_engine(plan, {}), kLlamaCpp);
  EXPECT_EQ(arm_engine(plan, {.options = {{"engine", kOllama.name}}}), kOllama);
}

TEST(Engine, AServerIsKnownByItsOwner) {
  EXPECT_EQ(server_owned_by("llamacpp"), kLlamaCpp);
  EXPECT_EQ(server_owned_by("acme"), kUnknownGateway);
  EXPECT_EQ(server_owned_by(""), kUnknownGateway);
}

}  // namespace ecocompute
