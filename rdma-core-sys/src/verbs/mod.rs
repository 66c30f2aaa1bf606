//! `infiniband/verbs.h`, with `opcode.h`, `sa.h` and `marshall.h`.

mod control;
mod conveniences;
mod data_path;

generated! { pub(crate) mod exported = "verbs.rs"; }

pub use crate::dispatch::verbs_get_ctx;
pub use control::*;
pub use conveniences::*;
// In C these are macros that hide the exported functions of the same names.
pub use control::{ibv_query_port, ibv_reg_mr, ibv_reg_mr_iova};
pub use data_path::*;
pub use exported::*;
// So are these names.
pub use exported::{
    ib_uverbs_advise_mr_advice as ibv_advise_mr_advice,
    ib_uverbs_flow_action_esp as ibv_flow_action_esp,
    ib_uverbs_flow_action_esp_encap as ibv_flow_action_esp_encap,
    ib_uverbs_flow_action_esp_flags as ibv_flow_action_esp_flags,
    ib_uverbs_flow_action_esp_keymat as ibv_flow_action_esp_keymat,
    ib_uverbs_flow_action_esp_keymat_aes_gcm as ibv_flow_action_esp_keymat_aes_gcm,
    ib_uverbs_flow_action_esp_keymat_aes_gcm_iv_algo as ibv_flow_action_esp_keymat_aes_gcm_iv_algo,
    ib_uverbs_flow_action_esp_replay as ibv_flow_action_esp_replay,
    ib_uverbs_flow_action_esp_replay_bmp as ibv_flow_action_esp_replay_bmp,
};
