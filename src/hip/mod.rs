//! GPU code for AMD's HIP: finding ROCm, compiling, and the device link.
//!
//! Code that is compiled with `-fgpu-rdc` needs a device link, which rustc never runs. [`Kernels`]
//! runs it ahead of time and hands rustc an ordinary archive, so `cargo build` needs no flags.

mod base;
mod device_link;
mod finish;
mod kernels;
mod offload;
mod stage;
mod targets;

pub use crate::rocm::Rocm;
pub use kernels::Kernels;
