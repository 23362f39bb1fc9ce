// What the playground needs beyond the C interface. Each text given out is the caller's to free, and is NULL if there
// is no memory.
#pragma once

#include <bmod/bmod.h>

extern "C" {

// `listener` is called as each answer joins the result. It may call bmod_page_entries.
void bmod_page_listen(bmod_session* session, void (*listener)());
// The result from entry `first` on, as a JSON list. Each has a "kind": an "answer" has html, and the rest have text.
char* bmod_page_entries(bmod_session* session, size_t first);
const char* bmod_page_style();  // the CSS of answers, which is not to be freed

// The prompt's `:model`, `:undo` and `:reset`. What they have to say is a "note".
bmod_status bmod_page_command(bmod_session* session, const char* command);

// How a data file is read, as JSON: the kind and the first values of each column or key. Warnings and errors are the
// session's result.
char* bmod_page_preview(bmod_session* session, const char* file);

// One message to the page's language server, and the JSON list of those that it sends back.
char* bmod_page_serve(const char* message);
}
