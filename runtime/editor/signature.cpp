#include "runtime/editor/signature.hpp"

#include <algorithm>

namespace bmod::editor {
namespace {

// `f(a, b=1)`, on one line, from a statement that starts `fn f(a, b=1)`.
std::string signature_in(std::string_view statement) {
  const Tokens tokens(statement);
  if (!tokens[0].is_one_of("fn model") || tokens[2] != "(") return "";
  std::string signature;
  for (std::size_t k = 1; k < tokens.after(2); ++k) {
    const bool follows_a_gap = k > 1 && tokens[k - 1].range.end < tokens[k].range.begin;
    signature.append(follows_a_gap && tokens[k - 1] != "(" && tokens[k] != ")" ? " " : "").append(tokens[k].text);
  }
  std::erase(signature, '\r');
  return signature;
}

// The manual's signatures also list other parameterisations, as in `Gamma(shape, rate= or scale=; mean with sd)`.
std::vector<OpenCall::Parameter> parameters_in(std::string_view signature, bool is_built_in) {
  const Tokens tokens(signature);
  const std::string_view separators = is_built_in ? ", ; or with" : ",";
  std::vector<OpenCall::Parameter> parameters;
  bool is_positional = true;
  for (std::size_t k = 2, end = std::min(tokens[1].partner, tokens.size()); k < end; ++k) {
    const std::size_t first = k;
    while (k < end && !tokens[k].is_one_of(separators)) k = tokens.after(k);
    if (k == first) continue;
    const bool has_name = tokens[first].is_word() && tokens[first + 1] != "=>";
    parameters.push_back({{tokens[first].range.begin, tokens[k - 1].range.end},
                          std::string(has_name ? tokens[first].text : ""),
                          is_positional && tokens[first - 1] != "or"});
    is_positional = is_positional && tokens[k] != ";" && tokens[first] != "..";
  }
  return parameters;
}

void match_arguments(OpenCall& call, const Tokens& tokens, std::size_t cursor) {
  const auto is_rest = [&](const OpenCall::Parameter& parameter) {
    return call.signature.compare(parameter.range.begin, 3, "...") == 0;
  };
  const auto is_free = [](const OpenCall::Parameter& parameter) {
    return parameter.is_positional && !parameter.is_given;
  };
  const std::size_t end = tokens[call.bracket].partner;
  for (std::size_t k = call.bracket + 1; k <= end; ++k) {
    const std::size_t first = k;
    while (k < end && tokens[k] != ",") k = tokens.after(k);
    const bool is_named = first + 1 < k && tokens[first].is_word() && tokens[first + 1] == "=";
    const auto found = is_named ? std::ranges::find(call.parameters, tokens[first].text, &OpenCall::Parameter::name)
                                : std::ranges::find_if(call.parameters, is_free);
    if (found == call.parameters.end()) continue;
    if (Range{tokens[first - 1].range.end, tokens[k].range.begin}.holds(cursor)) {
      call.active = found - call.parameters.begin();
    } else if (is_named || tokens[k].range.begin < cursor) {
      found->is_given = !is_rest(*found);
    }
  }
}

}  // namespace

std::optional<OpenCall> call_at(const Draft& draft, std::size_t cursor) {
  const Tokens& tokens = draft.tokens;
  std::size_t bracket = tokens.bracket_round(cursor);
  const auto is_call = [&] {
    return tokens[bracket] == "(" && tokens[bracket - 1].is_word() && !tokens.needs_more(bracket - 1);
  };
  while (bracket != none && !is_call()) bracket = tokens[bracket].inside;
  if (bracket == none || tokens.is_in_comment(cursor)) return std::nullopt;

  const Meaning callee = draft.meaning_of(bracket - 1);
  OpenCall call{bracket};
  if (callee.built_in) {
    call.signature = callee.built_in->signature;
    call.help = callee.built_in->help;
  } else if (callee.elsewhere) {
    call.signature = signature_in(callee.elsewhere->span.text());
  } else if (callee.symbol && callee.symbol->is_callable && callee.symbol->token != bracket - 1) {
    const Range statement = callee.symbol->statement;
    call.signature = signature_in(std::string_view(draft.source.text).substr(statement.begin, statement.size()));
  }
  if (call.signature.empty()) return std::nullopt;
  call.parameters = parameters_in(call.signature, callee.built_in != nullptr);
  match_arguments(call, tokens, cursor);
  return call;
}

}  // namespace bmod::editor
