//! Reading the value of an integer constant in a header, without running anything.
//!
//! The compiler gets an array with one string for each bit of the value, and keeps only the strings
//! of the bits that are set. They can be read from its output for any target.

use super::{Installed, Obtained};
use crate::error::{Result, bail};
use crate::host::command::Command;
use crate::host::{cargo, fs, watches};
use crate::platform::{Compiler, Language, Platform};
use std::path::Path;

/// The string for a bit is this, the bit's number and a dot.
const BIT: &str = "sysforge-bit-";
const NEGATIVE: &str = "sysforge-negative";
/// This string is never used. A compiler that keeps it also keeps the strings of all the bits.
const UNUSED: &str = "sysforge-unused";

impl Installed {
    /// The value of a macro, an enumerator or another integer constant expression, as the target's
    /// compiler sees it after including `header`. It works when cross-compiling.
    ///
    /// The result is `None` if the header has no such constant, or there are only declarations.
    /// A value that `T` cannot hold is an error.
    ///
    /// ```no_run
    /// # let zlib = sysforge::Library::new("zlib", "1.3.1").link()?;
    /// let version: Option<u32> = zlib.integer("zlib.h", "ZLIB_VERNUM")?;
    /// let size: Option<usize> = zlib.integer("zlib.h", "sizeof(z_stream)")?;
    /// # Ok::<(), sysforge::Error>(())
    /// ```
    pub fn integer<T: TryFrom<i128>>(&self, header: &str, expression: &str) -> Result<Option<T>> {
        if self.obtained == Obtained::None {
            return Ok(None);
        }
        let Some(value) = self.evaluate(header, expression, &[])? else {
            return Ok(None);
        };
        match T::try_from(value) {
            Ok(value) => Ok(Some(value)),
            Err(_) => bail!(
                Config,
                "{expression} in {header} is {value}, which {} cannot hold; \
                 read it as a wider type",
                std::any::type_name::<T>()
            ),
        }
    }

    /// Like [`integer`](Self::integer), with further `flags` for the compiler.
    pub(crate) fn evaluate(
        &self,
        header: &str,
        expression: &str,
        flags: &[String],
    ) -> Result<Option<i128>> {
        let include = format!("#include <{header}>\n");
        let code = format!("{include}{}", probe(expression));
        let mut failures = Vec::new();
        for language in [Language::C, Language::Cxx] {
            if let Ok(assembly) = self.compile(&code, language, flags) {
                return read_value(&String::from_utf8_lossy(&assembly)).map(Some);
            }
            // If the header compiles by itself, the expression is no constant in it. Otherwise the
            // header may be for C++ only.
            match self.compile(&include, language, flags) {
                Ok(_) => return Ok(None),
                Err(error) => failures.push(error),
            }
        }
        let context = format!("cannot read {expression} from {header} of {}: ", self.name);
        Err(failures.remove(0).context(context))
    }

    /// The assembly text of `code`, or its object where the compiler needs no assembler for that.
    fn compile(&self, code: &str, language: Language, own_flags: &[String]) -> Result<Vec<u8>> {
        let scratch = fs::Scratch::new(&cargo::own_dir("constants")?)?;
        let name = if language == Language::C {
            "value.c"
        } else {
            "value.cc"
        };
        let source = scratch.path().join(name);
        let assembly = source.with_extension("s");
        let depfile = source.with_extension("d");
        fs::write(&source, code)?;

        let compiler = Platform::current()?.compiler(language)?;
        let mut flags = self.compile_flags();
        flags.extend_from_slice(own_flags);
        flags.push("-w".to_owned());
        let mut listing_flags = flags.clone();
        listing_flags.append(&mut compiler.header_list_flags(&depfile));
        let report = assembly_command(&compiler, &listing_flags, &source, &assembly)?.read()?;
        for header in compiler.headers_read(&depfile, &report) {
            watches::watch_installed(&header);
        }
        // zig's clang writes either the list of headers or the assembly.
        if !assembly.exists() {
            assembly_command(&compiler, &flags, &source, &assembly)?.read()?;
        }
        fs::read(&assembly)
    }
}

/// Link-time optimisation is turned off, because the strings cannot be read from its output.
fn assembly_command(
    compiler: &Compiler,
    flags: &[String],
    source: &Path,
    output: &Path,
) -> Result<Command> {
    let command = compiler.command()?.args(flags);
    if compiler.is_like_msvc() {
        let files = compiler.object_arguments(source, output);
        return Ok(command.args(["-O1", "-GL-"]).args(files));
    }
    Ok(command
        .args(["-fno-lto", "-S"])
        .arg(source)
        .arg("-o")
        .arg(output))
}

/// C for an array of the strings that spell the sign and the magnitude of the value.
fn probe(expression: &str) -> String {
    let mut items = format!("SF_VALUE < 0 ? \"{NEGATIVE}\" : \"\", 0 ? \"{UNUSED}\" : \"\"");
    for bit in 0..u64::BITS {
        items += &format!(", SF_MAGNITUDE >> {bit} & 1 ? \"{BIT}{bit}.\" : \"\"");
    }
    // The enum fails for all but an integer constant: an enumerator must be constant, and `%` takes
    // only integers.
    format!(
        "#define SF_VALUE ({expression})\n\
         #define SF_MAGNITUDE \
         (SF_VALUE < 0 ? 0ULL - (unsigned long long)SF_VALUE : (unsigned long long)SF_VALUE)\n\
         enum {{ sysforge_is_constant = SF_VALUE % 1 }};\n\
         const char *sysforge_value[] = {{ {items} }};\n"
    )
}

fn read_value(assembly: &str) -> Result<i128> {
    if assembly.contains(UNUSED) {
        bail!(
            Unsupported,
            "this compiler's output does not show the values of constants; \
             use gcc, clang or clang-cl"
        );
    }
    let mut value = 0;
    for bit in 0..u64::BITS {
        if assembly.contains(&format!("{BIT}{bit}.")) {
            value |= 1 << bit;
        }
    }
    if assembly.contains(NEGATIVE) {
        value = -value;
    }
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_is_read_from_its_strings() {
        let mut rng = testkit::Rng(1);
        for _ in 0..200 {
            let mut assembly = String::new();
            let mut value = 0_i128;
            for _ in 0..rng.below(40) {
                let bit = rng.below(64);
                assembly += &format!("\t.string \"{BIT}{bit}.\"\n");
                value |= 1 << bit;
            }
            assert_eq!(read_value(&assembly).unwrap(), value);
            assert_eq!(read_value(&(assembly + NEGATIVE)).unwrap(), -value);
        }
    }
}
