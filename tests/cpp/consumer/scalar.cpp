#include <cstdio>
#include <stablelik/stablelik.hpp>

int main() {
  std::printf("%d.%d.%d %s %.10f\n", STABLELIK_VERSION_MAJOR, STABLELIK_VERSION_MINOR,
              STABLELIK_VERSION_PATCH, STABLELIK_VERSION, stablelik::log_ndtr(-40.0));
}
