//! The value of an integer constant in a header.

use super::{Installed, Obtained};
use crate::error::{Result, bail, error};
use crate::host::{cargo, fs, watches};
use crate::platform::{Language, Platform};

/// The compiler keeps one string for each bit that is set, so nothing has to be assembled or run.
const BIT: &str = "sysforge-bit-";
const NEGATIVE: &str = "sysforge-negative";
/// Shows a compiler that also keeps the strings that it does not use.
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
        T::try_from(value).map(Some).map_err(|_| {
            let wanted = std::any::type_name::<T>();
            error!(Config, "{expression} in {header} is {value}, which {wanted} cannot hold; read it as a wider type")
        })
    }

    /// `flags` are for the compiler.
    pub(crate) fn evaluate(
        &self,
        header: &str,
        expression: &str,
        flags: &[String],
    ) -> Result<Option<i128>> {
        let include = format!("#include <{header}>\n");
        let mut failures = Vec::new();
        for language in [Language::C, Language::Cxx] {
            if let Ok(assembly) =
                self.compile(&format!("{include}{}", probe(expression)), language, flags)
            {
                return read_value(&String::from_utf8_lossy(&assembly)).map(Some);
            }
            match self.compile(&include, language, flags) {
                Ok(_) => return Ok(None),
                Err(error) => failures.push(error),
            }
        }
        Err(failures.remove(0).context(format!(
            "cannot read {expression} from {header} of {}: ",
            self.name
        )))
    }

    /// The assembly text of `code`, or its object where the compiler needs no assembler for that.
    fn compile(&self, code: &str, language: Language, own_flags: &[String]) -> Result<Vec<u8>> {
        let scratch = fs::Scratch::new(&cargo::own_dir("constants")?)?;
        let source = scratch.path().join(if language == Language::C {
            "value.c"
        } else {
            "value.cc"
        });
        let assembly = source.with_extension("s");
        fs::write(&source, code)?;
        let (compiler, depfile) = (
            Platform::current()?.compiler(language)?,
            source.with_extension("d"),
        );
        let compile = |flags: &[String]| {
            let command = compiler
                .command()?
                .args(self.compile_flags())
                .args(own_flags)
                .arg("-w")
                .args(flags);
            if compiler.is_like_msvc() {
                return command
                    .args(["-O1", "-GL-"])
                    .args(compiler.object_arguments(&source, &assembly))
                    .read();
            }
            command
                .args(["-fno-lto", "-S"])
                .arg(&source)
                .arg("-o")
                .arg(&assembly)
                .read()
        };
        let output = compile(&compiler.header_list_flags(&depfile))?;
        compiler
            .headers_read(&depfile, &output)
            .iter()
            .for_each(|header| watches::watch_installed(header));
        // zig's clang writes either the list of headers or the assembly.
        if !assembly.exists() {
            compile(&[])?;
        }
        fs::read(&assembly)
    }
}

/// C for an array of the strings that spell the sign and the magnitude of the value.
fn probe(expression: &str) -> String {
    let mut items = vec![
        format!("SF_VALUE < 0 ? \"{NEGATIVE}\" : \"\""),
        format!("0 ? \"{UNUSED}\" : \"\""),
    ];
    items.extend(
        (0..u64::BITS).map(|bit| format!("SF_MAGNITUDE >> {bit} & 1 ? \"{BIT}{bit}.\" : \"\"")),
    );
    // An enumerator must be constant, and `%` takes only integers.
    format!(
        "#define SF_VALUE ({expression})\n\
         #define SF_MAGNITUDE (SF_VALUE < 0 ? 0ULL - (unsigned long long)SF_VALUE : (unsigned long long)SF_VALUE)\n\
         enum {{ sysforge_is_constant = SF_VALUE % 1 }};\n\
         const char *sysforge_value[] = {{ {} }};\n",
        items.join(", ")
    )
}

fn read_value(assembly: &str) -> Result<i128> {
    if assembly.contains(UNUSED) {
        bail!(
            Unsupported,
            "this compiler's output does not show the values of constants; use gcc, clang or clang-cl"
        );
    }
    let set_bits = (0..u64::BITS).filter(|bit| assembly.contains(&format!("{BIT}{bit}.")));
    let magnitude: i128 = set_bits.map(|bit| 1 << bit).sum();
    Ok(if assembly.contains(NEGATIVE) {
        -magnitude
    } else {
        magnitude
    })
}
