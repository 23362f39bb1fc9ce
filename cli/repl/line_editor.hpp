// Reading lines at a terminal, with editing, history and completion, by libedit.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/session/interpreter.hpp"

namespace bmod::cli {

struct Completions {
  std::size_t typed = 0;  // the bytes before the cursor that each word begins with
  std::vector<std::string> words;
};

class LineEditor {
 public:
  // `complete` gets the line up to the cursor.
  explicit LineEditor(std::function<Completions(const std::string&)> complete);
  ~LineEditor();

  // Nothing at Ctrl-D. Throws Interrupted at Ctrl-C.
  std::optional<std::string> read(const std::string& prompt);
  void remember(const std::string& entry, const Files& files);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bmod::cli
