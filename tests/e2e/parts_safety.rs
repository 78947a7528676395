//! Kernels that depend on each other still work from different parts.
