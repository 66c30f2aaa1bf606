//! This file finds the recipes in a build script, and the string literals that they are made of.
//!
//! It follows constants and variables through the script's syntax tree, by Rust's rules of scope.
//! It does not follow calls of the script's own functions.

use std::ops::Range;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprCall, ExprMethodCall, Ident, Item, Lit, Pat, Stmt, Token};

/// The setters of a source whose arguments hold for only one version.
const VERSION_SETTERS: [&str; 3] = ["debian", "tag", "mirror"];

/// A string literal. Every range in this file is one of bytes in the script's text.
#[derive(Clone)]
pub struct Literal {
    pub value: String,
    pub range: Range<usize>,
}

/// A call of `Library::new`. An argument is `None` if it is not a literal or the name of one.
#[derive(Clone)]
pub struct LibraryCall {
    pub name: Option<Literal>,
    pub version: Option<Literal>,
}

/// A call such as `Archive::new`, whose arguments are all literals or the names of literals.
#[derive(Clone)]
pub struct SourceCall {
    pub type_name: String,
    pub arguments: Vec<Literal>,
    /// Where the call of `new` ends.
    pub end: usize,
    pub version_setters: Vec<SetterCall>,
}

/// The place of a call such as `.tag("v1")`.
#[derive(Clone)]
pub struct SetterCall {
    /// The white space and the comments before the dot.
    pub gap: Range<usize>,
    pub range: Range<usize>,
}

/// A library on which `source` is called.
pub struct FoundRecipe {
    pub library: LibraryCall,
    /// `None` if the source is computed.
    pub source: Option<SourceCall>,
}

/// All recipes in `script` that have a source.
pub fn recipes(script: &str) -> syn::Result<Vec<FoundRecipe>> {
    let file = syn::parse_file(script)?;
    let mut finder = RecipeFinder::default();
    // syn counts its positions from behind a byte order mark and a shebang.
    if script.starts_with('\u{feff}') {
        finder.offset += '\u{feff}'.len_utf8();
    }
    if let Some(shebang) = &file.shebang {
        finder.offset += shebang.len();
    }
    for item in &file.items {
        finder.declare(item);
    }
    finder.visit_file(&file);
    Ok(finder.recipes)
}

/// What an expression stands for.
#[derive(Clone)]
enum Meaning {
    Text(Literal),
    Library(LibraryCall),
    Source(SourceCall),
    Unknown,
}

#[derive(Default)]
struct RecipeFinder {
    /// How many bytes of the script come before the text that syn has parsed.
    offset: usize,
    /// The constants and variables in scope. A later one shadows an earlier one.
    scope: Vec<(String, Meaning)>,
    recipes: Vec<FoundRecipe>,
}

impl RecipeFinder {
    fn range_of(&self, node: &dyn Spanned) -> Range<usize> {
        let range = node.span().byte_range();
        self.offset + range.start..self.offset + range.end
    }

    fn bind(&mut self, name: &Ident, meaning: Meaning) {
        self.scope.push((name.to_string(), meaning));
    }

    /// Brings a `const` or a `static` into scope. Unlike a variable, it can be used before the line
    /// that defines it.
    fn declare(&mut self, item: &Item) {
        match item {
            Item::Const(item) => self.bind(&item.ident, self.evaluate(&item.expr)),
            Item::Static(item) => self.bind(&item.ident, self.evaluate(&item.expr)),
            _ => {}
        }
    }

    /// Runs `visit`, and then forgets the names that it has bound.
    fn in_scope(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.scope.len();
        visit(self);
        self.scope.truncate(outer);
    }

    fn evaluate(&self, expression: &Expr) -> Meaning {
        match expression {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Str(text) => Meaning::Text(Literal {
                    value: text.value(),
                    range: self.range_of(text),
                }),
                _ => Meaning::Unknown,
            },
            Expr::Path(path) => {
                let found = self
                    .scope
                    .iter()
                    .rfind(|(name, _)| path.path.is_ident(name));
                found.map_or(Meaning::Unknown, |(_, meaning)| meaning.clone())
            }
            Expr::Paren(inner) => self.evaluate(&inner.expr),
            Expr::Call(call) => self.evaluate_constructor(call).unwrap_or(Meaning::Unknown),
            Expr::MethodCall(call) => self.evaluate_setter(call),
            _ => Meaning::Unknown,
        }
    }

    fn literal(&self, expression: &Expr) -> Option<Literal> {
        match self.evaluate(expression) {
            Meaning::Text(literal) => Some(literal),
            _ => None,
        }
    }

    fn evaluate_constructor(&self, call: &ExprCall) -> Option<Meaning> {
        let Expr::Path(function) = &*call.func else {
            return None;
        };
        let mut segments = function.path.segments.iter().rev();
        if segments.next()?.ident != "new" {
            return None;
        }
        let type_name = segments.next()?.ident.to_string();
        match (type_name.as_str(), call.args.len()) {
            ("Library", 2) => Some(Meaning::Library(LibraryCall {
                name: self.literal(&call.args[0]),
                version: self.literal(&call.args[1]),
            })),
            ("Archive" | "Git", 2) | ("Directory", 1) => {
                let mut arguments = Vec::new();
                for argument in &call.args {
                    arguments.push(self.literal(argument)?);
                }
                Some(Meaning::Source(SourceCall {
                    type_name,
                    arguments,
                    end: self.range_of(call).end,
                    version_setters: Vec::new(),
                }))
            }
            _ => None,
        }
    }

    /// A setter returns the library or the source on which it is called.
    fn evaluate_setter(&self, call: &ExprMethodCall) -> Meaning {
        match self.evaluate(&call.receiver) {
            Meaning::Source(mut source) => {
                if VERSION_SETTERS.iter().any(|name| call.method == name) {
                    let dot = self.range_of(&call.dot_token).start;
                    source.version_setters.push(SetterCall {
                        gap: self.range_of(&call.receiver).end..dot,
                        range: dot..self.range_of(call).end,
                    });
                }
                Meaning::Source(source)
            }
            Meaning::Library(library) => Meaning::Library(library),
            Meaning::Text(_) | Meaning::Unknown => Meaning::Unknown,
        }
    }
}

impl Visit<'_> for RecipeFinder {
    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        visit::visit_expr_method_call(self, call);
        if call.method == "source"
            && let Some(argument) = call.args.first()
            && let Meaning::Library(library) = self.evaluate(&call.receiver)
        {
            let source = match self.evaluate(argument) {
                Meaning::Source(source) => Some(source),
                _ => None,
            };
            self.recipes.push(FoundRecipe { library, source });
        }
    }

    /// Looks into macros such as `vec!`, whose arguments are expressions.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
        for argument in call.parse_body_with(parser).unwrap_or_default() {
            self.visit_expr(&argument);
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let mut meaning = Meaning::Unknown;
        if let Some(init) = &local.init {
            self.visit_local_init(init);
            meaning = self.evaluate(&init.expr);
        }
        let pattern = match &local.pat {
            Pat::Type(typed) => &typed.pat,
            untyped => untyped,
        };
        match pattern {
            Pat::Ident(variable) => self.bind(&variable.ident, meaning),
            other => self.visit_pat(other),
        }
    }

    /// A parameter, or a name in a larger pattern, shadows whatever had that name.
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.bind(&pattern.ident, Meaning::Unknown);
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.in_scope(|finder| {
            for statement in &block.stmts {
                if let Stmt::Item(item) = statement {
                    finder.declare(item);
                }
            }
            visit::visit_block(finder, block);
        });
    }

    fn visit_item(&mut self, item: &Item) {
        self.in_scope(|finder| {
            if let Item::Mod(module) = item
                && let Some((_, items)) = &module.content
            {
                for item in items {
                    finder.declare(item);
                }
            }
            visit::visit_item(finder, item);
        });
    }

    fn visit_expr_closure(&mut self, closure: &syn::ExprClosure) {
        self.in_scope(|finder| visit::visit_expr_closure(finder, closure));
    }
}
