// bmod as a library: run text, bind data, and read answers and draws.
//
//   bmod::Session session;
//   session.bind("y", {8, 4, 5});
//   session.run("data y; rate ~ Exponential(1); observe y ~ Poisson(rate)");
//   double mean = session.ask("E(rate)").value.numbers[0];
#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace bmod {

// One script and its fits. A session is for one thread at a time; different sessions may run at once.
class Session {
 public:
  // The last axis runs fastest. A single number has an empty shape.
  struct Array {
    std::vector<std::size_t> shape;
    std::vector<double> numbers;
  };

  struct Answer {
    std::string name;
    std::string method;
    bool reliable = true;
    Array value;       // an unknown gives its mean; texts, records and tables give no numbers here, and are in `json`
    Array error;       // of each number of the value
    std::string json;  // the whole entry, as `bmod run --json` writes it
  };

  // A fault in a script or its data. `what()` is the text that the command line shows.
  struct Error : std::runtime_error {
    Error(const std::string& text, std::size_t line, std::size_t column)
        : std::runtime_error(text), line(line), column(column) {}
    std::size_t line, column;  // from 1; 0 if it has no place
  };

  Session();
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Supplies the value of a `data` name that a later `run` declares. NaN is `missing`.
  void bind(const std::string& name, const std::vector<double>& numbers);
  void bind_number(const std::string& name, double number);
  void bind_array(const std::string& name, const Array& array);
  void bind_texts(const std::string& name, const std::vector<std::string>& texts);

  // Runs statements after those of earlier calls, and gives the answers to their queries. Settings are statements too:
  // "set seed = 2". Paths are relative to the working directory. After an Error, the statements above it stay in force.
  std::vector<Answer> run(const std::string& text);
  Answer ask(const std::string& expression);
  // `count` posterior draws, along the first axis.
  Array draws(const std::string& expression, std::size_t count);

  // The warnings since the last call of this.
  std::vector<std::string> take_warnings();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bmod

#pragma GCC visibility pop
