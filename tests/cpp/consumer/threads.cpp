#include <cstdio>
#include <stablelik/array.hpp>

int main() {
  stablelik::set_num_threads(2);
  std::printf("%d\n", stablelik::get_num_threads());
}
