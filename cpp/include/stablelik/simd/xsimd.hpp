// Finds xsimd 13 or newer: the program's own if it has one, or else the copy that is installed
// beside these headers.
#pragma once

#include "stablelik/platform.hpp"

// xsimd's warnings are not for this library's users to fix. The pragma has no effect in a macro.
#if !STABLELIK_MSVC
#pragma GCC system_header
#endif

// xsimd 13 added the emulated registers, so their file tells the version without including it.
#if __has_include(<xsimd/config/xsimd_config.hpp>) && \
    !__has_include(<xsimd/types/xsimd_emulated_register.hpp>)
#define STABLELIK_OWN_XSIMD_IS_OLD
#endif

STABLELIK_BEGIN_INTRINSICS
#if __has_include(<xsimd/xsimd.hpp>) && !defined(STABLELIK_OWN_XSIMD_IS_OLD)
#include <xsimd/xsimd.hpp>
#elif defined(XSIMD_VERSION_MAJOR) && XSIMD_VERSION_MAJOR < 13
#error "stablelik's array calls need xsimd 13 or newer, but this file has included an older one"
#elif __has_include("stablelik/bundled/xsimd/xsimd.hpp")
#include "stablelik/bundled/xsimd/xsimd.hpp"
#else
#error "stablelik's array calls need xsimd 13 or newer; <stablelik/stablelik.hpp> does not"
#endif
STABLELIK_END_INTRINSICS
