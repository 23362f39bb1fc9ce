#include "runtime/script/context.hpp"

#include <numbers>

#include "runtime/script/models.hpp"
#include "runtime/script/settings.hpp"

namespace bmod {

void fail_too_many_steps() {
  throw Error("this call has not ended after 10^8 steps, which is the limit")
      .hint("look for a loop whose condition stays true");
}

void check_call_time(Context& context) {
  const auto now = std::chrono::steady_clock::now();
  if (!context.calls.timed_from) context.calls.timed_from = now;
  const double allowed = std::max(context.inference.settings.time_limit, limits::least_call_seconds);
  if (std::chrono::duration<double>(now - *context.calls.timed_from).count() < allowed) return;
  throw Error("this call has not ended after {:g} seconds, which is the limit", allowed)
      .hint("look for a loop whose condition stays true; if it does end, raise `time_limit`");
}

void Context::start_over() {
  static_cast<Progress&>(*this) = {};
  inference.model = {};
  inference.scope = script_scope;
  inference.settings = {.threads = inference.settings.threads};
  inference.variables = [this](ScopeId id) { return declared_variables(*scopes.at(id)); };
  for (const auto& [name, value] : inputs.settings) apply_setting(inference.settings, name, value);
  *inference.rng = Rng(inference.settings.seed);

  Scope& predefined = add_scope(Scope::Kind::script, nullptr, script_scope);
  predefined.bind({.name = Symbol("pi"), .value = std::numbers::pi});
  predefined.bind({.name = Symbol("inf"), .value = infinity});
  scopes[script_scope] = script = &add_scope(Scope::Kind::script, &predefined, script_scope);
}

Scope& Context::add_scope(Scope::Kind kind, Scope* parent, Key key) {
  return lasting_scopes.emplace_back(*this, kind, parent, key);
}

std::filesystem::path Context::resolve(const std::string& path, Span written_at) const {
  const auto found = directories.find(written_at.source);
  return as_on_disk(found == directories.end() ? std::filesystem::path(path) : found->second / path);
}

std::filesystem::path Context::path_to_read(const std::string& path, Span written_at) const {
  std::filesystem::path resolved = resolve(path, written_at);
  files->will_read(resolved);
  return resolved;
}

void Context::flush_warnings(Span place) {
  for (Diagnostic& warning : std::exchange(inference.warnings, {})) {
    if (!warning.span) warning.span = place;
    if (on_answer && on_warning) on_warning(warning);
  }
}

}  // namespace bmod
