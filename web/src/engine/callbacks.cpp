// Passes a session's calls back to JavaScript, which can make no C function of its own.
#include <emscripten.h>

#include "api/page.hpp"

// clang-format off
EM_JS(void, tell_of_answer, (), { Module['onAnswer'](); })
EM_JS(void, tell_of_progress, (const char* task, double done), { Module['onProgress'](UTF8ToString(task), done); })
// clang-format on

extern "C" void bmod_page_connect(bmod_session* session) {
  bmod_page_listen(session, [] { tell_of_answer(); });
  const auto watcher = [](const bmod_progress* progress) {
    tell_of_progress(progress->task, progress->done);
    return 0;
  };
  bmod_watch(session, watcher, nullptr);
}
