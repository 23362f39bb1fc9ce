// What the questions share: reading their arguments, and shaping their answers.
#pragma once

#include "runtime/query/posterior/posterior.hpp"

namespace bmod {

// A number strictly between 0 and 1.
double probability_level(const Value& value, std::string_view what);
Expr level_of(const QuestionCall& call);  // it may be an earlier answer, with an error
std::array<double, 2> central_levels(const Expr& level);

// The `using=` and the condition of a call.
Viewpoint viewpoint_of(const QuestionCall& call);
Basis basis_named(const std::string& name);

// An argument that is an expression of unknowns, with no gaps.
Array quantity(const QuestionCall& call, std::string_view parameter, bool may_be_text = false);

// `values` in the shape of `like`, with a further last axis if they are more.
Array shaped_like(const Array& like, Expr values, Element element = Element::number);

}  // namespace bmod
