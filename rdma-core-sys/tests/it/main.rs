//! The crate on rdma-core's real source and on real installations.

mod dlopen;
mod inline;
mod netlink;
mod recipe;
mod traffic;
mod wrappers;

use testkit::{Run, Sandbox, Script, build_script};

/// The hash of rdma-core's archive.
const PIN: &str = "63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8";

const PROVIDERS: &str = "bnxt_re cxgb4 efa erdma hfi1verbs hns ipathverbs irdma mana mlx4 mlx5 mthca ocrdma qedr rxe siw vmw_pvrdma";

fn everything() -> Script {
    build_script("rdma-core-sys", &["--features", "mlx5dv,efadv,umad"])
}

fn from_source() -> Sandbox {
    Sandbox::with_shared_store().env("SYSFORGE_RDMA_CORE_USE", "source")
}

/// The providers whose constructors the linker kept in a program.
fn providers_in(sandbox: &Sandbox, program: &str) -> String {
    sandbox
        .sh(&format!("nm {program} | sed -n 's/.* verbs_provider_//p' | grep -v -e '^all$' -e '^none$' | sort | xargs"))
}

/// Makes `staticlib`, a C program that only calls a Rust `staticlib`, which prints how many devices
/// it finds.
fn link_staticlib(sandbox: &Sandbox, run: &Run) {
    let yours = r#"unsafe extern "C" { safe fn ibv_get_device_list(count: &mut i32) -> usize; }
        #[unsafe(no_mangle)]
        extern "C" fn yours() { let mut count = 0; ibv_get_device_list(&mut count); println!("A staticlib finds {count} devices") }"#;
    sandbox.write("main.c", "void yours(void); int main(void) { yours(); }");
    sandbox
        .staticlib(run, yours)
        .sh("cc main.c libyours.a -o staticlib");
}
