// Values between R and the library. What they allocate lasts until the .Call returns.
#ifndef BMOD_R_VALUES_H
#define BMOD_R_VALUES_H

#define R_NO_REMAP
#include <Rinternals.h>
#include <bmod/bmod.h>

// `node` is a list as node() in R/data.R makes it.
bmod_value value_from_r(SEXP node);
// Arrays get their labels as names, and records become named lists.
SEXP value_to_r(const bmod_value* value);

#endif
