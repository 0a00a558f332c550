// Working memory for blocks of records. It would not fit on a small thread stack, and the allocator
// is too slow for a short call, so each thread keeps a stack of its own on the heap.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include "stablelik/platform.hpp"

// With 0 every request goes to the allocator, where a sanitizer can watch it.
#ifndef STABLELIK_SCRATCH_BYTES
#define STABLELIK_SCRATCH_BYTES (512 * 1024)
#endif

namespace stablelik::STABLELIK_TARGET {

/// Memory is given back in the opposite order to that in which it was taken.
class ScratchStack {
 public:
  static constexpr std::size_t line = 64;

  static ScratchStack& of_this_thread() noexcept {
    thread_local ScratchStack stack;
    return stack;
  }

  /// `bytes` is a multiple of the cache line.
  void* take(std::size_t bytes) noexcept {
    used_ += bytes;
    if (used_ > capacity) return allocate(bytes);
    if (base_ == nullptr) reserve();
    return base_ + (used_ - bytes);
  }
  void give_back(void* memory, std::size_t bytes) noexcept {
    if (used_ > capacity) release(memory);
    used_ -= bytes;
  }

 private:
  static constexpr std::size_t capacity = STABLELIK_SCRATCH_BYTES;

  /// Like a thread that cannot be started, a failure here ends the program.
  static void* allocate(std::size_t bytes) noexcept {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    return ::operator new(bytes, std::align_val_t{line});
  }
  static void release(void* memory) noexcept { ::operator delete(memory, std::align_val_t{line}); }

  /// The stack itself has no destructor, so that reaching it needs no check.
  STABLELIK_NOINLINE void reserve() noexcept {
    struct Owner {
      ~Owner() {
        release(of_this_thread().base_);
        of_this_thread().base_ = nullptr;
      }
    };
    [[maybe_unused]] thread_local const Owner owner;
    base_ = static_cast<char*>(allocate(capacity));
  }

  char* base_ = nullptr;
  std::size_t used_ = 0;
};

/// A local variable of type T that takes no room on the thread's stack. It starts on a cache line,
/// and is left uninitialised if a plain local would be.
template <class T>
class Scratch {
 public:
  Scratch() noexcept : held_(new (stack_.take(bytes)) Held) {}
  template <class... Arguments>
  explicit Scratch(Arguments&&... arguments) noexcept
      : held_(new (stack_.take(bytes)) Held{T(static_cast<Arguments&&>(arguments)...)}) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    held_->~Held();
    stack_.give_back(held_, bytes);
  }

  T& operator*() const noexcept { return held_->value; }
  T* operator->() const noexcept { return &held_->value; }

 private:
  struct Held {
    alignas(ScratchStack::line) T value;
  };
  static constexpr std::size_t bytes = sizeof(Held);

  ScratchStack& stack_ = ScratchStack::of_this_thread();
  Held* held_;
};

}  // namespace stablelik::STABLELIK_TARGET
