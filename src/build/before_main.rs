//! The build script's other role. It is the one program that is sure to be at hand, so a copy of it asks other crates for
//! advice. That copy must not run the recipe's `main`.

use super::adviser::answer_if_asked;

// SAFETY: each section holds pointers to functions that the loader calls before `main`, which may
// ignore the arguments that some loaders pass.
#[used]
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(
    not(any(target_vendor = "apple", windows)),
    unsafe(link_section = ".init_array")
)]
static BEFORE_MAIN: extern "C" fn() = play_role;

extern "C" fn play_role() {
    // A panic's message goes to standard error, which ends up in the error that the user sees.
    match std::panic::catch_unwind(answer_if_asked) {
        Ok(None) => {}
        Ok(Some(Ok(status))) => std::process::exit(status),
        Ok(Some(Err(error))) => {
            eprintln!("error: {error}");
            std::process::exit(1)
        }
        Err(_) => std::process::exit(1),
    }
}
