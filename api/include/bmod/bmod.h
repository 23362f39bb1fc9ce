// bmod as a C library: bind data, run text, and read answers and draws.
//
//   bmod_session* session = bmod_open();
//   const double counts[] = {8, 4, 5};
//   const size_t length = 3;
//   bmod_bind(session, "y", &(bmod_value){.kind = BMOD_NUMBERS, .rank = 1, .shape = &length, .numbers = counts});
//   bmod_run(session, "data y; rate ~ Exponential(1); observe y ~ Poisson(rate); query E(rate)", NULL);
//   double mean = bmod_field(&bmod_result(session)->items[0], "value")->numbers[0];
//   bmod_close(session);
//
// Texts are UTF-8 and end in a zero byte. Nothing here throws, exits or prints. What is passed in is copied. What is
// given out belongs to the session, and lasts until its next call that gives a bmod_status. A session is for one thread
// at a time, and sessions on different threads share nothing.
#ifndef BMOD_BMOD_H
#define BMOD_BMOD_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct bmod_session bmod_session;

// After any of these the session can go on, and its result tells what was found or what went wrong.
typedef enum bmod_status {
  BMOD_OK = 0,
  BMOD_ERROR = 1,        // a fault in the script or its data
  BMOD_MISUSE = 2,       // a fault in the call: a bad option, a malformed value, a session that is running already
  BMOD_INTERRUPTED = 3,  // by bmod_cancel or the progress function
  BMOD_INCOMPLETE = 4    // from bmod_enter: more text must follow, and nothing has run
} bmod_status;

typedef enum bmod_kind {
  BMOD_NOTHING = 0,
  BMOD_NUMBERS = 1,
  BMOD_BOOLEANS = 2,  // 0 and 1
  BMOD_TEXTS = 3,     // each number is a position in `texts`, from 0
  BMOD_RECORD = 4,    // items with names; a table is a record of columns of one length
  BMOD_LIST = 5,      // items without, such as rows of unequal length
  BMOD_TIMES = 6      // as data only: seconds since 1970 began, in no zone. They become ISO dates.
} bmod_kind;

// Of data.
typedef enum bmod_flag {
  BMOD_LEVELS = 1,  // `texts` are a factor's levels, in their order
  BMOD_RANKED = 2,  // the same, and they run from the least to the greatest
  BMOD_BY_ROWS = 4  // a table that was given row by row: as an array it has its rows first
} bmod_flag;

// A value on its way in or out. Fields that its kind does not use are 0.
typedef struct bmod_value {
  int kind;          // a bmod_kind
  int flags;         // a sum of bmod_flag
  const char* name;  // of an item of a record

  size_t rank;  // 0 for a single value
  const size_t* shape;
  // The last axis runs fastest. Going in, any NaN is `missing`; coming out, bmod_is_missing tells the two apart.
  const double* numbers;
  // NULL, or for each axis a vector of distinct texts or whole numbers; BMOD_NOTHING where it is indexed from 1.
  const struct bmod_value* labels;

  size_t count;  // of `texts`, or of `items`
  const char* const* texts;
  const struct bmod_value* items;
} bmod_value;

const char* bmod_version(void);
int bmod_is_missing(double number);
// The item of a record, or NULL.
const bmod_value* bmod_field(const bmod_value* record, const char* name);

bmod_session* bmod_open(void);  // NULL if there is no memory
void bmod_close(bmod_session* session);

// An option, for the whole session: earlier statements follow it too. These are flags of `bmod run`, and like them win
// over the script's own `set` and `data`: "seed", "method", "draws", "chains", "warmup", "tolerance", "time_limit",
// "level", "threads" (at first 1), "data" (FILE or NAME=FILE) and "set" (NAME=EXPR). "write_files" is "yes" at first,
// or "no". "width" is that of texts. "draws_csv" and "report" name what the next bmod_finish writes.
bmod_status bmod_set(bmod_session* session, const char* option, const char* value);

// Supplies the value of a `data` name. With no name, the items of a record fill the names that they match. If the name
// has been declared already, all that rests on it follows.
bmod_status bmod_bind(bmod_session* session, const char* name, const bmod_value* value);

// Runs statements after those of earlier calls. After a fault, those above it stay in force. `file` is what messages
// call the text, and its folder is where the text's paths start from; it may be NULL, and is not read.
bmod_status bmod_run(bmod_session* session, const char* text, const char* file);
// The same by the rules of the prompt: a bare expression is a query, and a new definition replaces the old one.
bmod_status bmod_enter(bmod_session* session, const char* text, const char* file);
// Ends a run as the command line does: it warns of data that filled nothing, refuses a "set" that no `data` took, and
// writes "draws_csv" and "report". It adds to the last result, and the session can still go on.
bmod_status bmod_finish(bmod_session* session);
// For a notebook's cell, which it does not run. An answer whose value has `data`, the names that the text wants values
// for; `goes_on`, false if the text is a script of its own and no sequel to this session; and `observes`.
bmod_status bmod_outline(bmod_session* session, const char* text);

// Answers one expression. Fits are kept, so nothing is fitted twice.
bmod_status bmod_ask(bmod_session* session, const char* expression);

// An answer whose value is the draws of an expression, with the axes chain and draw in front of its own. With `count` 0
// they are those of the run; otherwise they are so many, as one chain.
bmod_status bmod_draws(bmod_session* session, const char* expression, size_t count);

typedef enum bmod_group {
  BMOD_UNKNOWNS = 1,        // "posterior"
  BMOD_DEFINITIONS = 2,     // also in "posterior": the named values that depend on unknowns
  BMOD_STATISTICS = 4,      // "sample_stats", under CmdStan's names; empty unless MCMC made the draws
  BMOD_LOG_LIKELIHOOD = 8,  // "log_likelihood", of each observed value
  BMOD_REPLICATES = 16,     // "posterior_predictive"
  BMOD_OBSERVED = 32        // "observed_data", with no axes for chain and draw
} bmod_group;

// An answer whose value has a record of arrays for each of `groups`, a sum of bmod_group, all from the same draws.
// `model` is an expression such as "coin(5)", or NULL for the script itself.
bmod_status bmod_export(bmod_session* session, const char* model, int groups);

// What the last call brought, in order: a list of records, each with a "kind" and the "text" that the command line
// would show. NULL if there is no memory.
//   "answer"            has name, line, method, reliable, value, error and diagnostics, as in `bmod run --json`, but
//                       a pmf is the record {values, masses}
//   "plot"              has svg
//   "warning", "error"  have message, hint, file, line and column
//   "note"              says what a new definition has replaced
const bmod_value* bmod_result(bmod_session* session);
// The same as the object that `bmod run --json` prints, with two more lists of texts: "plots", as SVG, and "notes".
const char* bmod_result_json(bmod_session* session);

typedef struct bmod_progress {
  void* context;     // as given to bmod_watch
  const char* task;  // such as "sampling"
  double done;       // the share of that task, from 0 to 1
  double seconds;    // since the call began
} bmod_progress;

// While a call runs, `watcher` is called about ten times a second, on the thread that made the call. If it gives
// anything but 0 the call is interrupted. It must not throw or jump out. NULL takes it away.
void bmod_watch(bmod_session* session, int (*watcher)(const bmod_progress*), void* context);
// Interrupts the call that is running, if any. This alone may be called from any thread, or a signal handler.
void bmod_cancel(bmod_session* session);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
