// What the compiler was asked to build for.
#pragma once

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "stablelik needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif

// Every function lives in a namespace named after the instruction set. Objects built for different
// sets then share no symbol, and the linker cannot hand one of them the other's code.
#if defined(__AVX512F__) && defined(__AVX512DQ__)
#define STABLELIK_TARGET avx512
#elif defined(__AVX512F__)
#define STABLELIK_TARGET avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define STABLELIK_TARGET avx2
#elif defined(__AVX2__)
#define STABLELIK_TARGET avx2_unfused
#elif defined(__FMA__)
#define STABLELIK_TARGET avx_fused
#elif defined(__AVX__)
#define STABLELIK_TARGET avx
#elif defined(__SSE4_1__)
#define STABLELIK_TARGET sse4
#elif defined(__aarch64__)
#define STABLELIK_TARGET neon
#else
#define STABLELIK_TARGET baseline
#endif

#if defined(__AVX512F__) && defined(__AVX512DQ__)
#define STABLELIK_HAS_AVX512 1
#else
#define STABLELIK_HAS_AVX512 0
#endif

// GCC 12 warns of the placeholder registers in its own AVX-512 intrinsics, wherever they are
// inlined.
#if !defined(__clang__) && __GNUC__ == 12
#define STABLELIK_BEGIN_INTRINSICS                                                     \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
      _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"")
#define STABLELIK_END_INTRINSICS _Pragma("GCC diagnostic pop")
#else
#define STABLELIK_BEGIN_INTRINSICS
#define STABLELIK_END_INTRINSICS
#endif

#if defined(__FMA__) || defined(__AVX512F__) || defined(__FP_FAST_FMA) || defined(__aarch64__) || \
    defined(__CUDA_ARCH__)
#define STABLELIK_HAS_FMA 1
#else
#define STABLELIK_HAS_FMA 0
#endif

#ifdef __CUDACC__
#define STABLELIK_DEVICE __host__ __device__
#else
#define STABLELIK_DEVICE
#endif

// Short steps are inlined. Long ones are compiled once and called: a call costs little beside a
// whole pack of records, and it keeps the build quick and the loops small.
#ifdef __OPTIMIZE__
#define STABLELIK_INLINE STABLELIK_DEVICE inline __attribute__((always_inline))
#else
#define STABLELIK_INLINE STABLELIK_DEVICE inline
#endif
#define STABLELIK_OUTLINE STABLELIK_DEVICE __attribute__((noinline))
// An exponential or a logarithm is between the two. It is called, except from a function that is
// fused: there it is most of the work, and overlaps with its neighbours once inlined.
#define STABLELIK_STEP STABLELIK_DEVICE
#define STABLELIK_FUSED __attribute__((flatten))
