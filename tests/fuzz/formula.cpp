// A libFuzzer target: any formula gives a design and a model, or an Error.
#include <algorithm>

#include "lang/base/run.hpp"
#include "runtime/session/interpreter.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace bmod;
  const std::string formula(data, size);
  const auto ends_the_text = [](char c) { return c == '"' || c == '\\' || c == '\n' || c == '\r'; };
  if (size > 160 || std::ranges::any_of(formula, ends_the_text) || formula.find("read") != std::string::npos) return -1;
  const std::string table = R"(d = {y: [1, 0, 3, 2, 5, 4], x: [0.5, 1, 2, 3, 5, 8], z: [1, 2, 1, 3, 2, 3], )"
                            R"(g: ["a", "b", "a", "c", "b", "c"], h: [true, false, true, true, false, false]}; m = )";
  for (const char* function : {"design", "regression"}) {
    Run run;
    const RunScope scope(run);
    try {
      Interpreter({.depth = Depth::shapes, .may_write_files = false})
          .run({"fuzz", table + function + "(\"" + formula + "\", d)"}, ".");
    } catch (const Error&) {
      continue;
    }
  }
  return 0;
}
