#include "catalog/card.hpp"

#include <gtest/gtest.h>

namespace ecocompute {

TEST(Card, IsFoundAsPeopleAndDriversNameIt) {
  for (const auto& [typed, name, memory_gb] :
       std::initializer_list<std::tuple<const char*, const char*, double>>{
           {"4090", "RTX 4090", 24},
           {"rtx4090d", "RTX 4090D", 24},
           {"NVIDIA GeForce RTX 4090 D", "RTX 4090D", 24},
           {"NVIDIA GeForce RTX 4090 Laptop GPU", "RTX 4090 Laptop", 16},
           {"NVIDIA A100-SXM4-80GB", "A100 SXM4 80GB", 80},
           {"NVIDIA A100-PCIE-40GB", "A100 40GB PCIe", 40},
           {"a100 40 GB", "A100 SXM4 40GB", 40},
           {"NVIDIA A800-SXM4-80GB", "A800", 80},
           {"NVIDIA A800 80GB PCIe", "A800 80GB PCIe", 80},
           {"NVIDIA H100 80GB HBM3", "H100 SXM", 80},
           {"NVIDIA H100 NVL", "H100 NVL", 94},
           {"NVIDIA GH200 480GB", "GH200", 96},
           {"Tesla V100S-PCIE-32GB", "V100S", 32},
           {"NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada", 48},
           {"Quadro RTX 6000", "Quadro RTX 6000", 24},
           {"NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "RTX PRO 6000 Blackwell", 96},
           {"NVIDIA GeForce RTX 4070 Ti SUPER", "RTX 4070 Ti Super", 16},
           {"l4", "L4", 24},
       }) {
    const Card card = find_card(typed).value_or(Card());
    EXPECT_EQ(card.name, name);
    EXPECT_EQ(card.memory_gb, memory_gb) << typed;
  }
}

TEST(Card, AnUnknownNameStaysTextWithOneIdForAllItsSpellings) {
  const Card card = card_named("NVIDIA Prototype X", "Ada");
  EXPECT_EQ(card.name, "NVIDIA Prototype X");
  EXPECT_EQ(card.arch, "ada");
  EXPECT_FALSE(card.memory_gb);
  EXPECT_EQ(card.id, card_named("prototype-x", "").id);
}

TEST(Card, ACountIsReadFromEitherEnd) {
  for (const char* text : {"2x RTX 4090", "RTX 4090 x2", "RTX 4090 (x2)"}) {
    EXPECT_EQ(read_typed_card(text).name, "RTX 4090");
    EXPECT_EQ(read_typed_card(text).count, 2) << text;
  }
  EXPECT_FALSE(read_typed_card("MI300X").count);
}

}  // namespace ecocompute
