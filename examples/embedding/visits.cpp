// A Poisson rate, fitted from C++.
#include <bmod/bmod.hpp>
#include <iostream>

int main() {
  bmod::Session session;
  session.bind("visits", {8, 4, 5, 9, 5, 2});
  try {
    session.run("data visits; rate ~ Gamma(shape=3, scale=1); observe visits ~ Poisson(rate)");
    const bmod::Session::Answer mean = session.ask("E(rate)");
    std::cout << "mean " << mean.value.numbers[0] << " by " << mean.method << "\n";
    std::cout << session.draws("rate", 1000).numbers.size() << " draws\n";
    session.ask("E(rtae)");
  } catch (const bmod::Session::Error& error) {
    std::cout << error.what();
  }
}
