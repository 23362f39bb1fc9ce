// A script as a document: its paragraphs of comments are prose, and the rest is code with its line numbers.
#pragma once

#include <vector>

#include "lang/base/diagnostic.hpp"

namespace bmod {

class ScriptHtml {
 public:
  // The ids of its lines begin with `id`.
  ScriptHtml(Source script, std::string id);

  const Source& source() const { return source_; }
  std::string link_to(std::size_t line) const;

  bool has_just_shown(std::size_t line) const;  // in the last statement
  // What has not been shown, to the end of the outermost statement on this line; or all that is left.
  std::string through(std::size_t line);
  std::string rest() { return through(lines_.size()); }

 private:
  struct Line {
    std::string text;
    bool is_prose = false;
    std::size_t statement_end = 0;  // the last line of the statement that it is in
  };

  std::string code_html(std::size_t first, std::size_t end) const;

  Source source_;
  std::string id_;
  std::vector<Line> lines_;
  std::size_t shown_ = 0;
};

}  // namespace bmod
