#![doc = include_str!("../README.md")]
#![no_std]
#![allow(non_camel_case_types, non_snake_case)]

use core::ffi::{c_int, c_void};

mod generated {
    use super::*;
    use core::ffi::*;
    use core::mem::offset_of;

    include!(concat!(env!("OUT_DIR"), "/api.rs"));
}

pub use generated::*;

/// A HIP stream. Null is the default stream.
pub type hipStream_t = *mut c_void;

/// A HIP module.
pub type hipModule_t = *mut c_void;

/// A team of processing elements.
pub type rocshmem_team_t = *mut u64;

/// What the processes of one job share in order to find each other.
pub type rocshmem_uniqueid_t = [u8; ROCSHMEM_UNIQUE_ID_BYTES];

/// No team.
pub const ROCSHMEM_TEAM_INVALID: rocshmem_team_t = core::ptr::null_mut();

unsafe extern "C" {
    /// The team of all processing elements. In C++ it is a variable, which starting rocSHMEM sets.
    #[link_name = "shim_rocshmem_team_world"]
    pub fn ROCSHMEM_TEAM_WORLD() -> rocshmem_team_t;
}

/// A communication context.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct rocshmem_ctx_t {
    /// The library's context.
    pub ctx_opaque: *mut c_void,
    /// The library's team.
    pub team_opaque: *mut c_void,
}

/// Options for a new team.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct rocshmem_team_config_t {
    /// How many contexts it can have.
    pub num_contexts: c_int,
}

/// How to start, for `rocshmem_init_attr`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct rocshmem_init_attr_t {
    /// This process's number.
    pub rank: i32,
    /// How many processes there are.
    pub nranks: i32,
    /// The job's id.
    pub uid: rocshmem_uniqueid_t,
    /// An `MPI_Comm *`, for [`ROCSHMEM_INIT_WITH_MPI_COMM`].
    pub mpi_comm: *mut c_void,
}

impl Default for rocshmem_init_attr_t {
    fn default() -> Self {
        Self {
            rank: 0,
            nranks: 0,
            uid: [0; ROCSHMEM_UNIQUE_ID_BYTES],
            mpi_comm: core::ptr::null_mut(),
        }
    }
}
