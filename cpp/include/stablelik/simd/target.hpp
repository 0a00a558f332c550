#pragma once

#include "stablelik/platform.hpp"
