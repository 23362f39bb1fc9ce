// The library's calls, for .Call.
#include <setjmp.h>
#include <string.h>

#include "values.h"

// After R's own headers.
#include <R_ext/Rdynload.h>

static void close_session(SEXP handle) {
  bmod_close(R_ExternalPtrAddr(handle));
  R_ClearExternalPtr(handle);
}

static SEXP open_session(void) {
  SEXP handle = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(handle, close_session);
  R_SetExternalPtrAddr(handle, bmod_open());
  if (R_ExternalPtrAddr(handle) == NULL) Rf_error("there is no memory for a session");
  UNPROTECT(1);
  return handle;
}

// R leaves by a jump at an interrupt or an error, and none may cross the library. So the jump is held while the call
// winds down, and goes on afterwards.
typedef struct {
  SEXP show, held_jump;
  const bmod_progress* progress;
  int has_jumped;
  jmp_buf landing;
} Watch;

static SEXP give_r_a_turn(void* context) {
  const Watch* watch = context;
  R_CheckUserInterrupt();
  SEXP task = PROTECT(Rf_mkString(watch->progress->task)), done = PROTECT(Rf_ScalarReal(watch->progress->done));
  SEXP seconds = PROTECT(Rf_ScalarReal(watch->progress->seconds));
  Rf_eval(PROTECT(Rf_lang4(watch->show, task, done, seconds)), R_BaseEnv);
  UNPROTECT(4);
  return R_NilValue;
}

static void hold_jump(void* context, Rboolean is_jumping) {
  if (is_jumping) longjmp(((Watch*)context)->landing, 1);
}

static int watcher(const bmod_progress* progress) {
  Watch* watch = progress->context;
  watch->progress = progress;
  if (setjmp(watch->landing) != 0) return ((Watch*)progress->context)->has_jumped = 1;
  R_UnwindProtect(give_r_a_turn, watch, hold_jump, watch, watch->held_jump);
  return 0;
}

static const char* text_in(SEXP given) {
  return Rf_isString(given) ? Rf_translateCharUTF8(STRING_ELT(given, 0)) : NULL;
}

// Gives the status, and the result as a list.
static SEXP call_session(SEXP handle, SEXP call, SEXP first, SEXP second, SEXP show) {
  bmod_session* session = R_ExternalPtrAddr(handle);
  if (session == NULL) Rf_error("this fit is from another R session: fit it again, and save its draws instead");
  if (bmod_result(session) == NULL) Rf_error("this fit is busy with another question");
  const char *name = text_in(call), *text = text_in(first), *more = text_in(second);
  const bmod_value data = TYPEOF(second) == VECSXP ? value_from_r(second) : (bmod_value){0};
  const double number = Rf_isNumeric(second) ? Rf_asReal(second) : 0;
  Watch watch = {.show = show, .held_jump = PROTECT(R_MakeUnwindCont())};

  bmod_watch(session, watcher, &watch);
  const bmod_status status = strcmp(name, "set") == 0       ? bmod_set(session, text, more)
                             : strcmp(name, "bind") == 0    ? bmod_bind(session, text, &data)
                             : strcmp(name, "run") == 0     ? bmod_run(session, text, more)
                             : strcmp(name, "enter") == 0   ? bmod_enter(session, text, more)
                             : strcmp(name, "outline") == 0 ? bmod_outline(session, text)
                             : strcmp(name, "ask") == 0     ? bmod_ask(session, text)
                             : strcmp(name, "draws") == 0   ? bmod_draws(session, text, (size_t)number)
                             : strcmp(name, "export") == 0  ? bmod_export(session, text, (int)number)
                                                            : bmod_finish(session);
  bmod_watch(session, NULL, NULL);
  if (watch.has_jumped) R_ContinueUnwind(watch.held_jump);

  const bmod_value* result = bmod_result(session);
  if (result == NULL) Rf_error("there is no memory for the answer");
  SEXP outcome = PROTECT(Rf_mkNamed(VECSXP, (const char*[]){"status", "entries", ""}));
  SET_VECTOR_ELT(outcome, 0, Rf_ScalarInteger(status));
  SET_VECTOR_ELT(outcome, 1, value_to_r(result));
  UNPROTECT(2);
  return outcome;
}

void R_init_bmod(DllInfo* library) {
  static const R_CallMethodDef calls[] = {
      {"open", (DL_FUNC)&open_session, 0}, {"call", (DL_FUNC)&call_session, 5}, {NULL, NULL, 0}};
  R_registerRoutines(library, NULL, calls, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
}
