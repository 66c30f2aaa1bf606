//! Libraries that the program loads when it runs.

use std::path::Path;
use std::process::Command;
use testkit::{Run, Sandbox, Script, loader_flags, require, script};

const HEADER: &str = "
int tiny_value(void);
unsigned tiny_newer(int first, double second);
char *tiny_name(void);
const char *tiny_strerror(int code);
int tiny_format(char *to, const char *format, ...);
extern int tiny_level;
";

/// `tiny_value` has an older version too, which an unversioned reference would get.
const LIBRARY: &str = r#"
#include <stdarg.h>
#include <stdio.h>
int tiny_level = 5;
int before(void) { return 1; }
int now(void) { return 2; }
__asm__(".symver before, tiny_value@V1\n.symver now, tiny_value@@V2");
char *tiny_name(void) { return "tiny"; }
const char *tiny_strerror(int code) { return "fine"; }
int tiny_format(char *to, const char *format, ...) { va_list rest; va_start(rest, format); return vsprintf(to, format, rest); }
#ifndef OLD
unsigned tiny_newer(int first, double second) { return first + second; }
#endif
"#;

const PROGRAM: &str = r#"include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
use std::ffi::CStr;
static TINY: sysforge_loader::Library = sysforge_loader::Library::among("libtiny.so.1", &["libtiny.so.2"]);
fn main() { unsafe {
    let mut text = [0; 200];
    let format = c"%d %.1f %s %ld %d %d %d %d %.1f";
    let length = tiny_format(text.as_mut_ptr(), format.as_ptr(), 1, 2.5, c"three".as_ptr(), 1_i64 << 40, 5, 6, 7, 8, 9.5);
    println!("{length} {:?}", CStr::from_ptr(text.as_ptr()));
    println!("{} {} {:?}", tiny_value(), tiny_name().is_null(), tiny_level().as_ref());
    println!("{} {:?}", tiny_newer(1, 2.0), sysforge_loader::last_error().map(|_| std::io::Error::last_os_error().raw_os_error()));
    println!("{:?} {:?}", CStr::from_ptr(tiny_strerror(0)), sysforge_loader::last_error().map(|error| error.to_string()));
} }"#;

fn recipe() -> Script {
    script! {
        let tiny = tiny().prefer_dlopen(arg("GENERATE") != "1").prefer_source(arg("VENDORED") == "1").link()?;
        Bindings::new(&tiny).header("tiny.h").allow("tiny_.*").generate(arg("GENERATE") == "1")
            .dlopen("crate::TINY")
            .on_load_failure("tiny_new*", LoadFailure::Errno)
            .on_load_failure("tiny_format", LoadFailure::Number(-9))
            .on_load_failure("*_strerror", LoadFailure::Reason)
            .write("tiny.rs")?;
    }
}

fn with_shipped_set() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("crate/tiny/tiny.h", HEADER);
    ship(&sandbox);
    sandbox
}

fn ship(sandbox: &Sandbox) {
    sandbox
        .env("GENERATE", "1")
        .env("SYSFORGE_SHIP_BINDINGS", sandbox.path("crate/bindings"))
        .run(&recipe())
        .ok();
    sandbox.sh("rm -r out");
}

#[test]
fn one_program_runs_with_a_library_an_older_one_and_none() {
    require!("clang");
    let sandbox = with_shipped_set();
    sandbox
        .write("library.c", LIBRARY)
        .write("versions", "V1 { }; V2 { global: tiny_*; local: *; } V1;");
    sandbox.sh(
        "rm -r crate/tiny store; mkdir new old other; shared='cc -shared -fPIC library.c -Wl,--version-script=versions'
        $shared -o new/libtiny.so.1; $shared -DOLD -o old/libtiny.so.1; $shared -o other/libtiny.so.2",
    );
    let run = sandbox.run(&recipe()).ok();
    assert_eq!((run.meta("dlopen"), run.warnings().as_str()), ("1", ""));
    let program = sandbox.rust_program(&run, PROGRAM, &loader_flags());
    let printed = |directory: &str| {
        let run = Run::of(
            Command::new(&program)
                .env_clear()
                .env("LD_LIBRARY_PATH", sandbox.path(directory)),
        )
        .ok();
        run.stdout
            .lines()
            .map(str::to_owned)
            .collect::<Vec<String>>()
    };
    let working = [
        "37 \"1 2.5 three 1099511627776 5 6 7 8 9.5\"",
        "2 false Some(5)",
    ];
    assert_eq!(
        printed("new"),
        [working[0], working[1], "3 None", "\"fine\" None"]
    );

    let old = printed("old");
    assert_eq!(old[..3], [working[0], working[1], "95 Some(Some(95))"]);
    assert!(
        old[3].contains("this machine's libtiny.so.1 has no tiny_newer"),
        "{old:?}"
    );

    let none = printed("nowhere");
    assert_eq!(none[..3], ["-9 \"\"", "-1 true None", "38 Some(Some(38))"]);
    assert!(
        none[3].starts_with("\"cannot load libtiny.so.1: "),
        "{none:?}"
    );
    assert!(
        printed("other")[3]
            .contains("this machine has libtiny.so.2, which the program was not compiled for")
    );
}

#[test]
fn what_only_linking_can_honour_wins_over_loading() {
    require!("clang");
    let sandbox = with_shipped_set();
    sandbox.write("fix.patch", crate::patch_to(3));
    for (name, value) in [
        ("TINY_STATIC", "1"),
        ("VENDORED", "1"),
        ("SYSFORGE_TINY_USE", "source"),
        ("SYSFORGE_TINY_PATCHES", &sandbox.at("fix.patch")),
        ("CARGO_CFG_TARGET_FEATURE", "crt-static"),
    ] {
        let run = sandbox.env(name, value).run(&recipe()).ok();
        assert_eq!(
            (run.directives("metadata=dlopen").len(), run.meta("static")),
            (0, "1"),
            "{name}"
        );
    }
}

#[test]
fn the_series_is_the_users_or_the_installed_one_or_the_pins() {
    require!("clang");
    let sandbox = with_shipped_set();
    sandbox.sh("cd crate; mv bindings/1.0 first; echo '#define tiny_LATER 1' >>tiny/tiny.h");
    ship(&sandbox);
    sandbox.sh("cd crate; mv bindings/1.0 bindings/1.4; mv first bindings/1.0");
    let is_later = |with: &Sandbox| {
        with.run(&recipe()).ok();
        sandbox.read("out/tiny.rs").contains("LATER")
    };
    let prefix = sandbox.install_tiny("site", 1, "");
    sandbox.sh("sed -i 's/^Version: .*/Version: 1.4.2/' site/lib/pkgconfig/tiny.pc");
    let on_site = sandbox.env("PKG_CONFIG_PATH", Path::new(&prefix).join("lib/pkgconfig"));
    assert!(!is_later(&sandbox) && is_later(&sandbox.env("SYSFORGE_TINY_SERIES", "v1.4.1")));
    assert!(is_later(&on_site) && !is_later(&on_site.env("SYSFORGE_TINY_SERIES", "1.0")));
    sandbox
        .env("SYSFORGE_TINY_SERIES", "2")
        .run(&recipe())
        .fails(&["SYSFORGE_TINY_SERIES", "only for 1.0, 1.4"]);
}

/// Installs `LIBRARY` under `site`, where `tiny_value` returns 2, and a `tiny` under `other`.
fn with_installations() -> Sandbox {
    let sandbox = with_shipped_set();
    sandbox
        .write("library.c", LIBRARY)
        .write("versions", "V1 { }; V2 { global: tiny_*; local: *; } V1;");
    sandbox.install_tiny("other", 9, "");
    sandbox.install_tiny("site", 1, "");
    sandbox.sh("cc -shared -fPIC library.c -Wl,--version-script=versions,-soname,libtiny.so.1 -o site/lib/libtiny.so.1");
    sandbox.env("TINY_DIR", sandbox.path("site"))
}

#[test]
fn a_named_installation_is_where_the_program_looks_first() {
    require!("clang");
    let sandbox = with_installations();
    let run = sandbox.run(&recipe()).ok();
    assert_eq!(run.meta("dlopen"), "1");
    let program = sandbox.rust_program(&run, PROGRAM, &loader_flags());
    let value = || {
        let mut command = Command::new(&program);
        command.env("LD_LIBRARY_PATH", sandbox.path("other/lib"));
        Run::of(&mut command).ok().stdout.lines().nth(1).unwrap()[..1].to_owned()
    };
    assert_eq!(value(), "2");

    sandbox
        .env("SYSFORGE_TINY_SERIES", "1.4")
        .run(&recipe())
        .fails(&["SYSFORGE_TINY_SERIES", "is version 1.0"]);
    sandbox.sh("sed -i 's/^int tiny_value/double tiny_value/' site/include/tiny.h");
    sandbox.run(&recipe()).fails(&["`tiny_value`"]);

    // The program has been taken to a machine that lacks the directory.
    sandbox.sh("rm -r site/lib");
    assert_eq!(value(), "9");
    sandbox.run(&recipe()).fails(&["TINY_DIR"]);
}

#[test]
fn a_user_can_ask_for_a_dynamic_link() {
    require!("clang");
    let run = with_installations()
        .env("TINY_STATIC", "0")
        .run(&recipe())
        .ok();
    assert_eq!(run.directives("rustc-link-lib"), ["dylib=tiny"]);
    assert!(run.directives("metadata=dlopen").is_empty());
}
