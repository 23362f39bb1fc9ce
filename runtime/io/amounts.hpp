// Numbers that a spreadsheet has dressed up: as money, as percentages, or as accountants write them.
#pragma once

#include "runtime/io/numbers.hpp"

namespace bmod {

struct Amount {
  Readings readings;           // no number, unless the cell is an amount. 45% is 0.45
  std::string_view unit;       // "%", a currency, or none
  bool is_accounting = false;  // a bare (3.5) or 3.5-, which are negative only among other numbers
};

// €12.50, 12,50 €, -$3, $-3, ($3.00), USD 12 or 45%; also (3.5), 3.5- and the wide digits of East Asian keyboards.
Amount amount_in(std::string_view cell);

}  // namespace bmod
