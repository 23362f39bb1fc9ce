// Running a script for its figure.
#pragma once

#include "runtime/plot/figure.hpp"
#include "runtime/session/interpreter.hpp"

namespace bmod::plots {

// A script that has run. Its answers point into its interpreter.
struct Ran {
  explicit Ran(const std::string& script, InterpreterOptions options = {}) {
    options.on_answer = [this](const Answer& answer) { answers.push_back(answer); };
    interpreter.emplace(std::move(options)).run({"test.bmod", script}, ".");
  }
  const Figure& figure() const { return *answers.back().value.object<Figure>(); }

  std::optional<Interpreter> interpreter;
  std::vector<Answer> answers;
};

inline Figure plotted(const std::string& script) { return Ran(script).figure(); }

inline Mark mark_of(const Panel& panel, Mark::Kind kind, std::size_t skipped = 0) {
  for (const Mark& mark : panel.marks) {
    if (mark.kind == kind && !mark.is_detail && skipped-- == 0) return mark;
  }
  throw std::logic_error("the panel has no such mark");
}

inline Mark only(const std::string& script, Mark::Kind kind) { return mark_of(plotted(script).panels.at(0), kind); }

inline const std::string coin = "p ~ Beta(1, 1); data y = [1, 0, 1]; observe y ~ Bernoulli(p); ";

}  // namespace bmod::plots
