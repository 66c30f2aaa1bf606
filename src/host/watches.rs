//! The `rerun-if` directives, each printed once.

use super::cargo::is_build_script;
use super::locked;
use std::collections::BTreeSet;
use std::sync::Mutex;

pub(super) fn watch(directive: String) {
    let mut watches = locked(&WATCHES);
    if directive.contains(['\n', '\r']) || watches.contains(&directive) || !is_build_script() {
        return;
    }
    if !prints_at_exit() {
        println!("cargo::{directive}");
    }
    watches.insert(directive);
}

static WATCHES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Cargo shows all that a failed script printed, and reruns it regardless, so a hundred `rerun-if`
/// lines would only bury the error. They are printed when the script has ended well.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn prints_at_exit() -> bool {
    use std::ffi::{c_int, c_void};
    use std::io::Write;

    unsafe extern "C" {
        fn on_exit(callback: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    extern "C" fn print(status: c_int, _: *mut c_void) {
        if status == 0 {
            let lines: String = locked(&WATCHES).iter().map(|directive| format!("\ncargo::{directive}")).collect();
            let mut stdout = std::io::stdout();
            let _ = writeln!(stdout, "{lines}").and_then(|()| stdout.flush());
        }
    }

    static REGISTERED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    // SAFETY: this is glibc's signature, and the callback neither unwinds nor reads its argument.
    *REGISTERED.get_or_init(|| unsafe { on_exit(print, std::ptr::null_mut()) } == 0)
}

/// Only glibc tells an exit handler the status. To guess it would lose the watches of a script that
/// handles an error and goes on, so other hosts get each line at once, as from cc.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn prints_at_exit() -> bool {
    false
}
