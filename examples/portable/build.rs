//! The only line that depends on the target names the system libraries of libuv.
//! `UV_STATIC=0` and its like give shared libraries. To generate the shipped bindings again, build
//! with the `bindgen` feature, and with `SYSFORGE_SHIP_BINDINGS` set to this crate's `bindings`
//! directory.

use sysforge::{Archive, Autotools, Bindings, CMake, Cc, Library, Meson, Result};

fn main() -> Result<()> {
    let all = [
        ("uv", uv()?),
        ("yaml", yaml()),
        ("serd", serd()),
        ("xxhash", xxhash()),
        ("snappy", snappy()),
    ];
    let wanted = all
        .into_iter()
        .filter(|(feature, _)| sysforge::feature(feature));
    let linked = sysforge::link_all(wanted.map(|(_, recipe)| recipe))?;
    let Some(yaml) = linked.iter().find(|library| library.name() == "yaml") else {
        return Ok(());
    };
    Bindings::new(yaml)
        .header("yaml.h")
        .allow("yaml_parser_(initialize|set_input_string|scan|delete)|yaml_token_delete")
        .libc_types(["FILE"])
        .generate(cfg!(feature = "bindgen"))
        .write("yaml.rs")
}

fn github(repository: &str, tag: &str, sha256: &str, debian: &str) -> Archive {
    Archive::new(
        format!("https://github.com/{repository}/archive/refs/tags/{tag}.tar.gz"),
        sha256,
    )
    .debian(debian, "bookworm")
}

/// The pin is Debian's copy of the archive.
fn uv() -> Result<Library> {
    const URL: &str =
        "https://launchpad.net/debian/+archive/primary/+files/libuv1_1.44.2.orig.tar.gz";
    let archive = Archive::new(
        URL,
        "d79b4b06ef04be85fb890bf39d55942cc64c2e15fd14eaa32dae5dce94485484",
    );
    let is_windows = sysforge::target()?.is_windows();
    Ok(Library::new("uv", "1.44.2")
        .license("MIT")
        .source(archive.debian("libuv1", "bookworm"))
        .build_with(CMake::new().switch("BUILD_TESTING", false))
        // The static library is uv_a.
        .libs(["uv*"])
        .when(is_windows, |uv| {
            uv.system_libs([
                "psapi", "user32", "advapi32", "iphlpapi", "userenv", "ws2_32",
            ])
        }))
}

fn yaml() -> Library {
    Library::new("yaml", "0.2.5")
        .license("MIT")
        .source(github(
            "yaml/libyaml",
            "0.2.5",
            "fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e",
            "libyaml",
        ))
        .build_with(
            Autotools::new()
                .autoreconf()
                .build_target_in("src", "install")
                .build_target_in("include", "install"),
        )
        .libs(["yaml"])
        .require_symbol("yaml_parser_scan")
}

fn serd() -> Library {
    const URL: &str = "https://download.drobilla.net/serd-0.30.16.tar.xz";
    let archive = Archive::new(
        URL,
        "f50f486da519cdd8d03b20c9e42414e459133f5a244411d8e63caef8d9ac9146",
    );
    Library::new("serd", "0.30.16")
        .license("ISC")
        .source(archive.debian("serd", "bookworm"))
        .build_with(Meson::new().defines(["docs", "tests", "tools"].map(|part| (part, "disabled"))))
        .libs(["serd*"])
        .system_libs(["m"])
}

fn xxhash() -> Library {
    Library::new("xxhash", "0.8.1")
        .license("BSD-2-Clause")
        .source(github(
            "Cyan4973/xxHash",
            "v0.8.1",
            "3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c",
            "xxhash",
        ))
        .build_with(Cc::new().files(["xxhash.c"]).collect("xxhash.h", "include"))
        .libs(["xxhash"])
}

fn snappy() -> Library {
    // 1.1.9 marks a function always_inline without `inline`, which is an error in
    // position-independent code.
    let off = [
        "SNAPPY_BUILD_TESTS",
        "SNAPPY_BUILD_BENCHMARKS",
        "HAVE_ATTRIBUTE_ALWAYS_INLINE",
    ];
    Library::new("snappy", "1.1.9")
        .license("BSD-3-Clause")
        .source(github(
            "google/snappy",
            "1.1.9",
            "75c1fbb3d618dd3a0483bff0e26d0a92b495bbe5059c8b4f1c962b478b6e06e7",
            "snappy",
        ))
        .build_with(CMake::new().switches(off.map(|option| (option, false))))
        .libs(["snappy"])
        .cxx()
}
