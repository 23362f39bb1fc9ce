#include "lang/limits.hpp"

#include <unistd.h>

#include "lang/syntax/diagnostic.hpp"

namespace bmod::limits {

void check_array_size(double elements) {
  static const double memory = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize());
  if (!(elements <= array_elements)) {
    throw Error("this array would have {:g} elements; the limit is 10^9", elements);
  }
  if (elements * sizeof(double) > memory) {
    throw Error("this array would have {:g} elements, which is more than memory holds", elements);
  }
}

}  // namespace bmod::limits
