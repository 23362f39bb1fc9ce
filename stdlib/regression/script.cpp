#include "stdlib/regression/script.hpp"

#include <algorithm>
#include <cctype>

#include "stdlib/distributions/distribution.hpp"

namespace bmod::regression {

std::string joined_by(std::string_view separator, const std::vector<std::string>& pieces) {
  std::string text;
  for (const std::string& piece : pieces) text.append(text.empty() ? "" : separator).append(piece);
  return text;
}

std::string record_code(const Fields& fields) {
  std::vector<std::string> pieces;
  for (const auto& [name, code] : fields) pieces.push_back(in_quotes(name) + ": " + code);
  return "{" + joined_by(", ", pieces) + "}";
}

std::string Script::suffix_for(std::string_view label) {
  std::string stem = "_";
  for (const unsigned char c : label) {
    if (c < 0x80 && std::isalnum(c) != 0) {
      stem += static_cast<char>(c);
    } else if (stem.back() != '_') {
      stem += '_';
    }
  }
  if (stem.back() == '_') stem = stem.size() == 1 ? "_term" : stem.substr(0, stem.size() - 1);
  std::string suffix = stem;
  for (int copy = 2; !suffixes_.insert(suffix).second; ++copy) suffix = fmt::format("{}_{}", stem, copy);
  return suffix;
}

std::optional<Prior> Script::own_prior(const std::vector<std::string>& path) {
  if (std::ranges::count(prior_names_, path[0]) == 0) prior_names_.push_back(path[0]);
  std::string code = "priors";
  const Record* record = &priors_;
  for (const std::string& name : path) {
    const Value* value = record->find(name);
    if (!value) break;
    code += "[" + in_quotes(name) + "]";
    record = value->record();
    if (record) continue;
    if (!used_.insert(code).second && path.size() == 1)
      throw Error("`{}` in `priors` could mean two things", name).hint("rename the column");
    const auto* distribution = value->object<Distribution>();
    const bool is_single = distribution ? distribution->shape().empty()
                                        : value->is_array_like() && value->array("").shape.empty() &&
                                              value->array("").element != Element::text;
    if (!is_single && path[0] != "cor" && path[0] != "cutpoints")
      throw Error("`{}` must be a number or the distribution of one, but it is {}", code,
                  distribution ? "a distribution of several" : value->describe());
    return (value->object() ? "~ " : "= ") + code;
  }
  return std::nullopt;
}

void Script::declare(const std::string& name, std::string_view default_prior) {
  line("{} {}", name, own_prior({name}).value_or(fmt::format("~ {}", default_prior)));
  members.push_back(name);
}

void Script::check_priors_used() const { check_used(priors_, "priors"); }

void Script::check_used(const Record& priors, const std::string& code) const {
  for (std::size_t k = 0; k < priors.names.size(); ++k) {
    const std::string path = code + "[" + in_quotes(priors.names[k]) + "]";
    if (priors.values[k].record()) {
      check_used(*priors.values[k].record(), path);
    } else if (!used_.contains(path)) {
      const auto near = &priors == &priors_ ? nearest_name(priors.names[k], prior_names_) : std::nullopt;
      Error error("nothing in this model takes the prior `{}`", path);
      throw near ? std::move(error).hint("did you mean `{}`?", *near)
                 : std::move(error).hint("the names are {}", listed(prior_names_));
    }
  }
}

}  // namespace bmod::regression
