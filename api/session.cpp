// The C++ interface, over the C one.
#include <bmod/bmod.hpp>
#include <numeric>
#include <utility>

#include "api/state.hpp"
#include "runtime/render/json_output.hpp"
#include "runtime/render/text_output.hpp"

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
  // The answers of the call that gave this status. Its first error is thrown.
  std::vector<Answer> take(bmod_status status) {
    const RunScope scope(session.run);
    std::vector<Answer> answers;
    for (const api::Entry& entry : session.entries) {
      if (const auto* answer = std::get_if<bmod::Answer>(&entry)) answers.push_back(public_answer(*answer));
      const auto* complaint = std::get_if<api::Complaint>(&entry);
      if (complaint == nullptr) continue;
      const std::string text = diagnostic_text(complaint->diagnostic, complaint->tone, {});
      const Span& place = complaint->diagnostic.span;
      if (complaint->tone == Tone::error) throw Error(text, place ? place.line() : 0, place ? place.column() : 0);
      warnings.push_back(text);
    }
    if (status != BMOD_OK) throw std::bad_alloc();
    return answers;
  }

  void bind(const std::string& name, const bmod_value& value) { take(bmod_bind(&session, name.c_str(), &value)); }

  bmod_session session;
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
  const Shape shape(array.shape.begin(), array.shape.end());
  if (size_of(shape) != array.numbers.size())
    throw Error(fmt::format("`{}` has {} numbers, but {}", name, array.numbers.size(), describe(shape)), 0, 0);
  state_->bind(
      name, {.kind = BMOD_NUMBERS, .rank = shape.size(), .shape = array.shape.data(), .numbers = array.numbers.data()});
}

void Session::bind_texts(const std::string& name, const std::vector<std::string>& texts) {
  const std::size_t count = texts.size();
  std::vector<const char*> pointers;
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  std::vector<double> positions(count);
  std::iota(positions.begin(), positions.end(), 0.0);
  state_->bind(name, {.kind = BMOD_TEXTS,
                      .rank = 1,
                      .shape = &count,
                      .numbers = positions.data(),
                      .count = count,
                      .texts = pointers.data()});
}

std::vector<Session::Answer> Session::run(const std::string& text) {
  return state_->take(bmod_run(&state_->session, text.c_str(), nullptr));
}

Session::Answer Session::ask(const std::string& expression) {
  return state_->take(bmod_ask(&state_->session, expression.c_str())).back();
}

Session::Array Session::draws(const std::string& expression, std::size_t count) {
  return ask(fmt::format("draws({}, {})", expression, count)).value;
}

std::vector<std::string> Session::take_warnings() { return std::exchange(state_->warnings, {}); }

}  // namespace bmod
