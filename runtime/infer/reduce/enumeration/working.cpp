#include "runtime/infer/reduce/enumeration/working.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "stdlib/notation.hpp"

namespace bmod::enumeration {

std::function<std::vector<std::string>()> working(Part summed, const Elimination& elimination) {
  const Sites& sites = elimination.sites();
  double largest = 0;
  for (const Elimination::Batch& batch : elimination.batches()) {
    for (const Elimination::Bucket& bucket : batch.buckets) {
      largest = std::max(largest, sites.cells(bucket.separator) * static_cast<double>(sites.size(bucket.site)));
    }
  }
  return [largest, summed = std::move(summed), log_totals = elimination.log_totals()] {
    notation::Lines lines{
        notation::heading("Sum"),
        fmt::format("Prior × likelihood is summed over the values of {}{}: no table has more than {} cells.",
                    notation::plain(summed.names()), summed.size() > 1 ? ", one number at a time" : "", largest)};
    if (log_totals.known())
      lines.push_back(fmt::format("The sum is {}.", notation::math(notation::from_log(sum(log_totals).value()))));
    return lines;
  };
}

}  // namespace bmod::enumeration
