#include "catalog/card.hpp"

#include <gtest/gtest.h>

#include "base/csv/csv_table.hpp"
#include "base/text.hpp"
#include "catalog/typed_card.hpp"
#include "embedded/card_table.hpp"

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
           {"1080 Ti", "GTX 1080 Ti", 11},
           {"NVIDIA GeForce GTX 1060 3GB", "GTX 1060 3GB", 3},
           {"M4 Max", "M4 Max", 48},
           {"m4max 128 GB", "M4 Max", 128},
           {"Apple M4 Max 36GB", "M4 Max 32-core", 36},
           {"Apple M4 Max 12P+4E+40GPU", "M4 Max", 48},
           {"M3 Max (14-core CPU, 30-core GPU)", "M3 Max 30-core", 36},
           {"m3 ultra 256GB", "M3 Ultra", 256},
           {"Mac Studio (M3 Ultra 512GB)", "M3 Ultra", 512},
           {"MacBook Pro M2 Max", "M2 Max", 32},
           {"16-inch MacBook Pro, M1 Pro, 32GB unified memory", "M1 Pro", 32},
           {"MacBook Pro M3", "M3", 8},
           {"Mac mini M4", "M4", 16},
           {"Strix Halo", "Radeon 8060S", 128},
           {"Radeon 8060S Graphics", "Radeon 8060S", 128},
           {"Ryzen AI Max+ 395 64GB", "Radeon 8060S", 64},
           {"AMD Radeon AI PRO R9700", "AI PRO R9700", 32},
           {"9060xt 8gb", "RX 9060 XT 8GB", 8},
           {"AMD Instinct MI50 32GB", "MI50", 32},
           {"Intel(R) Arc(TM) B580 Graphics", "Arc B580", 12},
           {"Intel(R) Arc(TM) 140V GPU (8GB)", "Arc 140V", 16},
           {"NVIDIA GH200 144G HBM3e", "GH200 144GB", 144},
           {"4060 Ti 16G", "RTX 4060 Ti 16GB", 16},
           {"M3 Pro MacBook Pro 14\"", "M3 Pro", 18},
           {"Framework Desktop 32GB", "Radeon 8050S", 32},
           {"Tesla P100-PCIE-12GB", "P100 PCIe 12GB", 12},
           {"Arc Pro A40", "Arc Pro A40", 6},
           {"A40", "A40", 48},
           {"NVIDIA Jetson Orin Nano", "Jetson Orin Nano Super", 8},
           {"Jetson AGX Orin 32GB", "Jetson AGX Orin 32GB", 32},
       }) {
    const Card card = find_card(typed).value_or(Card());
    EXPECT_EQ(card.name, name);
    EXPECT_EQ(card.memory_gb, memory_gb) << typed;
  }
}

TEST(Card, EveryRowOfTheTableIsWholeAndIsFoundByItsName) {
  const CsvTable csv(embedded::card_table(), "cards.csv",
                     {{"name"}, {"bandwidth_gb_s"}, {"tflops"}, {"lowest_limit_w"}, {"aliases"}});
  ASSERT_EQ(csv.rows().size(), known_cards().size());
  for (std::size_t i = 0; i < csv.rows().size(); ++i) {
    const CsvTable::Row& row = csv.rows()[i];
    const Card& card = known_cards()[i];
    EXPECT_EQ(card.bandwidth_gb_s, row.number("bandwidth_gb_s"));
    EXPECT_EQ(card.tflops, row.number("tflops"));
    EXPECT_EQ(card.lowest_limit_w, row.number("lowest_limit_w"));
    EXPECT_TRUE(card.memory_gb && card.rated_watts && card.integer_tops) << card.name;
    EXPECT_NE(card.vendor(), Vendor::unknown) << card.name;
    EXPECT_EQ(card_named(card.name, "").id, card.id);
    for (const std::string& alias : split(row.text("aliases").value_or(""), ';'))
      EXPECT_EQ(card_named(alias, "").chip, card.chip) << alias;
  }
  for (const std::string& arch : known_architectures()) EXPECT_EQ(typical_card(arch)->arch, arch);
}

TEST(Card, AProcessorOrAnOldTeslaIsNotTakenForAGpuOfItsName) {
  for (const char* name : {"Tesla M4", "Apple M4 Max CPU", "AMD RYZEN AI MAX+ 395 w/ Radeon 8060S"})
    EXPECT_FALSE(find_card(name)) << name;
  EXPECT_EQ(card_named("Apple M2", "cpu").arch, "cpu");
  EXPECT_EQ(find_card_at_any_size("AMD RYZEN AI MAX+ 395 w/ Radeon 8060S").value().id,
            "Radeon 8060S");
}

TEST(Card, OneMakersNameIsNeverAnothersDevice) {
  for (const char* name : {"GeForce GTX 580", "gtx590", "GeForce 6800", "Intel A40", "AMD A10",
                           "Apple A16", "Intel Core m3", "Tesla M6", "Radeon 4090 48GB"})
    EXPECT_FALSE(find_card_at_any_size(name)) << name;
}

TEST(Card, ASizeThatOnlyTheLaptopsChipHasMeansThatChip) {
  EXPECT_EQ(find_card_at_any_size("RTX 3060 6GB").value().name, "RTX 3060 Laptop");
  EXPECT_EQ(find_card_at_any_size("RTX 5090 24GB").value().name, "RTX 5090 Laptop");
  EXPECT_EQ(find_card_at_any_size("RTX 3050 6GB").value().name, "RTX 3050 6GB");
}

TEST(Card, AnotherSizeIsTheVariantThatIsSoldWithItOrElseTheSameCard) {
  const Card mac = card_named("M4 Max", "");
  EXPECT_TRUE(mac.memory_is_assumed);
  EXPECT_EQ(sizes_sold(mac), (std::vector<double>{36, 48, 64, 128}));
  EXPECT_EQ(with_memory(mac, 36).bandwidth_gb_s, 410);
  EXPECT_FALSE(with_memory(mac, 48).memory_is_assumed);
  EXPECT_FALSE(card_named("4090", "").memory_is_assumed);

  const Card refitted = find_card_at_any_size("RTX 4090 48GB").value();
  EXPECT_EQ(refitted.id, "RTX 4090");
  EXPECT_EQ(refitted.memory_gb, 48);
  EXPECT_FALSE(find_card_at_any_size("RTX 4090 0GB"));
}

TEST(Card, APackageSharesItsMemoryAndItsWatts) {
  for (const char* name : {"M1", "Strix Halo", "Jetson Orin NX"}) {
    const Card card = card_named(name, "");
    EXPECT_TRUE(card.watts_cover_package && !card.power_limit_is_settable) << name;
    EXPECT_LT(card.gpu_memory_share(), 0.95) << name;
  }
  const Card card = card_named("3090", "");
  EXPECT_TRUE(!card.watts_cover_package && card.power_limit_is_settable);
  EXPECT_EQ(card.gpu_memory_share(), 1);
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
