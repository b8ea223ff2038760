#include <gtest/gtest.h>

#include <filesystem>
#include <functional>

#include "paddle_mini/base/files.h"
#include "proto/model_file.pb.h"
#include "tests/fuzz/targets.h"

namespace paddle_mini {
namespace {

// A seed that is refused would leave the fuzzer at the door.
TEST(Fuzzing, EveryTargetAcceptsItsSeeds) {
  for (const std::string& target : fuzz::TargetNames()) {
    const std::vector<std::string> seeds = fuzz::Seeds(target);
    EXPECT_FALSE(seeds.empty()) << "Add a job for " << target << " to tests/fuzz/jobs.cc.";
    for (const std::string& seed : seeds) EXPECT_EQ(fuzz::Run(target, seed), "") << seed;
  }
}

// Each file is named TARGET-what_it_did, and ends in ".ok" if it is valid input.
TEST(Fuzzing, WhatOnceWentWrongIsNowRefusedOrRead) {
  for (const auto& file :
       std::filesystem::directory_iterator(PM_SOURCE_DIR "/tests/fuzz/findings")) {
    const std::string name = file.path().filename();
    const std::string refusal =
        fuzz::Run(name.substr(0, name.find('-')), ReadSmallFile(file.path(), "finding"));
    EXPECT_EQ(refusal.empty(), name.ends_with(".ok")) << name << ": " << refusal;
  }
}

// Their checksums are right, so only the loader's own checks stand between these and a crash.
TEST(Fuzzing, AModelWhoseFeedsDoNotAddUpIsRefused) {
  const std::function<void(ModelHeader&)> kDamage[] = {
      [](ModelHeader& header) { header.mutable_feeds()->RemoveLast(); },
      [](ModelHeader& header) { header.mutable_feeds(0)->set_width(0); },
      [](ModelHeader& header) { header.mutable_feeds(0)->set_encoder("negatives"); },
      [](ModelHeader& header) { header.mutable_feeds(1)->clear_column(); },
      [](ModelHeader& header) { header.mutable_feeds(1)->add_class_counts(-1); },
  };
  for (const std::string& seed : fuzz::Seeds("model")) {
    for (const auto& damage : kDamage) {
      ModelHeader header;
      ASSERT_TRUE(header.ParseFromString(std::string(fuzz::HeaderOf(seed))));
      if (header.feeds_size() < 2) continue;
      damage(header);
      const std::string refusal =
          fuzz::Run("model", fuzz::WithHeader(seed, header.SerializeAsString()));
      EXPECT_NE(refusal.find("damaged"), std::string::npos) << refusal;
    }
  }
}

}  // namespace
}  // namespace paddle_mini
