//! The value of an integer constant in a header.

use crate::error::{Result, bail, error};
use crate::host::toolchain::{Compiler, Language};
use crate::host::{cargo, compile, fs};
use crate::installed::{Installed, Obtained};

/// The compiler writes the value into an object file as text after this, so nothing has to be run.
const MARK: &str = "sysforge-value:";
const DIGITS: usize = 16;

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
        let Some(value) = self.evaluate(header, expression)? else { return Ok(None) };
        T::try_from(value).map(Some).map_err(|_| {
            let wanted = std::any::type_name::<T>();
            error!(Config, "{expression} in {header} is {value}, which {wanted} cannot hold; read it as a wider type")
        })
    }

    fn evaluate(&self, header: &str, expression: &str) -> Result<Option<i128>> {
        let include = format!("#include <{header}>\n");
        let mut failures = Vec::new();
        for language in [Language::C, Language::Cxx] {
            if let Ok(object) = self.compile(&format!("{include}{}", probe(expression)), language) {
                return read_value(&object).map(Some);
            }
            match self.compile(&include, language) {
                Ok(_) => return Ok(None),
                Err(error) => failures.push(error),
            }
        }
        Err(failures.remove(0).context(format!("cannot read {expression} from {header} of {}: ", self.name)))
    }

    /// The object file of `code`.
    fn compile(&self, code: &str, language: Language) -> Result<Vec<u8>> {
        let scratch = fs::Scratch::new(&cargo::own_dir("constants")?)?;
        let source = scratch.path().join(if language == Language::C { "value.c" } else { "value.cc" });
        let object = source.with_extension("o");
        fs::write(&source, code)?;
        let command = Compiler::find(language)?.command()?.args(self.compile_flags());
        command.args(["-w", "-fno-lto", "-MD", "-c"]).arg(&source).arg("-o").arg(&object).read()?;
        for input in compile::read_depfile(&fs::read_text(&object.with_extension("d"))?) {
            cargo::watch_path(&input);
        }
        fs::read(&object)
    }
}

/// C for an array that holds the mark, a sign and the hex digits of the value.
fn probe(expression: &str) -> String {
    let mut items: Vec<String> = MARK.chars().map(|letter| format!("'{letter}'")).collect();
    items.push("SF_VALUE < 0 ? '-' : '+'".to_owned());
    items.extend((0..DIGITS).rev().map(|place| format!("SF_HEX(SF_MAGNITUDE >> {} & 15)", 4 * place)));
    // An enumerator must be constant, and `%` takes only integers.
    format!(
        "#define SF_VALUE ({expression})\n\
         #define SF_MAGNITUDE (SF_VALUE < 0 ? 0ULL - (unsigned long long)SF_VALUE : (unsigned long long)SF_VALUE)\n\
         #define SF_HEX(digit) (char)((digit) < 10 ? '0' + (digit) : 'a' + (digit) - 10)\n\
         enum {{ sysforge_is_constant = SF_VALUE % 1 }};\n\
         char sysforge_value[] = {{ {} }};\n",
        items.join(", ")
    )
}

fn read_value(object: &[u8]) -> Result<i128> {
    let text = String::from_utf8_lossy(object);
    let number = text.split_once(MARK).and_then(|(_, rest)| rest.get(..=DIGITS));
    match number.and_then(|number| i128::from_str_radix(number, 16).ok()) {
        Some(value) => Ok(value),
        None => bail!(Build, "the compiler's object file holds no data; remove flags such as -emit-llvm from CFLAGS"),
    }
}
