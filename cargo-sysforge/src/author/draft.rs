//! This file holds what is known of a recipe so far, and writes that as a `build.rs`.

use super::api::{Define, LeftOutHeader};
use super::build_draft::{BuildDraft, BuildSystem, Part};
use super::dependency::{Dependency, is_related, is_same_library};
use super::failure::DisputedItem;
use super::identity;
use super::source::PinnedSource;
use std::collections::BTreeSet;

/// rustfmt breaks a chain of calls that is longer than this.
const CHAIN_WIDTH: usize = 60;

/// How many items are left out because bindgen gets them wrong, before the author is asked.
const MOST_DISPUTED: usize = 8;

/// A recipe in the making.
pub struct Draft {
    pub name: String,
    /// This is empty while the version is unknown.
    pub version: String,
    /// The crate's `links` key.
    pub links: String,
    pub licence: Option<String>,
    /// The licence texts in the crate.
    pub licence_files: Vec<String>,
    pub source: PinnedSource,
    /// Where the source has several libraries, the one that the crate is for.
    pub only_lib: Option<String>,
    /// `None` installs the source as it is.
    pub build: Option<BuildDraft>,
    /// Whether the recipe looks for an installed library before it builds one.
    pub looks_at_system: bool,
    /// The library's pkg-config modules, each with its range of versions.
    pub modules: Vec<String>,
    /// The header by which a system's copy is found, if the library has no module.
    pub required_header: Option<String>,
    pub dependencies: Vec<Dependency>,
    pub libs: Vec<String>,
    /// Those of `libs` that only some features make.
    pub optional_libs: Vec<String>,
    pub system_libs: Vec<String>,
    pub is_cxx: bool,
    /// The headers from which the bindings are always made.
    pub headers: Vec<String>,
    pub header_features: Vec<HeaderFeature>,
    /// The features that may change the headers, and that have no sets of their own.
    pub untried_features: Vec<String>,
    pub left_out_headers: Vec<LeftOutHeader>,
    pub shared_types: Vec<SharedTypes>,
    pub define: Option<Define>,
    /// The types and the other items on which bindgen and the compiler disagree.
    pub hidden: Vec<String>,
    pub blocked: Vec<String>,
    pub has_shim: bool,
    /// Whether the bindings have types of the libc crate's.
    pub uses_libc: bool,
    pub targets: Vec<TriedTarget>,
}

/// A feature that changes the installed headers.
pub struct HeaderFeature {
    pub feature: String,
    /// The headers that exist only with it.
    pub headers: Vec<String>,
}

/// The types that the bindings take from another crate.
pub struct SharedTypes {
    pub package: String,
    /// The pattern of the headers that declare them.
    pub files: String,
}

/// What has come of trying the crate for another target.
pub struct TriedTarget {
    pub triple: String,
    /// The linker that Cargo had to be given.
    pub linker: Option<String>,
    pub has_own_bindings: bool,
    pub has_run: bool,
    pub failure: Option<String>,
}

impl Draft {
    pub fn new(name: String, version: String, source: PinnedSource) -> Self {
        Self {
            links: identity::links(&name, None),
            name,
            version,
            licence: None,
            licence_files: Vec::new(),
            source,
            only_lib: None,
            build: None,
            looks_at_system: true,
            modules: Vec::new(),
            required_header: None,
            dependencies: Vec::new(),
            libs: Vec::new(),
            optional_libs: Vec::new(),
            system_libs: Vec::new(),
            is_cxx: false,
            headers: Vec::new(),
            header_features: Vec::new(),
            untried_features: Vec::new(),
            left_out_headers: Vec::new(),
            shared_types: Vec::new(),
            define: None,
            hidden: Vec::new(),
            blocked: Vec::new(),
            has_shim: false,
            uses_libc: true,
            targets: Vec::new(),
        }
    }

    /// What tells a crate for this source from one for another, wherever the source lies.
    pub fn identity_of(name: &str, version: &str, source: &PinnedSource) -> String {
        let content = source.arguments().get(1).cloned().unwrap_or_default();
        format!("{name} {version} {content}\n")
    }

    pub fn identity(&self) -> String {
        Self::identity_of(&self.name, &self.version, &self.source)
    }

    pub fn parts(&self) -> &[Part] {
        self.build.as_ref().map_or(&[], |build| &build.parts)
    }

    /// The features of the parts that are on by default.
    pub fn default_parts(&self) -> Vec<String> {
        let mut features = Vec::new();
        if let Some(build) = &self.build {
            for part in &build.parts {
                if build.state_of(part) == Some(true) {
                    features.push(part.feature.clone());
                }
            }
        }
        features
    }

    /// The dependency that provides the library `name`.
    pub fn dependency(&self, name: &str) -> Option<&Dependency> {
        [is_same_library, is_related].iter().find_map(|fits| {
            let mut all = self.dependencies.iter();
            all.find(|dependency| dependency.names.iter().any(|own| fits(own, name)))
        })
    }

    pub fn dependency_of(&self, part: &Part) -> Option<&Dependency> {
        self.dependency(&part.needs.as_ref()?.name)
    }

    /// The features that bring a dependency in. There are none if it is always needed.
    pub fn features_needing(&self, dependency: &Dependency) -> Vec<&str> {
        let mut features = Vec::new();
        for part in self.parts() {
            let needed = self.dependency_of(part);
            if needed.is_some_and(|needed| needed.names == dependency.names) {
                features.push(part.feature.as_str());
            }
        }
        features
    }

    /// The `cfg` predicate under which a dependency is used, unless it always is.
    pub fn condition_for(&self, dependency: &Dependency) -> Option<String> {
        let features = self.features_needing(dependency);
        let tests = Vec::from_iter(features.iter().map(|name| format!("feature = {name:?}")));
        match &tests[..] {
            [] => None,
            [only] => Some(only.clone()),
            _ => Some(format!("any({})", tests.join(", "))),
        }
    }

    pub fn header_feature_names(&self) -> Vec<String> {
        self.header_features
            .iter()
            .map(|own| own.feature.clone())
            .collect()
    }

    pub fn leave_out_headers(&mut self, names: &[String], reason: &'static str) {
        for name in names {
            let name = name.clone();
            self.left_out_headers.push(LeftOutHeader { name, reason });
        }
    }

    /// Keeps `items` out of the bindings, and says whether it is worth making those again.
    pub fn leave_out_disputed(&mut self, items: &[DisputedItem]) -> bool {
        let was_hidden = self.hidden.clone();
        let mut has_changed = false;
        for DisputedItem { name, is_needed } in items {
            // What others need is only hidden, unless that has not helped.
            let names = if *is_needed && !was_hidden.contains(name) {
                &mut self.hidden
            } else {
                self.hidden.retain(|hidden| hidden != name);
                &mut self.blocked
            };
            if !names.contains(name) {
                names.push(name.clone());
                has_changed = true;
            }
        }
        has_changed && self.hidden.len() + self.blocked.len() <= MOST_DISPUTED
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

    /// A `build.rs` that writes the prefixes of the dependencies that other crates build into the
    /// file `report`, each on a line.
    pub fn dependencies_script(&self, report: &str) -> String {
        let mut body = "let mut text = String::new();\n".to_owned();
        for dependency in self
            .dependencies
            .iter()
            .filter(|own| own.package().is_some())
        {
            body += &format!(
                "for dir in {}.resolve()?.lib_dirs() {{ text += &format!(\"{{}}/..\\n\", dir.display()); }}\n",
                dependency.expression()
            );
        }
        self.script_around(&format!(
            "{body}std::fs::write({report:?}, text).unwrap();\nOk(())"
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
        if !self.optional_libs.is_empty() {
            types.insert("Lib".to_owned());
        }
        let types = Vec::from_iter(types).join(", ");

        let mut code = format!("use sysforge::{{{types}}};\n\n");
        let values = self.source.arguments();
        for (name, value) in self.source_constants().iter().zip(values) {
            code += &format!("const {name}: &str = {value:?};\n");
        }
        code += "\nfn main() -> sysforge::Result<()> {\n";
        if body.contains("target.triple()") {
            code += "let target = sysforge::target()?;\n";
        }
        format!("{code}{body}\n}}\n")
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

    /// The statements that define `lib`, up to its last setter.
    fn library_code(&self) -> String {
        let mut before = String::new();
        let mut code = format!(
            "let lib = Library::new({:?}, {:?})",
            self.name, self.version
        );
        if let Some(licence) = &self.licence {
            code += &format!(".license({licence:?})");
        }
        if self.looks_at_system {
            code += &self.search_code();
        }
        code += &format!(".source({})", self.source_code());
        for dependency in &self.dependencies {
            let variable = dependency.variable();
            before += &format!("let {variable} = {};\n", dependency.expression());
            code += &match self.condition_for(dependency) {
                Some(condition) => {
                    format!(".when(cfg!({condition}), |lib| lib.depends_on({variable}))")
                }
                None => format!(".depends_on({variable})"),
            };
        }
        if let Some(build) = &self.build {
            let expression = build.expression();
            // A build that takes several lines reads better before the chain than nested in it.
            if expression.len() > CHAIN_WIDTH {
                before += &format!("let build = {expression};\n");
                code += ".build_with(build)";
            } else {
                code += &format!(".build_with({expression})");
            }
            code += &build.flags_call(self.is_cxx);
        }
        code = before + &code;
        if !self.optional_libs.is_empty() {
            let mut libs = Vec::new();
            for name in &self.libs {
                let optional = if self.optional_libs.contains(name) {
                    ".optional()"
                } else {
                    ""
                };
                libs.push(format!("Lib::new({name:?}){optional}"));
            }
            code += &format!(".libs([{}])", libs.join(", "));
        } else if !self.libs.is_empty() {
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

    /// The setters that say how an installed library is found, and when one will not do.
    fn search_code(&self) -> String {
        let mut code = String::new();
        for module in &self.modules {
            code += &format!(".pkg_config({module:?})");
        }
        if let Some(header) = &self.required_header {
            code += &format!(".search_system().require_header({header:?})");
        }
        let defaults = self.default_parts();
        let mut others = Vec::from_iter(self.parts().iter().map(|part| &part.feature));
        others.retain(|feature| !defaults.contains(feature));
        if !others.is_empty() {
            code += &format!(".require_source_for_features({others:?})");
        }
        code
    }

    fn bindings_code(&self) -> String {
        let mut code = match &self.headers[..] {
            [header] => format!("Bindings::new(&lib).header({header:?})"),
            headers => format!("Bindings::new(&lib).headers({headers:?})"),
        };
        for HeaderFeature { feature, headers } in &self.header_features {
            if !headers.is_empty() {
                code += &format!(".when(cfg!(feature = {feature:?}), |b| b.headers({headers:?}))");
            }
        }
        // The default set would fit headers that have more, and lack their items. Headers that have
        // less are refused by its checks.
        let mut features = self.untried_features.clone();
        features.retain(|feature| !self.default_parts().contains(feature));
        features.splice(0..0, self.header_feature_names());
        if !features.is_empty() {
            code += &format!(".by_features({features:?})");
        }
        for tried in self.targets.iter().filter(|tried| tried.has_own_bindings) {
            code += &format!(
                ".when(target.triple() == {:?}, Bindings::by_target)",
                tried.triple
            );
        }
        if let Some(define) = &self.define {
            code += &format!(".clang_arg({:?})", define.flag());
        }
        for types in &self.shared_types {
            code += &format!(".block_file({:?})", types.files);
        }
        if !self.hidden.is_empty() {
            code += &format!(".opaque({:?})", self.hidden.join("|"));
        }
        if !self.blocked.is_empty() {
            code += &format!(".block({:?})", self.blocked.join("|"));
        }
        code + ".portable().wrap_macros().follow_features().write(\"bindings.rs\")"
    }
}
