#include "runtime/session/revision.hpp"

#include <algorithm>

namespace bmod {
namespace {

bool defines_elements(const Statement& statement) {
  return statement.kind == Statement::Kind::loop ||
         ((statement.kind == Statement::Kind::definition || statement.kind == Statement::Kind::prior) &&
          statement.parts[0].kind == Expression::Kind::index);
}

// The first index that a statement defines, as written: "1" in `x[1]`, `x[1..5]` and `x[j in 1..J]`.
std::string first_index(const Statement& statement) {
  std::string indexes;
  for (const Expression& written :
       statement.kind == Statement::Kind::loop ? std::span(statement.parts) : statement.parts[0].arguments()) {
    const Expression& set = written.is_binding() ? written.operands[1] : written;
    indexes += spelling(set.is_written_range() ? set.operands[0] : set) + ",";
  }
  return indexes;
}

std::string observed_name(const Statement& statement) {
  if (statement.kind == Statement::Kind::loop) {
    const auto inner =
        std::ranges::find_if(statement.body, [](const Statement& s) { return !observed_name(s).empty(); });
    return inner == statement.body.end() ? "" : observed_name(*inner);
  }
  Names read;
  if (statement.kind == Statement::Kind::likelihood) add_mentions(statement.parts[0], read);
  if (read.empty()) return "";
  const Expression& data = statement.parts[0];
  const auto is_index = [](const Expression& subscript) {
    return subscript.is_binding() || subscript.kind == Expression::Kind::name;
  };
  const bool covers_all = data.kind == Expression::Kind::index && std::ranges::all_of(data.arguments(), is_index);
  return spelling(covers_all ? data.operands[0] : data);
}

// Further pieces of an array add to it; those that start at the same index replace.
bool replaces(const Statement& statement, const Statement& old) {
  if (!observed_name(statement).empty() && observed_name(statement) == observed_name(old)) return true;
  if (!intersect(defined_names(statement), defined_names(old)) ||
      (statement.kind == Statement::Kind::function) != (old.kind == Statement::Kind::function))
    return false;
  if (statement.kind == Statement::Kind::prior && old.kind == Statement::Kind::data) return false;
  return !defines_elements(statement) || !defines_elements(old) || first_index(statement) == first_index(old);
}

}  // namespace

bool Subjects::add(const Statement& statement) {
  const std::string observed = observed_name(statement),
                    start = defines_elements(statement) ? first_index(statement) : "";
  bool is_met_again = !observed.empty() && !observed_.insert(observed).second;
  for (const std::string& name : defined_names(statement)) {
    std::set<std::string>& starts = starts_[name];
    if (start.empty() ? !starts.empty() : starts.contains("") || starts.contains(start)) is_met_again = true;
    starts.insert(start);
  }
  return is_met_again;
}

std::optional<Revision> revised(const Listing& listing, const Statement& statement) {
  const auto is_replaced = [&](const Statement* old) { return replaces(statement, *old); };
  const auto first = std::ranges::find_if(listing, is_replaced);
  if (first == listing.end()) return std::nullopt;

  // What it reads and was defined later moves up with it.
  Names needed;
  add_mentions(statement, needed);
  const Names defined = defined_names(statement);
  Listing moved{&statement}, rest;
  for (auto later = listing.end(); --later != first;) {
    if (is_replaced(*later)) continue;
    const bool is_needed = intersect(defined_names(**later), needed);
    if (is_needed) add_mentions(**later, needed);
    (is_needed ? moved : rest).push_back(*later);
  }
  const bool may_read_itself = statement.kind == Statement::Kind::function ||
                               statement.kind == Statement::Kind::model || defines_elements(statement);
  if (intersect(needed, defined) && !may_read_itself && !statement.parts.back().operands.empty()) {
    const bool only_calls_it = statement.parts.back().kind == Expression::Kind::call &&
                               defined.contains(statement.parts.back().operands[0].name);
    if (!only_calls_it) {
      throw Error("the new `{}` rests on the old one, which it replaces", *defined.begin())
          .hint("give it a new name")
          .at(statement.span);
    }
  }
  Revision revision{
      {listing.begin(), first},
      fmt::format("this replaces `{}`", (*first)->span.text().substr(0, (*first)->span.text().find('\n')))};
  revision.listing.insert(revision.listing.end(), moved.rbegin(), moved.rend());
  revision.listing.insert(revision.listing.end(), rest.rbegin(), rest.rend());
  return revision;
}

bool only_asks(const Statement& statement) {
  return (statement.kind == Statement::Kind::query && statement.name.empty()) ||
         statement.kind == Statement::Kind::explain || statement.kind == Statement::Kind::plot ||
         statement.kind == Statement::Kind::assertion;
}

}  // namespace bmod
