// At the prompt a session is its list of statements, and a redefinition is an edit of that list.
#pragma once

#include <map>

#include "lang/syntax/tree.hpp"

namespace bmod {

using Listing = std::vector<const Statement*>;

struct Revision {
  Listing listing;
  std::string note;
};

// The list with `statement` in place of the one that it replaces; nothing if it replaces none.
std::optional<Revision> revised(const Listing& listing, const Statement& statement);

// Whether it only asks, so that taking it out changes no later answer.
bool only_asks(const Statement& statement);

// What statements have defined or observed so far. It spares most new ones a search of the listing.
class Subjects {
 public:
  // False if the statement can replace none of those added before.
  bool add(const Statement& statement);

 private:
  std::set<std::string> observed_;
  std::map<std::string, std::set<std::string>> starts_;  // the first index of each piece, or "" for the whole
};

}  // namespace bmod
