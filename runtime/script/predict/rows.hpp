// Which axes are the rows that `predict` replaces. A survey finds that out: it runs the statements on the fitted data,
// and notes how their axes meet.
#pragma once

#include <map>
#include <set>

#include "lang/values/shape.hpp"

namespace bmod {

class Rows {
 public:
  struct Replaced {
    Identity identity;
    std::size_t fitted;
    std::optional<std::size_t> given;  // nothing for a single row, which fills as many as there are
  };
  Identity add_replaced(std::size_t fitted, std::optional<std::size_t> given);
  Identity identity_for(Key site);  // the same at every run

  // In the survey any axis may turn out to be.
  bool are(const Identity& axis) const;
  std::vector<Identity> among(std::vector<Identity> axes) const;
  std::optional<Replaced> replaced_with(const Identity& axis) const;  // with the number given, if any array gives one
  // False for an array of coefficients, say: what is taken from it was never a summary of data.
  bool have_constants(const Identity& axis) const { return is_in(with_constants_, axis); }
  bool are_joint(const Identity& axis) const { return is_in(joint_, axis); }

  void note_selection(const Identity& from, const Identity& selection);
  void note_feedback(const Identity& lost, const Identity& into);
  void note_observed(const Identity& axis);
  void note_joint(const Identity& axis) { joint_.push_back(axis); }
  void conclude();

  bool is_surveying = true;

 private:
  static bool is_in(const std::vector<Identity>& all, const Identity& axis);

  std::vector<Replaced> replaced_;
  std::map<Key, Identity> sites_;
  std::set<std::pair<Identity, Identity>> selections_, feedback_;
  std::vector<Identity> observed_, joint_, with_constants_;
};

}  // namespace bmod
