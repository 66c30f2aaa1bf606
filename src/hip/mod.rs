//! GPU code for AMD's HIP: finding ROCm, compiling, and the device link.
//!
//! Code that is compiled with `-fgpu-rdc` needs a device link, which rustc never runs. [`Kernels`]
//! runs it ahead of time and hands rustc an ordinary archive, so `cargo build` needs no flags.

mod kernels;
mod layout;
mod offload;
mod rocm;
mod stage;

pub use kernels::Kernels;
pub(crate) use layout::{release_layout, reproducing_launcher};
pub use rocm::Rocm;
