#![doc = include_str!("../README.md")]
#![no_std]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
// Each function is as unsafe as the C function of its name, whose manual page is its contract.
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

/// Declares a module that holds one generated set.
#[cfg(any(feature = "verbs", feature = "kern-abi-bindings"))]
macro_rules! generated {
    ($(#[$attribute:meta])* $visibility:vis mod $name:ident = $file:literal; $($import:item)*) => {
        $(#[$attribute])*
        #[allow(dead_code, missing_docs, unnecessary_transmutes, clippy::all, clippy::undocumented_unsafe_blocks)]
        $visibility mod $name {
            $($import)*
            include!(concat!(env!("OUT_DIR"), "/", $file));
        }
    };
}

#[cfg(feature = "verbs")]
#[macro_use]
mod manual;
#[cfg(feature = "verbs")]
#[macro_use]
mod dispatch;
#[cfg(feature = "verbs")]
#[macro_use]
mod members;

#[cfg(all(feature = "verbs", feature = "dlopen"))]
pub mod dlopen;

#[cfg(feature = "verbs")]
mod verbs;
#[cfg(feature = "verbs")]
pub use verbs::*;

#[cfg(feature = "rdmacm")]
mod rdmacm;
#[cfg(feature = "rdmacm")]
pub use rdmacm::*;

#[cfg(feature = "mlx5dv")]
mod mlx5dv;
#[cfg(feature = "mlx5dv")]
pub use mlx5dv::*;

#[cfg(feature = "efadv")]
mod efadv;
#[cfg(feature = "efadv")]
pub use efadv::*;

#[cfg(feature = "umad")]
mod umad;
#[cfg(feature = "umad")]
pub use umad::*;
// Each of these two sets has a type of this name.
#[cfg(all(feature = "mlx5dv", feature = "umad"))]
pub use mlx5dv::__IncompleteArrayField;

#[cfg(feature = "kern-abi-bindings")]
generated! {
    /// The structs and constants that user space and the kernel's RDMA drivers exchange.
    pub mod kern_abi = "kern_abi.rs";
}
