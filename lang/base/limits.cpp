#include "lang/base/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "lang/base/allowance.hpp"
#include "lang/base/diagnostic.hpp"

namespace bmod::limits {
namespace {

double memory_bytes() {
  rlimit cap{RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &cap);
  return std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize(), static_cast<double>(cap.rlim_cur));
}

}  // namespace

void check_array_size(double elements) {
  static const double memory = memory_bytes();
  if (!(elements <= array_elements)) {
    throw Error("this array would have {:g} elements; the limit is 10^9", elements);
  }
  if (allowance_in_force != nullptr) allowance_in_force->check_array(elements);
  if (elements * sizeof(double) > memory) {
    throw Error("this array would have {:g} elements, which is more than memory holds", elements);
  }
}

}  // namespace bmod::limits
