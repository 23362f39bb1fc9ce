#include "runtime/script/context.hpp"

#include <numbers>

#include "lang/base/allowance.hpp"
#include "lang/base/run.hpp"
#include "runtime/script/loops/trace.hpp"
#include "runtime/script/models.hpp"
#include "runtime/script/settings.hpp"

namespace bmod {

void fail_too_many_steps() {
  throw Error("this call has not ended after 10^8 steps, which is the limit")
      .hint("look for a loop whose condition stays true");
}

void check_call(Context& context) {
  poll_interrupt();
  if (context.trace) return context.trace->count_steps(1);
  count_work(512);  // a step is about two operations of the kernel
  if (context.calls.steps > context.calls.most_steps) fail_too_many_steps();
  const auto now = std::chrono::steady_clock::now();
  if (!context.calls.timed_from) context.calls.timed_from = now;
  const double allowed = std::max(context.inference.settings.time_limit, limits::least_call_seconds);
  if (std::chrono::duration<double>(now - *context.calls.timed_from).count() < allowed) return;
  throw Error("this call has not ended after {:g} seconds, which is the limit", allowed)
      .hint("look for a loop whose condition stays true; if it does end, raise `time_limit`");
}

void count_passes(double count, Context& context) {
  if (context.trace) return context.trace->count_steps(count);
  const bool in_call = context.calls.depth > 0;
  std::size_t& total = in_call ? context.calls.steps : context.passes;
  const auto limit = static_cast<double>(in_call ? limits::call_steps : limits::unrolled_passes);
  if (static_cast<double>(total) + count > limit) {
    if (in_call) fail_too_many_steps();
    throw Error("these loops make more than 10^7 passes, which is the limit")
        .hint("work on whole arrays instead, as in y = a + b * x");
  }
  total += static_cast<std::size_t>(count);
}

void Context::start_over() {
  static_cast<Progress&>(*this) = {};
  inference.model = {};
  inference.scope = script_scope;
  inference.settings = {.threads = inference.settings.threads};
  inference.variables = [this](ScopeId id) { return declared_variables(*homes.at(id), *this); };
  for (const auto& [name, value] : inputs.settings) apply_setting(inference.settings, name, value);
  *inference.rng = Rng(inference.settings.seed);

  Home& predefined = lasting_homes.emplace_back(nullptr, script_scope);
  predefined.bind({.name = names["pi"], .value = std::numbers::pi});
  predefined.bind({.name = names["inf"], .value = infinity});
  homes[script_scope] = script = &lasting_homes.emplace_back(&predefined, script_scope);
}

std::filesystem::path Context::resolve(const std::string& path, Span written_at) const {
  const auto found = directories.find(written_at.source);
  return as_on_disk(found == directories.end() ? std::filesystem::path(path) : found->second / path);
}

std::filesystem::path Context::path_to_read(const std::string& path, Span written_at) const {
  std::filesystem::path resolved = resolve(path, written_at);
  if (allowance_in_force != nullptr) allowance_in_force->check_file(resolved);
  files->will_read(resolved);
  return resolved;
}

void Context::warn_once(const Expression& place, Diagnostic warning) {
  warning.span = place.span;
  if (warned_of.insert(&place).second) warn(inference, warning);
}

void Context::flush_warnings(Span place) {
  for (Diagnostic& warning : std::exchange(inference.warnings, {})) {
    if (!warning.span) warning.span = place;
    if (on_answer && on_warning) on_warning(warning);
  }
}

}  // namespace bmod
