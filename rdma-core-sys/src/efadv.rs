//! `infiniband/efadv.h`.

use crate::verbs::ibv_gid;
use core::ffi::c_int;

generated! { mod declared = "efadv.rs"; use crate::verbs::exported::*; }

pub use declared::*;

direct! {
    fn efadv_wc_read_sgid(cq: *mut efadv_cq, sgid: *mut ibv_gid) -> c_int = (*cq).wc_read_sgid;
    fn efadv_wc_is_unsolicited(cq: *mut efadv_cq) -> bool = (*cq).wc_is_unsolicited;
}
