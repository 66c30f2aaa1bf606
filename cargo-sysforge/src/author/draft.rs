//! This file holds what is known of a recipe so far, and writes that as a `build.rs`.

use super::api::Define;
use super::build_draft::{BuildDraft, BuildSystem};
use super::source::PinnedSource;
use std::collections::BTreeSet;

/// rustfmt breaks a chain of calls that is longer than this.
const CHAIN_WIDTH: usize = 60;

/// A recipe in the making.
pub struct Draft {
    pub name: String,
    /// This is empty while the version is unknown.
    pub version: String,
    pub licence: Option<String>,
    pub source: PinnedSource,
    /// `None` installs the source as it is.
    pub build: Option<BuildDraft>,
    /// The library's pkg-config modules, each with its range of versions.
    pub modules: Vec<String>,
    /// The header by which a system's copy is found, if the library has no module.
    pub required_header: Option<String>,
    pub dependencies: Vec<SystemDependency>,
    pub libs: Vec<String>,
    pub system_libs: Vec<String>,
    pub is_cxx: bool,
    /// The headers from which the bindings are made.
    pub headers: Vec<String>,
    pub define: Option<Define>,
    /// Items on which bindgen and the compiler disagree.
    pub blocked: Vec<String>,
    pub has_shim: bool,
}

/// A dependency that is taken from the system, through pkg-config.
pub struct SystemDependency {
    pub module: String,
    pub version: String,
}

impl Draft {
    pub fn new(name: String, version: String, source: PinnedSource) -> Self {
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

    /// The library's name as an identifier in C and Rust.
    pub fn identifier(&self) -> String {
        self.name.to_lowercase().replace('-', "_")
    }

    /// The name that the library's file and its main header are likeliest to have.
    pub fn name_without_lib(&self) -> String {
        self.name.trim_start_matches("lib").to_owned()
    }

    /// The crate, as Rust code names it.
    pub fn crate_root(&self) -> String {
        format!("{}_sys", self.name.replace('-', "_"))
    }

    /// Whether the recipe looks for an installed library before it builds one.
    pub fn looks_at_system(&self) -> bool {
        !self.modules.is_empty() || self.required_header.is_some()
    }

    /// The crate's `build.rs`, for rustfmt to lay out.
    pub fn script(&self) -> String {
        let mut body = format!("{}.follow_features().link()?;\n", self.library_code());
        if self.has_shim {
            let shim = format!("{}-shim", self.name);
            body += &format!("lib.link_shim({shim:?}, Cc::new().files([\"src/shim.cc\"]))?;\n");
        }
        body += &self.bindings_code();
        self.script_around(&body)
    }

    /// A `build.rs` that only builds the source, and writes the prefix's path into the file
    /// `report`.
    pub fn trial_script(&self, report: &str) -> String {
        let library = self.library_code();
        self.script_around(&format!(
            "{library}.prefer_source(true).resolve()?;\n\
             let prefix = lib.root().unwrap().as_os_str();\n\
             std::fs::write({report:?}, prefix.as_encoded_bytes()).unwrap();\n\
             Ok(())"
        ))
    }

    /// A whole script, whose `main` has this `body`.
    fn script_around(&self, body: &str) -> String {
        let types = ["Bindings", "Library", self.source.type_name()];
        let mut types = BTreeSet::from(types.map(String::from));
        if let Some(build) = &self.build {
            types.insert(format!("{:?}", build.system));
        }
        if self.has_shim {
            types.insert("Cc".to_owned());
        }
        let types = Vec::from_iter(types).join(", ");

        let mut code = format!("use sysforge::{{{types}}};\n\n");
        let values = self.source.arguments();
        for (name, value) in self.source_constants().iter().zip(values) {
            code += &format!("const {name}: &str = {value:?};\n");
        }
        code + &format!("\nfn main() -> sysforge::Result<()> {{\n{body}\n}}\n")
    }

    /// The constants that hold the source's arguments. A URL and a hash are too long to stand in
    /// the chain.
    fn source_constants(&self) -> &'static [&'static str] {
        match self.source {
            PinnedSource::Archive { .. } => &["URL", "SHA256"],
            PinnedSource::Git { .. } => &["URL", "COMMIT"],
            PinnedSource::Directory(_) => &[],
        }
    }

    fn source_code(&self) -> String {
        match self.source_constants() {
            [] => self.source.expression(),
            constants => self.source.expression_with(&constants.join(", ")),
        }
    }

    /// The statement that defines `lib`, up to its last setter.
    fn library_code(&self) -> String {
        let mut code = format!(
            "let lib = Library::new({:?}, {:?})",
            self.name, self.version
        );
        if let Some(licence) = &self.licence {
            code += &format!(".license({licence:?})");
        }
        for module in &self.modules {
            code += &format!(".pkg_config({module:?})");
        }
        if let Some(header) = &self.required_header {
            if self.modules.is_empty() {
                code += ".search_system()";
            }
            code += &format!(".require_header({header:?})");
        }
        code += &format!(".source({})", self.source_code());
        for SystemDependency { module, version } in &self.dependencies {
            let library = format!("Library::new({module:?}, {version:?}).pkg_config({module:?})");
            code += &format!(".depends_on({library})");
        }
        if let Some(build) = &self.build {
            let expression = build.to_string();
            // A build that takes several lines reads better before the chain than nested in it.
            if expression.len() > CHAIN_WIDTH {
                code = format!("let build = {expression};\n{code}.build_with(build)");
            } else {
                code += &format!(".build_with({expression})");
            }
            code += &build.flags_call(self.is_cxx);
        }
        if !self.libs.is_empty() {
            code += &format!(".libs({:?})", self.libs);
        }
        if !self.system_libs.is_empty() {
            code += &format!(".system_libs({:?})", self.system_libs);
        }
        // `Cc` tells C++ by the names of its files.
        let system = self.build.as_ref().map(|build| build.system);
        if self.is_cxx && system != Some(BuildSystem::Cc) {
            code += ".cxx()";
        }
        code
    }

    fn bindings_code(&self) -> String {
        let mut code = match &self.headers[..] {
            [header] => format!("Bindings::new(&lib).header({header:?})"),
            headers => format!("Bindings::new(&lib).headers({headers:?})"),
        };
        if let Some(define) = &self.define {
            code += &format!(".clang_arg({:?})", define.flag());
        }
        if !self.blocked.is_empty() {
            code += &format!(".block({:?})", self.blocked.join("|"));
        }
        code + ".portable().follow_features().write(\"bindings.rs\")"
    }
}
