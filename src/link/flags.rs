//! Deals with the linker flags in `.pc` files, which Cargo cannot hand to dependent crates.

use crate::error::{Result, bail};
use crate::host::{cargo, directives, env};
use crate::installed::Installed;
use crate::text::wildcard;

/// The options that change only the size, speed or hardening of a program, or how its link is
/// checked. Libraries copy these from their distribution's `LDFLAGS`. Each is written with one
/// dash.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "-O*", "-z,relro", "-z,now", "-z,lazy", "-z,noexecstack", "-z,defs", "-z,text",
    "-z,*separate-code", "-z,combreloc", "-z,pack-relative-relocs", "-z,*-page-size=*", "-z,origin",
    "-sort-common*", "-sort-section*", "-hash-style*", "-build-id*", "-*gc-sections", "-Bsymbolic*",
    "-*no-undefined*", "-*allow-shlib-undefined", "-rpath-link*", "-*-new-dtags", "-exclude-libs*",
    "-*warn*", "-eh-frame-hdr", "-*relax", "-icf=*", "-compress-debug-sections*",
    "-package-metadata*", "-s", "-S", "-strip-*", "-headerpad*", "-search_paths_first",
    "-dead_strip*", "-nxcompat", "-dynamicbase", "-high-entropy-va", "-enable-auto-import",
    "-no-copy-dt-needed-entries", "-commons,use_dylibs", "-undefined-version",
];

/// The linker's own words in a compiler's flag, with one dash in front.
fn linker_words(flag: &str) -> &str {
    let words = flag.strip_prefix("-Wl,").unwrap_or(flag);
    if words.starts_with("--") {
        &words[1..]
    } else {
        words
    }
}

fn is_harmless(flag: &str) -> bool {
    // `-znow` and `-z,now` are the same option.
    let words = match linker_words(flag).strip_prefix("-z") {
        Some(keyword) => format!("-z,{}", keyword.trim_start_matches(',')),
        None => linker_words(flag).to_owned(),
    };
    HARMLESS.iter().any(|pattern| wildcard(pattern, &words))
        || (flag.starts_with("-specs=") && flag.contains("redhat-"))
}

/// Whether the user gives every program the flag, or the recipe says that they can do without.
fn is_settled(library: &Installed, flag: &str) -> bool {
    for pattern in &library.link.optional_flags {
        if wildcard(linker_words(pattern), linker_words(flag)) {
            return true;
        }
    }
    crate::text::contains(&cargo::codegen_options("link-arg"), flag)
}

fn has_links() -> bool {
    env::unwatched("CARGO_MANIFEST_LINKS").is_some()
}

/// Refuses a library that needs a flag, if this package has `links`. Such a package is there for
/// the programs of other packages, and those would never get the flag.
pub(super) fn check(library: &Installed) -> Result<()> {
    for flag in &library.link.flags {
        if is_harmless(flag) || is_settled(library, flag) || !has_links() {
            continue;
        }
        bail!(
            NotFound,
            "{} asks for the linker flag {flag}, which Cargo cannot hand on to a program.\n\
             Add `-C link-arg={flag}` to RUSTFLAGS. If programs can do without it, \
             the recipe can name it in `optional_linker_flags`.",
            library.name
        );
    }
    Ok(())
}

/// Gives the flags to this package's own programs.
pub(super) fn pass_on(library: &Installed) -> Result<()> {
    for flag in &library.link.flags {
        let is_about_dirs = flag.contains("-rpath-link") || flag.ends_with("-new-dtags");
        if !has_links() && !is_about_dirs && !is_settled(library, flag) {
            let name = &library.name;
            directives::warn(format!(
                "{name} asks for the linker flag {flag}, \
                 which reaches only this package's own programs"
            ));
        }
        directives::directive("rustc-link-arg", flag)?;
    }
    Ok(())
}
