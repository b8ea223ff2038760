#include <gtest/gtest.h>

#include <clocale>
#include <cstdlib>
#include <locale>

#include "model/model_file.h"
#include "paddle_mini/base/files.h"
#include "tests/support/runs.h"
#include "trainer/run/train.h"

namespace paddle_mini {
namespace {

std::string TrainedModel(const std::string& job) {
  const ScratchFolder folder;
  Config config = ReadConfig(SourcePath(Cat("configs/", job, ".pbtxt")));
  config.proto.set_save_dir(folder.path());
  for (const char* setting : {"num_passes=1", "learning_rate=0.015"}) Override(config, setting, "");
  CpuDevice cpu;
  const PassReport report = Train(config, cpu, cpu);
  return ToJson(report.train) + ReadSmallFile(Cat(folder.path(), "/", kModelFileName), "model");
}

// For streams. A std::locale that is named would do too, but glibc leaks when LOCPATH is set.
struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
};

// The program never sets a locale, but a host that links the library may. Turkish has a decimal
// comma, and another lower case for I.
TEST(Locale, ChangesNoResult) {
  const ScratchFolder folder;
  setenv("LOCPATH", folder.path().c_str(), 1);
  // NOLINTNEXTLINE(cert-env33-c)
  if (std::system("localedef -i tr_TR -f ISO-8859-9 \"$LOCPATH/tr_TR\"") != 0)
    GTEST_SKIP() << "localedef cannot make a Turkish locale; install the package locales.";
  for (const char* job : {"rank_lambda", "regression_huber", "text_hsigmoid"}) {
    const std::string expected = TrainedModel(job);
    std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
    ASSERT_NE(std::setlocale(LC_ALL, "tr_TR"), nullptr);
    EXPECT_STREQ(std::localeconv()->decimal_point, ",");
    EXPECT_TRUE(TrainedModel(job) == expected) << job;
    std::locale::global(std::locale::classic());
  }
}

}  // namespace
}  // namespace paddle_mini
