//! Links an empty program with further arguments, in the way that the real program will be linked.
//!
//! rustc makes the link, since only it knows which linker it has the compiler run, and with which
//! options. The target's C compiler stands in for MSVC, Apple's systems and WebAssembly, and in a
//! cross build for which Cargo names no compiler as the linker.

use crate::error::Result;
use crate::host::command::{Command, response_file};
use crate::host::{cargo, fs};
use crate::platform::{Language, Platform, Target, rustflags};
use std::path::Path;

/// Linking the standard library would take most of the time, and would show nothing more.
const RUST_PROGRAM: &str = "#![no_std]
#![no_main]
#[unsafe(no_mangle)]
extern \"C\" fn main() -> i32 { 0 }
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
";

/// How rustc starts each note below its error, and indents the note's further lines.
const NOTE: &str = "  = note: ";

pub(super) enum Outcome {
    Linked,
    /// What the linker printed.
    Failed(String),
}

/// Links in the empty directory `dir`. `words` are for gcc, or with MSVC for link.exe.
pub(super) fn link(platform: &Platform, dir: &Path, words: &[String]) -> Result<Outcome> {
    if rustflags::linker_driver(&platform.target).is_some()
        && let Some(outcome) = link_with_rustc(&platform.target, dir, words)?
    {
        return Ok(outcome);
    }
    link_with_c_compiler(platform, dir, words)
}

/// Only rustc knows which linker it has the compiler run, and with which options. The result is
/// `None` if rustc did not get as far as linking, as with a target that has no standard library.
fn link_with_rustc(target: &Target, dir: &Path, words: &[String]) -> Result<Option<Outcome>> {
    fs::write(&dir.join("main.rs"), RUST_PROGRAM)?;
    let mut text = String::new();
    for word in words {
        text += &quoted(word, false);
    }
    let file = response_file(&dir.join("words"), &text, false)?;
    let mut rustc = Command::rustc().args(cargo::rustflags());
    if let Some(linker) = rustflags::chosen_linker() {
        rustc = rustc.arg(format!("-Clinker={linker}"));
    }
    // rustc stays in the script's directory, where rustup has chosen the toolchain.
    let output = rustc
        .args(["--edition=2024", "--target", target.triple()])
        .args(["-Awarnings", "-Cpanic=abort", "-Cdefault-linker-libraries"])
        .arg(format!("-Clink-arg={file}"))
        .arg(dir.join("main.rs"))
        .arg("--out-dir")
        .arg(dir)
        .output();
    Ok(match output {
        Ok(output) if output.status.success() => Some(Outcome::Linked),
        Ok(output) => linker_output(&String::from_utf8_lossy(&output.stderr)).map(Outcome::Failed),
        Err(_) => None,
    })
}

/// What the linker printed, from rustc's `report` of a failed link.
fn linker_output(report: &str) -> Option<String> {
    // rustc says this where it cannot start the linker.
    if let Some(start) = report.find("error: linker `") {
        return Some(report[start..].to_owned());
    }
    let (_, notes) = report.split_once("error: linking with `")?;
    let mut text = String::new();
    // The first note is the linker's command.
    for note in notes.split(&format!("\n{NOTE}")).skip(2) {
        if !note.starts_with("some arguments are omitted") {
            text += &note.replace(&format!("\n{}", " ".repeat(NOTE.len())), "\n");
            text.push('\n');
        }
    }
    Some(text)
}

/// The target's C compiler stands in for rustc, since cc has given it the SDK and the target.
fn link_with_c_compiler(platform: &Platform, dir: &Path, words: &[String]) -> Result<Outcome> {
    let target = &platform.target;
    let compiler = platform.compiler(Language::C)?;
    fs::write(&dir.join("main.c"), "int main(void) { return 0; }\n")?;
    // A large library has more symbols than a command line holds, so the words go in a file.
    let is_cl = compiler.is_like_msvc();
    let mut text = program_kind_flags(target).to_owned();
    if target.may_use_gnu_ld() {
        text += "-Wl,--gc-sections ";
    }
    // For MSVC the words are link.exe's own, and the compiler has to pass them on.
    if target.is_msvc() && is_cl {
        text += &quoted("-link", is_cl);
    }
    for word in &[words.to_vec(), cargo::codegen_options("link-arg")].concat() {
        if target.is_msvc() && !is_cl {
            text += &quoted("-Xlinker", is_cl);
        }
        text += &quoted(word, is_cl);
    }
    let file = response_file(&dir.join("words"), &text, is_cl)?;
    let mut command = compiler.command()?.args(["main.c", &file]).dir(dir);
    let output = command.output()?;
    if output.status.success() {
        return Ok(Outcome::Linked);
    }
    let printed = [output.stderr, output.stdout].concat();
    Ok(Outcome::Failed(
        String::from_utf8_lossy(&printed).into_owned(),
    ))
}

/// The flags that make the same kind of program as rustc will: static, position-independent or not.
fn program_kind_flags(target: &Target) -> &'static str {
    if target.is_bare_wasm() {
        return "-nostdlib -Wl,--no-entry ";
    }
    if target.is_fully_static() {
        return "-static ";
    }
    if target.os() != "linux" {
        return "";
    }
    match cargo::codegen_options("relocation-model").last() {
        // The position-independent models are `pic`, which is the default, and `pie`.
        Some(model) if !model.starts_with("pi") => "-fno-PIE -no-pie ",
        _ => "-fPIE -pie ",
    }
}

/// A word for a response file, in quotes and with a space after it.
fn quoted(word: &str, is_for_cl: bool) -> String {
    let mut pieces = Vec::new();
    for piece in word.split('"') {
        if is_for_cl {
            // To `cl`, backslashes are escapes only directly before a quote.
            let last_backslashes = &piece[piece.trim_end_matches('\\').len()..];
            pieces.push(format!("{piece}{last_backslashes}"));
        } else {
            pieces.push(piece.replace('\\', r"\\"));
        }
    }
    format!("\"{}\" ", pieces.join("\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_never_escapes_the_closing_quote() {
        assert_eq!(quoted(r"C:\a b\", true), r#""C:\a b\\" "#);
        assert_eq!(quoted(r#"a\"b"#, true), r#""a\\\"b" "#);
        assert_eq!(quoted(r#"\a"b\"#, false), r#""\\a\"b\\" "#);
    }

    #[test]
    fn the_linkers_lines_are_read_from_rustcs_notes() {
        let mut rng = testkit::Rng(43);
        for _ in 0..200 {
            let mut lines = Vec::new();
            for _ in 0..=rng.below(4) {
                lines.push(rng.pick(&["ld: cannot find -lz", ">>> é.o", "  a = note: b"]));
            }
            let report = format!(
                "{}error: linking with `cc` failed\n  |\n{NOTE} \"cc\" \"not found\"\n{}{NOTE}{}",
                rng.pick(&["", "warning: x\n  = note: y\n"]),
                rng.pick(&["", "  = note: some arguments are omitted. use it\n"]),
                lines.join("\n          ")
            );
            assert_eq!(linker_output(&report).unwrap(), lines.join("\n") + "\n");
        }
        assert_eq!(linker_output("error[E0463]: can't find crate"), None);
    }
}
