//! One function of the API, as the tables in `api` describe it, and its text in C++ and in Rust.

use crate::api::{FAMILIES, TYPES};

pub struct Function {
    name: String,
    cxx_name: String,
    /// These two are written as in the tables, with a type in the place of `T`.
    parameters: String,
    result: String,
    documentation: String,
}

impl Function {
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for family in FAMILIES {
            for item in family.types.split(' ') {
                let parameters = family.parameters.replace('T', item);
                let result = family.result.replace('T', item);
                for (name, documentation) in family.functions {
                    let name = name.replace('T', item);
                    let plain = name.trim_start_matches("[ctx_]");
                    all.push(Self::new(plain, &parameters, &result, documentation));
                    if plain != name {
                        all.push(Self::new(
                            &format!("ctx_{plain}"),
                            &format!("ctx ctx, {parameters}"),
                            &result,
                            &format!("{documentation} It acts on the context `ctx`."),
                        ));
                    }
                }
            }
        }
        all
    }

    fn new(name: &str, parameters: &str, result: &str, documentation: &str) -> Self {
        let (name, cxx_name) = name.split_once('=').unwrap_or((name, name));
        Self {
            name: format!("rocshmem_{name}"),
            cxx_name: format!("rocshmem_{cxx_name}"),
            parameters: parameters.to_owned(),
            result: result.to_owned(),
            documentation: documentation.to_owned(),
        }
    }

    pub fn is_among(&self, symbols: &[String]) -> bool {
        let name = &self.cxx_name;
        let mangled = format!("_ZN8rocshmem{}{name}E", name.len());
        // Of the two broadcasts, the one for an active set has five ints in a row.
        let is_this_overload = |parameters: &str| {
            !name.ends_with("_broadcast") || parameters.contains("iiiii") == (self.name != *name)
        };
        symbols.iter().any(|symbol| {
            symbol == name || symbol.strip_prefix(&mangled).is_some_and(is_this_overload)
        })
    }

    /// No exception may reach Rust. One becomes the function's value for a failure, or else ends
    /// the process.
    pub fn wrapper(&self) -> String {
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (name, kind) in self.parameters() {
            parameters.push(format!("{} {name}", Type::parse(kind).cxx));
            arguments.push(name);
        }
        let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
        let result = match self.result.as_str() {
            "" => "void".to_owned(),
            kind => Type::parse(kind).cxx,
        };
        let recovery = match self.result.as_str() {
            "status" => "return ROCSHMEM_ERROR",
            "*void" => "return nullptr",
            _ => "std::abort()",
        };
        let Self { name, cxx_name, .. } = self;
        format!(
            "extern \"C\" {result} shim_{name}({parameters}) noexcept \
             try {{ return rocshmem::{cxx_name}({arguments}); }} \
             catch (...) {{ report(\"{name}\"); {recovery}; }}\n"
        )
    }

    pub fn declaration(&self) -> String {
        let mut parameters = Vec::new();
        for (name, kind) in self.parameters() {
            parameters.push(format!("{name}: {}", Type::parse(kind).rust));
        }
        let parameters = parameters.join(", ");
        let result = match self.result.as_str() {
            "" => String::new(),
            kind => format!(" -> {}", Type::parse(kind).rust),
        };
        let (name, documentation) = (&self.name, &self.documentation);
        format!(
            "/// {documentation}\n\
             #[link_name = \"shim_{name}\"] pub fn {name}({parameters}){result};\n"
        )
    }

    /// Each parameter's name and type.
    fn parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parameters
            .split(", ")
            .filter_map(|parameter| parameter.split_once(' '))
    }
}

struct Type {
    cxx: String,
    rust: String,
}

impl Type {
    fn parse(text: &str) -> Self {
        let pointee = text.trim_start_matches(['*', '&']);
        let listed = TYPES.iter().find(|(name, ..)| *name == pointee);
        let (_, cxx, rust) = listed.expect("the tables use only the types in TYPES");
        let (cxx, rust) = match &text[..1] {
            "*" => (format!("{cxx} *"), format!("*mut {rust}")),
            "&" => (format!("const {cxx} *"), format!("*const {rust}")),
            _ => (cxx.to_string(), rust.to_string()),
        };
        Self { cxx, rust }
    }
}
