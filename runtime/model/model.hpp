// What a script has declared and observed so far.
#pragma once

#include "lang/graph/key_table.hpp"
#include "lang/values/value.hpp"
#include "stdlib/distributions/dist.hpp"

namespace bmod {

// The script itself, or one fit of a `model` block. Evidence and summaries go by scope.
using ScopeId = Key;
constexpr ScopeId script_scope = 0;

struct WholeChain;

struct Unknown {
  enum class Role : std::uint8_t {
    declared,  // by `~`
    missing,   // gaps in observed data
    future,    // by `next` or `predict`
    internal,  // made by a method
  };
  Expr node;   // of prior.size(). Its key comes from its scope and name, so it is the same when a script is run again.
  Dist prior;  // in terms of earlier unknowns
  std::string name;  // "mu", "s[3]", "next(y)"
  Shape shape;
  Element element = Element::number;
  Span span;
  ScopeId scope = script_scope;
  Role role = Role::declared;
  std::shared_ptr<const WholeChain> chain;  // of which this is the first wave, if any
  bool has_prior_in_terms = false;          // a proper one, for which a flat one stands
  bool is_histogram_cell = false;           // it says where in a fine histogram another unknown lies
  // If the prior is given some data, as a forecast's is: what `using="prior"` takes instead. It may have no family.
  std::optional<Dist> before_data;

  bool has_improper_prior() const { return prior.is_improper() && !has_prior_in_terms; }
  std::string element_name(std::size_t position) const { return name + subscript(shape, position); }
};

struct Term {
  enum class Kind : std::uint8_t {
    observation,   // `value`, which is known, came from `dist`. Only a sequence may have gaps
    event,         // every element of `value` is true
    factor,        // sum(value) is added to the log likelihood
    prior_factor,  // sum(value) is added to the log prior
  };
  Kind kind = Kind::observation;
  Expr value;
  Dist dist;
  std::string name;  // the observed data as written: "d.y"
  Span span;
  ScopeId scope = script_scope;
  std::vector<Key> members;  // which element of the data each is, so that models can be compared row by row
  bool is_in_part = false;   // a factor that stands for a vector with gaps

  Expr log_density() const;  // one number for each member or element
  std::vector<Expr> expressions() const;
  Term rewritten(const std::function<Expr(const Expr&)>& rewrite) const;
  Key key() const;
};

// A name that `~` declared, whole: an array that was declared piece by piece is several unknowns, but one variable.
struct Variable {
  std::string name;
  Value value;
};

// A `model` block that has run. Its fields are its names.
class ModelFit : public Object {
 public:
  std::string describe() const override { return "a model"; }
  Key key() const override { return scope; }
  std::string name;
  ScopeId scope = script_scope;
};

// It only grows, so a position in it stays valid.
class Model {
 public:
  void add(Unknown unknown);
  void add(Term term);

  const std::vector<Unknown>& unknowns() const { return unknowns_; }  // parents come first
  const std::vector<Term>& terms() const { return terms_; }
  std::optional<std::size_t> position_of(const Expr& node) const;

  // Positions of the unknowns that an unknown's prior, or a term, mentions; and the other way round.
  struct Links {
    std::vector<std::size_t> parents, children, terms;
  };
  const Links& links(std::size_t unknown) const { return links_[unknown]; }
  const std::vector<std::size_t>& unknowns_of_term(std::size_t term) const { return term_unknowns_[term]; }
  std::vector<std::size_t> positions_in(std::span<const Expr> expressions) const;
  // Unknowns that are not the model's: `LogDensity` and `ode` call the user's functions on such.
  std::vector<Expr> placeholders_in(std::span<const Expr> expressions) const;

  // By node: the unknowns that a call has added to a Gaussian process, or to a forecast with given covariates.
  struct Piece {
    Key process, call;
  };
  std::unordered_map<Key, Piece> pieces_of_processes;

 private:
  bool is_new(const Expr& node) const;  // neither known nor in mentions_
  std::vector<Expr> down_to_remembered(std::span<const Expr> expressions) const;

  std::vector<Unknown> unknowns_;
  std::vector<Term> terms_;
  std::vector<Links> links_;
  std::vector<std::vector<std::size_t>> term_unknowns_;
  std::unordered_map<Key, std::size_t> positions_;
  mutable KeyMap<std::vector<std::size_t>> mentions_;  // by node, for positions_in
};

}  // namespace bmod
