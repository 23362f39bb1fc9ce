// A libFuzzer target: any bytes give a table or an Error, and a table can be written out again.
#include "lang/base/run.hpp"
#include "runtime/io/csv/table.hpp"
#include "runtime/io/csv/writer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace bmod;
  Run run;
  const RunScope scope(run);
  try {
    std::vector<Diagnostic> warnings;
    const ReadOptions options{.header = size % 4 == 0 ? std::optional(false) : std::nullopt};
    csv::text_of_table(csv::read_table(TextFile(std::string(data, size), "input"), options, warnings), ',');
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
