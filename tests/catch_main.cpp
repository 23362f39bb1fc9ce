#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>

#include "lang/base/run.hpp"

int main(int argc, char** argv) {
  bmod::Run run;
  const bmod::RunScope scope(run);
  return Catch::Session().run(argc, argv);
}
