//! Plans for every target, without a compiler.
