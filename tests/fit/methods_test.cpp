#include "runtime/plan/methods.hpp"

#include <catch2/catch.hpp>

namespace bmod {
namespace {

TEST_CASE("the table gives the methods of the manual, from the most exact") {
  const std::vector<std::string> names = method_names();
  CHECK(names == std::vector<std::string>{"conjugate", "enumeration", "quadrature", "simulation", "importance", "mcmc",
                                          "smc", "latent", "laplace"});
  for (std::size_t k = 0; k < names.size(); ++k) {
    CHECK(name_of(find_method(names[k]).value()) == names[k]);
    if (k > 0) CHECK(find_method(names[k - 1]) < find_method(names[k]));
  }
  CHECK_FALSE(find_method("optimization"));
}

TEST_CASE("every row belongs to a method, and falls back on another that takes a core") {
  for (const MethodRow& row : method_table()) {
    INFO(row.name);
    CHECK(name_of(row.method()) == row.name);
    for (const MethodRow::Retry& retry : {row.after_doubt, row.after_unsettled}) {
      if (retry.method.empty()) continue;
      CHECK(retry.method != row.name);
      CHECK_FALSE(row_of(find_method(retry.method).value()).is_reduction());
    }
  }
}

}  // namespace
}  // namespace bmod
