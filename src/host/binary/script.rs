//! Reads the linker scripts that stand for a library, such as `libncurses.so` on Debian.

use super::start_of;
use std::path::{Path, PathBuf};

/// What a linker script has the linker read.
#[derive(Debug, PartialEq)]
pub(crate) enum ScriptInput {
    File(String),
    /// What follows `-l`.
    Library(String),
}

/// The inputs of the script at `path`. A file that is no script has none.
pub(crate) fn script_inputs(path: &Path) -> Vec<ScriptInput> {
    let start = start_of(path, 8192).unwrap_or_default();
    match std::str::from_utf8(&start) {
        // An archive starts with `!`, and an ELF file with 0x7f.
        Ok(text) if !text.starts_with(['!', '\x7f']) => parse(text),
        _ => Vec::new(),
    }
}

/// The first existing file that a linker script names, or else `path` itself.
pub(crate) fn behind_script(path: &Path) -> PathBuf {
    for input in &script_inputs(path) {
        if let ScriptInput::File(name) = input {
            let file = path.with_file_name(name);
            if file.is_file() {
                return file;
            }
        }
    }
    path.to_owned()
}

/// The arguments of the `INPUT` and `GROUP` commands.
fn parse(script: &str) -> Vec<ScriptInput> {
    let spaced = without_comments(script)
        .replace('(', " ( ")
        .replace(')', " ) ")
        .replace(',', " ");
    let mut inputs = Vec::new();
    let mut depth = 0;
    let mut lists_inputs = false;
    for word in &shlex::split(&spaced).unwrap_or_default() {
        match word.as_str() {
            "(" => depth += 1,
            ")" => depth -= 1,
            command if depth == 0 => lists_inputs = command == "INPUT" || command == "GROUP",
            name if lists_inputs && name != "AS_NEEDED" => inputs.push(input_named(name)),
            _ => {}
        }
    }
    inputs
}

fn input_named(word: &str) -> ScriptInput {
    if let Some(file_name) = word.strip_prefix("-l:") {
        ScriptInput::File(file_name.to_owned())
    } else if let Some(library) = word.strip_prefix("-l") {
        ScriptInput::Library(library.to_owned())
    } else {
        ScriptInput::File(word.to_owned())
    }
}

fn without_comments(script: &str) -> String {
    let mut pieces = script.split("/*");
    let mut code = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        if let Some((_comment, rest)) = piece.split_once("*/") {
            code.push(' ');
            code += rest;
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inputs_are_found_among_comments_and_other_commands() {
        let file = |name: &str| ScriptInput::File(name.to_owned());
        let gaps = [" ", "\n", ", ", "/* INPUT(é.a) */"];
        let mut rng = testkit::Rng(13);
        for _ in 0..300 {
            let mut script = String::new();
            let mut expected = Vec::new();
            for _ in 0..rng.below(4) {
                script += rng.pick(&["", "OUTPUT_FORMAT(elf64-x86-64)", "/* GNU ld script */"]);
                script += rng.pick(&["INPUT(", "GROUP ( "]);
                for _ in 0..rng.below(4) {
                    let (text, input) = match rng.below(5) {
                        0 => ("-lm", ScriptInput::Library("m".to_owned())),
                        1 => ("-l:libb.a", file("libb.a")),
                        2 => ("\"/a b/libc.a\"", file("/a b/libc.a")),
                        3 => ("AS_NEEDED(libd.so.1)", file("libd.so.1")),
                        _ => ("libe.so", file("libe.so")),
                    };
                    script += text;
                    script += rng.pick(&gaps);
                    expected.push(input);
                }
                script += ")";
            }
            assert_eq!(parse(&script), expected, "{script}");
            // Only the start of a file is read, so a script may be cut anywhere.
            if let Some(start) = script.get(..rng.below(script.len() + 1)) {
                parse(start);
            }
        }
    }
}
