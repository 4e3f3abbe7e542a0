// An application that uses the framework: muster run ./hello
#include <iostream>
#include <muster/world.hpp>

#include "greeting.hpp"

int main() try {
  muster::World world;
  for (Greeting* greeting : world.frameworks().all<Greeting>()) std::cout << greeting->greet(world.rank()) + '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
