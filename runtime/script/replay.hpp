// `predict` runs the statements that lead to its target again, with some known values replaced. It does so twice: first
// on the values as they were fitted, to record the reductions over their rows, and then on the new ones.
#pragma once

#include <map>

#include "runtime/script/passes.hpp"
#include "stdlib/functions/builtin.hpp"

namespace bmod {

struct Replay {
  Scope* original = nullptr;
  std::set<const Statement*> targets;  // the likelihoods whose data are drawn again
  Key key = 0;                         // of the call
  bool is_recording = true;
  bool replaces_rows = false;
  std::size_t fitted_rows = 0, new_rows = 0;
  std::size_t draws_made = 0;
  std::optional<Array> drawn;  // where the data are not a path from a name

  // The calls that are under way. A reduction in a function has a fitted value for each way of reaching it.
  struct Callers {
    Key sites = 0;   // where they are written
    Key places = 0;  // the indexes and arguments round them

    Callers with(const Span& call, Scope& scope) const;
  };
  Callers callers;

  // A reduction over the rows keeps its fitted value.
  Value call(const Builtin& builtin, const Arguments& arguments, Scope& scope);

  // An unknown keeps the elements whose labels it had. Those that are new, or that go with the rows, are drawn anew.
  // `axes` are its subscripts, of which `sets` lead the pattern's shape.
  Expr declare(Symbol name, const Shape& axes, std::size_t sets, std::span<const Dist> priors, const Unknown& pattern,
               Key unknown_key, Context& context) const;

  // Data that are drawn again take the shape of their distribution where that has changed.
  void shape_draws(Array& data, const Distribution& distribution, const Passes& passes, std::string_view name) const;
  void keep_draws(Array draws, const Expression& data, const Passes& passes, Scope& scope);

  struct Fitted {
    Key place;       // the indexes and arguments round the call
    Key all_places;  // and those round its callers
    Key argument_key;
    Value argument, result;
    Shape shape;
  };
  std::map<Key, std::vector<Fitted>> fitted;  // by the sites of the call and its callers
};

}  // namespace bmod
