// A libFuzzer target: any bytes give a value or an Error, and a value can be written out again.
#include "runtime/io/json.hpp"

#include "lang/base/run.hpp"
#include "runtime/io/json/document.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace bmod;
  Run run;
  const RunScope scope(run);
  try {
    json_of(json::read_document(TextFile(std::string(data, size), "input")));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
