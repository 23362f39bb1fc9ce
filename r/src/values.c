#include "values.h"

#include <math.h>

enum { kind_at, flags_at, shape_at, numbers_at, texts_at, labels_at, items_at };

static const bmod_value* values_from_r(SEXP nodes) {
  SEXP names = PROTECT(Rf_getAttrib(nodes, R_NamesSymbol));
  bmod_value* values = (bmod_value*)R_alloc(Rf_xlength(nodes), sizeof(bmod_value));
  for (R_xlen_t k = 0; k < Rf_xlength(nodes); ++k) {
    values[k] = value_from_r(VECTOR_ELT(nodes, k));
    if (names != R_NilValue) values[k].name = Rf_translateCharUTF8(STRING_ELT(names, k));
  }
  UNPROTECT(1);
  return values;
}

bmod_value value_from_r(SEXP node) {
  SEXP lengths = VECTOR_ELT(node, shape_at), texts = VECTOR_ELT(node, texts_at), items = VECTOR_ELT(node, items_at);
  size_t* shape = (size_t*)R_alloc(Rf_xlength(lengths), sizeof(size_t));
  for (R_xlen_t k = 0; k < Rf_xlength(lengths); ++k) shape[k] = (size_t)REAL(lengths)[k];
  const char** spellings = (const char**)R_alloc(Rf_xlength(texts), sizeof(char*));
  for (R_xlen_t k = 0; k < Rf_xlength(texts); ++k) spellings[k] = Rf_translateCharUTF8(STRING_ELT(texts, k));
  return (bmod_value){.kind = Rf_asInteger(VECTOR_ELT(node, kind_at)),
                      .flags = Rf_asInteger(VECTOR_ELT(node, flags_at)),
                      .rank = Rf_xlength(lengths),
                      .shape = shape,
                      .numbers = REAL_RO(VECTOR_ELT(node, numbers_at)),
                      .labels = values_from_r(VECTOR_ELT(node, labels_at)),
                      .count = Rf_xlength(texts) + Rf_xlength(items),
                      .texts = spellings,
                      .items = values_from_r(items)};
}

static SEXP list_to_r(const bmod_value* value) {
  SEXP list = PROTECT(Rf_allocVector(VECSXP, value->count)), names = PROTECT(Rf_allocVector(STRSXP, value->count));
  for (size_t k = 0; k < value->count; ++k) {
    SET_VECTOR_ELT(list, k, value_to_r(&value->items[k]));
    if (value->kind == BMOD_RECORD) SET_STRING_ELT(names, k, Rf_mkCharCE(value->items[k].name, CE_UTF8));
  }
  if (value->kind == BMOD_RECORD) Rf_setAttrib(list, R_NamesSymbol, names);
  UNPROTECT(2);
  return list;
}

// In the library's order, with the last axis running fastest.
static SEXP elements_to_r(const bmod_value* value, size_t size) {
  const SEXPTYPE type = value->kind == BMOD_TEXTS ? STRSXP : value->kind == BMOD_BOOLEANS ? LGLSXP : REALSXP;
  SEXP elements = PROTECT(Rf_allocVector(type, size));
  double* numbers = type == REALSXP ? REAL(elements) : NULL;
  for (size_t i = 0; i < size; ++i) {
    const double number = value->numbers[i];
    if (type == REALSXP) {
      numbers[i] = !isnan(number) ? number : bmod_is_missing(number) ? NA_REAL : R_NaN;
    } else if (type == LGLSXP) {
      LOGICAL(elements)[i] = isnan(number) ? NA_LOGICAL : number != 0;
    } else {
      SET_STRING_ELT(elements, i, isnan(number) ? NA_STRING : Rf_mkCharCE(value->texts[(size_t)number], CE_UTF8));
    }
  }
  UNPROTECT(1);
  return elements;
}

static SEXP labels_to_r(const bmod_value* value, size_t axis) {
  if (value->labels == NULL || value->labels[axis].kind == BMOD_NOTHING) return R_NilValue;
  SEXP labels = PROTECT(value_to_r(&value->labels[axis]));
  if (TYPEOF(labels) == REALSXP) {
    SEXP whole = PROTECT(Rf_mkString("%.0f")), spelt = PROTECT(Rf_lang3(Rf_install("sprintf"), whole, labels));
    labels = Rf_eval(spelt, R_BaseEnv);
    UNPROTECT(2);
  }
  UNPROTECT(1);
  return labels;
}

SEXP value_to_r(const bmod_value* value) {
  if (value->kind == BMOD_RECORD || value->kind == BMOD_LIST) return list_to_r(value);
  size_t size = 1;
  for (size_t k = 0; k < value->rank; ++k) size *= value->shape[k];
  SEXP array = PROTECT(elements_to_r(value, size));
  SEXP lengths = PROTECT(Rf_allocVector(INTSXP, value->rank)), labels = PROTECT(Rf_allocVector(VECSXP, value->rank));
  for (size_t k = 0; k < value->rank; ++k) {
    INTEGER(lengths)[value->rank - 1 - k] = (int)value->shape[k];
    SET_VECTOR_ELT(labels, value->rank - 1 - k, labels_to_r(value, k));
  }
  if (value->rank == 1) Rf_setAttrib(array, R_NamesSymbol, VECTOR_ELT(labels, 0));
  if (value->rank > 1) {
    Rf_setAttrib(array, R_DimSymbol, lengths);
    if (value->labels != NULL) Rf_setAttrib(array, R_DimNamesSymbol, labels);
    SEXP reversed = PROTECT(Rf_lang2(Rf_install("aperm"), array));
    array = Rf_eval(reversed, R_BaseEnv);
    UNPROTECT(1);
  }
  UNPROTECT(3);
  return array;
}
