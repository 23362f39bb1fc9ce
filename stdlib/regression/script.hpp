// The script that a regression is writing, with the priors that the user gave.
#pragma once

#include <set>

#include "stdlib/regression/variable.hpp"

namespace bmod::regression {

using Fields = std::vector<std::pair<std::string, std::string>>;  // names, and code

std::string record_code(const Fields& fields);
std::string joined_by(std::string_view separator, const std::vector<std::string>& pieces);

// What stands right of an unknown's name: "~ Normal(0, 1)", or "= 2" if it is fixed.
using Prior = std::string;

class Script {
 public:
  explicit Script(const Record& priors) : priors_(priors) {}

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text += fmt::format(format, std::forward<Args>(args)...) + "\n";
  }
  void heading(std::string_view words) { line("{}# {}", text.empty() ? "" : "\n", words); }

  // An ending for the names of one term, such as "_farm", that no other term has.
  std::string suffix_for(std::string_view label);

  // The user's prior at this path of fields, or at the start of it.
  std::optional<Prior> own_prior(const std::vector<std::string>& path);
  // Declares a parameter whose name is that of its prior.
  void declare(const std::string& name, std::string_view default_prior);
  void check_priors_used() const;

  std::string text;
  std::vector<std::string> members;  // that a summary of the model shows

 private:
  void check_used(const Record& priors, const std::string& code) const;

  const Record& priors_;
  std::set<std::string> suffixes_, used_;
  std::vector<std::string> prior_names_;
};

}  // namespace bmod::regression
