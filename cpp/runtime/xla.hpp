// The kernels as a target of XLA's foreign function interface, for stablelik.jax.
#pragma once

namespace stablelik {

/// The handler to register with XLA, or null in a build without jaxlib's header.
void* xla_handler() noexcept;

}  // namespace stablelik
