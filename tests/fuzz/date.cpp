// A libFuzzer target: any text is a date or is not, and a date reads back from its own spelling.
#include <cmath>
#include <cstdlib>

#include "lang/base/dates.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace bmod;
  constexpr double millisecond = 1e-3 / 86400;
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd}) {
    const std::optional<Date> date = date_in({data, size}, order);
    const std::optional<Date> in_utc = date ? date_after(date->days()) : std::nullopt;
    if (!in_utc) continue;
    const std::optional<Date> again = iso_date_in(in_utc->iso());
    if (!again || std::abs(again->days() - date->days()) > millisecond) std::abort();
  }
  return 0;
}
