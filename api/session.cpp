#include <bmod/bmod.hpp>
#include <cmath>
#include <utility>

#include "runtime/render/json_output.hpp"
#include "runtime/render/text_output.hpp"
#include "runtime/session/failure.hpp"

namespace bmod {
namespace {

Session::Array public_array(const Expr& numbers, const Shape& shape) {
  Session::Array array{{}, numbers->values};
  for (const Axis& axis : shape) array.shape.push_back(axis.length());
  return array;
}

Session::Answer public_answer(const Answer& answer) {
  Session::Answer shown{
      answer.name,        std::string(name_of(answer.provenance.method)), answer.provenance.reliable, {}, {},
      answer_json(answer)};
  const auto* summary = answer.value.object<Summary>();
  const bool is_array = answer.value.scalar() || answer.value.boxed_array();
  const std::optional<Array> array = summary    ? summary->mean
                                     : is_array ? std::optional(answer.value.array(""))
                                                : std::nullopt;
  if (!array || array->element == Element::text) return shown;
  shown.value = public_array(array->data, array->shape);
  shown.error = public_array(errors_of(array->data), array->shape);
  return shown;
}

}  // namespace

struct Session::State {
  Interpreter opened() {
    const RunScope scope(run);
    return Interpreter({.on_answer = [this](const bmod::Answer& answer) { answers.push_back(public_answer(answer)); },
                        .on_warning = [this](const Diagnostic& warning) { warn(warning); }});
  }

  void warn(const Diagnostic& warning) { warnings.push_back(diagnostic_text(warning, Tone::warning, {})); }
  void end_run(bool has_finished) {
    interpreter.files().end_run(has_finished, [this](const Diagnostic& warning) { warn(warning); });
  }

  Run run;
  Interpreter interpreter = opened();
  std::vector<Answer> answers;
  std::vector<std::string> warnings;
};

Session::Session() : state_(std::make_unique<State>()) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::bind(const std::string& name, const std::vector<double>& numbers) {
  bind_array(name, {{numbers.size()}, numbers});
}

void Session::bind_number(const std::string& name, double number) { bind_array(name, {{}, {number}}); }

void Session::bind_array(const std::string& name, const Array& array) {
  const RunScope scope(state_->run);
  const Shape shape(array.shape.begin(), array.shape.end());
  if (size_of(shape) != array.numbers.size())
    throw Error(fmt::format("`{}` has {} numbers, but {}", name, array.numbers.size(), describe(shape)), 0, 0);
  std::vector<double> numbers = array.numbers;
  for (double& number : numbers) number = std::isnan(number) ? missing : number;
  state_->interpreter.supply({name, name, bmod::Array{Expr(std::move(numbers)), shape}});
}

void Session::bind_texts(const std::string& name, const std::vector<std::string>& texts) {
  const RunScope scope(state_->run);
  state_->interpreter.supply_texts(name, texts);
}

std::vector<Session::Answer> Session::run(const std::string& text) {
  const RunScope scope(state_->run);
  const auto failure = failure_of([&] {
    state_->interpreter.run({"<text>", text}, ".");
    state_->end_run(true);
  });
  std::vector<Answer> answers = std::exchange(state_->answers, {});
  if (!failure) return answers;
  state_->end_run(false);
  failure_of([&] { state_->interpreter.recover(); });
  const Span& place = failure->diagnostic.span;
  throw Error(diagnostic_text(failure->diagnostic, Tone::error, {}), place ? place.line() : 0,
              place ? place.column() : 0);
}

Session::Answer Session::ask(const std::string& expression) { return run("query " + expression).back(); }

Session::Array Session::draws(const std::string& expression, std::size_t count) {
  return ask(fmt::format("draws({}, {})", expression, count)).value;
}

std::vector<std::string> Session::take_warnings() { return std::exchange(state_->warnings, {}); }

}  // namespace bmod
