// An answer in lines and tables, for a terminal or a page to set. Control characters are already spelt out.
#pragma once

#include "runtime/query/answer.hpp"

namespace bmod {

struct AnswerLayout {
  // A line, or else a table.
  struct Block {
    std::string line;
    std::vector<std::vector<std::string>> rows;
    bool has_heading = false;
    std::size_t depth = 1;
  };

  std::string name, headline;  // "p" and " = 0.7"
  std::string method;          // with its diagnostics; empty for a constant
  std::vector<Block> blocks;
};

AnswerLayout layout_of(const Answer& answer, std::size_t width);

}  // namespace bmod
