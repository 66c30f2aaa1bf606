//! A recipe in the making, and its text.

use super::api::Define;
use super::source::Source;
use std::fmt;

pub struct Draft {
    pub name: String,
    pub version: String,
    pub licence: Option<String>,
    pub source: Source,
    /// `None` installs the source as it is.
    pub build: Option<Build>,
    /// pkg-config modules, each with its range.
    pub modules: Vec<String>,
    /// For finding a system library that has no module.
    pub required_header: Option<String>,
    pub dependencies: Vec<Dependency>,
    pub libs: Vec<String>,
    pub system_libs: Vec<String>,
    pub is_cxx: bool,
    /// What the bindings are made from.
    pub headers: Vec<String>,
    pub define: Option<Define>,
    /// Items on which bindgen and the compiler disagree.
    pub blocked: Vec<String>,
    pub has_shim: bool,
}

/// A library of the system's.
#[derive(Clone)]
pub struct Dependency {
    pub module: String,
    pub version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    CMake,
    Autotools,
    Meson,
    Make,
    Cc,
}

#[derive(Clone, PartialEq)]
pub struct Build {
    pub system: System,
    /// Empty at the top of the source.
    pub subdir: String,
    pub calls: Vec<Call>,
    /// Whether it takes its archives from where make leaves them. Its calls then wait for a run of make.
    pub collects_archives: bool,
}

/// One call of a build's setter.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    TurnOff(String),
    Arg(String),
    Autoreconf,
    InSource,
    ArchivesOnly,
    /// A flag for the compiler, which the library takes and not its build.
    Flag(&'static str),
    /// Any other, as Rust has it, from the dot on.
    Other(String),
}

impl Call {
    /// A setter whose arguments are all texts.
    pub fn to(setter: &str, arguments: &[&str]) -> Self {
        let arguments: Vec<String> = arguments
            .iter()
            .map(|argument| format!("{argument:?}"))
            .collect();
        Self::Other(format!(".{setter}({})", arguments.join(", ")))
    }
}

impl Build {
    /// The library's call for the compiler's flags, if there are any.
    pub fn flags_call(&self, is_cxx: bool) -> String {
        let flags: Vec<&str> = self
            .calls
            .iter()
            .filter_map(|call| {
                if let Call::Flag(flag) = call {
                    Some(*flag)
                } else {
                    None
                }
            })
            .collect();
        if flags.is_empty() {
            String::new()
        } else {
            format!(".{}({flags:?})", if is_cxx { "cxxflags" } else { "cflags" })
        }
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}::new()", self.system)?;
        if !self.subdir.is_empty() {
            write!(f, ".subdir({:?})", self.subdir)?;
        }
        let (mut turned_off, mut arguments) = (Vec::new(), Vec::new());
        for call in &self.calls {
            match call {
                Call::TurnOff(name) => turned_off.push(name),
                Call::Arg(argument) => arguments.push(argument),
                Call::Autoreconf => f.write_str(".autoreconf()")?,
                Call::InSource => f.write_str(".in_source()")?,
                Call::ArchivesOnly => f.write_str(".archives_only()")?,
                Call::Flag(_) => {}
                Call::Other(text) => f.write_str(text)?,
            }
        }
        if !turned_off.is_empty() {
            write!(f, ".turn_off({turned_off:?})")?;
        }
        match arguments[..] {
            [] => Ok(()),
            [argument] => write!(f, ".arg({argument:?})"),
            _ => write!(f, ".args({arguments:?})"),
        }
    }
}

impl Draft {
    pub fn new(name: String, version: String, source: Source) -> Self {
        Self {
            name,
            version,
            licence: None,
            source,
            build: None,
            modules: Vec::new(),
            required_header: None,
            dependencies: Vec::new(),
            libs: Vec::new(),
            system_libs: Vec::new(),
            is_cxx: false,
            headers: Vec::new(),
            define: None,
            blocked: Vec::new(),
            has_shim: false,
        }
    }

    /// The name as C and Rust can have it.
    pub fn identifier(&self) -> String {
        self.name.to_lowercase().replace('-', "_")
    }

    /// The crate, as Rust code names it.
    pub fn crate_root(&self) -> String {
        format!("{}_sys", self.name.replace('-', "_"))
    }

    /// The crate's `build.rs`, for rustfmt to lay out.
    pub fn script(&self) -> String {
        let mut ending = String::new();
        if self.has_shim {
            ending += &format!(
                "lib.link_shim(\"{}-shim\", Cc::new().files([\"src/shim.cc\"]))?;\n",
                self.name
            );
        }
        ending += "Bindings::new(&lib)";
        ending += &match &self.headers[..] {
            [header] => format!(".header({header:?})"),
            headers => format!(".headers({headers:?})"),
        };
        ending.extend(
            self.define
                .iter()
                .map(|Define { name, value }| format!(".clang_arg(\"-D{name}={value}\")")),
        );
        if !self.blocked.is_empty() {
            ending += &format!(".block({:?})", self.blocked.join("|"));
        }
        self.script_with(
            ".follow_features().link()",
            &(ending + ".portable().follow_features().write(\"bindings.rs\")"),
        )
    }

    /// A `build.rs` that only builds the source, and writes the prefix's path into the file `report`.
    pub fn trial_script(&self, report: &str) -> String {
        let write = format!(
            "std::fs::write({report:?}, lib.root().unwrap().as_os_str().as_encoded_bytes()).unwrap();"
        );
        self.script_with(
            ".prefer_source(true).resolve()",
            &format!("{write}\nOk(())"),
        )
    }

    fn script_with(&self, last_calls: &str, ending: &str) -> String {
        let mut types = vec![
            self.source.type_name().to_owned(),
            "Bindings".to_owned(),
            "Library".to_owned(),
        ];
        types.extend(self.build.iter().map(|build| format!("{:?}", build.system)));
        types.extend(self.has_shim.then(|| "Cc".to_owned()));
        types.sort();
        types.dedup();
        let mut text = format!("use sysforge::{{{}}};\n\n", types.join(", "));

        let mut source = self.source.expression();
        if let [(first, _), (second, _)] = self.source.arguments()[..] {
            source = format!(
                "{}::new({first}, {second}){}",
                self.source.type_name(),
                self.source.calls()
            );
            text.extend(
                self.source
                    .arguments()
                    .iter()
                    .map(|(name, value)| format!("const {name}: &str = {value:?};\n")),
            );
        }
        text += "\nfn main() -> sysforge::Result<()> {\n";
        let mut build = self.build.as_ref().map(Build::to_string);
        // In the chain, rustfmt would give each of a long build's calls a line.
        if let Some(long) = build.as_mut().filter(|build| build.len() > 98) {
            text += &format!(
                "let build = {};\n",
                std::mem::replace(long, "build".to_owned())
            );
        }

        text += &format!(
            "let lib = Library::new({:?}, {:?})",
            self.name, self.version
        );
        text.extend(
            self.licence
                .iter()
                .map(|licence| format!(".license({licence:?})")),
        );
        text.extend(
            self.modules
                .iter()
                .map(|module| format!(".pkg_config({module:?})")),
        );
        text.extend(
            (self.modules.is_empty() && self.required_header.is_some())
                .then_some(".search_system()"),
        );
        text.extend(
            self.required_header
                .iter()
                .map(|header| format!(".require_header({header:?})")),
        );
        text += &format!(".source({source})");
        for Dependency { module, version } in &self.dependencies {
            text += &format!(
                ".depends_on(Library::new({module:?}, {version:?}).pkg_config({module:?}))"
            );
        }
        text.extend(build.map(|build| format!(".build_with({build})")));
        text.extend(self.build.iter().map(|build| build.flags_call(self.is_cxx)));
        text.extend((!self.libs.is_empty()).then(|| format!(".libs({:?})", self.libs)));
        text.extend(
            (!self.system_libs.is_empty()).then(|| format!(".system_libs({:?})", self.system_libs)),
        );
        text.extend(
            (self.is_cxx
                && !self
                    .build
                    .as_ref()
                    .is_some_and(|build| build.system == System::Cc))
            .then_some(".cxx()"),
        );
        text + &format!("{last_calls}?;\n{ending}\n}}\n")
    }
}
