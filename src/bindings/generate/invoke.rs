//! Configuring bindgen from a recipe, and running it.

use super::one_pattern;
use crate::bindings::{Bindings, EnumStyle, starts_with_any};
use crate::error::{Error, Result, error};
use crate::host::packages::{Package, install_command};
use crate::host::{fs, paths, settings};
use crate::shipped::prove::Prover;
use crate::text::strings;
use bindgen::{BindgenError, Builder, EnumVariation};
use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

/// A builder with all the recipe's options, and with no header yet.
pub(super) fn configure(bindings: &Bindings, prover: &Prover<'_>) -> Result<Builder> {
    settings::watch_tool_variable("LIBCLANG_PATH");
    settings::watch_tool_variable("BINDGEN_EXTRA_CLANG_ARGS");
    let rust_target =
        bindgen::RustTarget::stable(85, 0).map_err(|cause| error!(Bindings, "{cause}"))?;
    let builder = bindgen::builder()
        .clang_args(clang_args(bindings, prover)?)
        .detect_include_paths(false)
        .use_core()
        .generate_comments(false)
        .disable_header_comment()
        .layout_tests(false)
        .merge_extern_blocks(true)
        .wrap_unsafe_ops(true)
        .wrap_static_fns(bindings.wrap_inline)
        .rust_target(rust_target)
        .rust_edition(bindgen::RustEdition::Edition2024)
        .formatter(bindgen::Formatter::Prettyplease);
    let builder = with_enum_styles(builder, bindings);
    Ok(with_item_filters(builder, bindings))
}

/// The compiler's flags that change what the headers declare, by how they start.
#[rustfmt::skip]
const DECIDING_FLAGS: &[&str] = &[
    "-D", "-U", "-include", "-std=", "-m32", "-fshort-", "-fsigned-char", "-funsigned-char",
    "-fpack-struct",
];

/// The arguments with which libclang sees the headers as the C compiler does.
fn clang_args(bindings: &Bindings, prover: &Prover<'_>) -> Result<Vec<String>> {
    let compiler = &prover.compiler;
    // bindgen passes over hidden functions, and for WebAssembly all are hidden by default.
    let mut arguments = strings(["-fvisibility=default", "-nostdlibinc"]);
    arguments.append(&mut header_dir_args(prover)?);
    arguments.append(&mut prover.flags());
    let mut is_value = false;
    for flag in &compiler.flags {
        if is_value || starts_with_any(flag, DECIDING_FLAGS) {
            arguments.push(flag.clone());
        }
        // A bare option has its value in the next word.
        is_value = !is_value && matches!(flag.as_str(), "-D" | "-U" | "-include");
    }
    arguments.extend_from_slice(&bindings.clang_args);
    Ok(arguments)
}

/// The directories that the compiler searches, whichever wrapper, sysroot or flag adds them. They
/// come after libclang's own headers, such as stddef.h.
fn header_dir_args(prover: &Prover<'_>) -> Result<Vec<String>> {
    let compiler = &prover.compiler;
    let built_in = compiler.own_file("include")?;
    let mut arguments = Vec::new();
    let mut last = None;
    for dir in compiler.identity()?.include_dirs {
        let text = paths::text(&dir);
        if let Some(frameworks) = text.strip_suffix(" (framework directory)") {
            arguments.push(format!("-iframework{frameworks}"));
        } else if built_in.as_deref().map(paths::resolved) == Some(paths::resolved(&dir)) {
            last = Some(dir);
        } else {
            arguments.push(format!("-idirafter{text}"));
        }
    }
    // The compiler's built-in headers serve only where libclang has none, as with quadmath.h. But
    // libclang's stdatomic.h would give way to the compiler's, which it cannot read.
    if let Some(dir) = last {
        let links = prover.dir.join("include");
        fs::empty_dir(&links)?;
        for header in fs::children(&dir) {
            if !header.ends_with("stdatomic.h") {
                fs::symlink(&header, &links.join(fs::file_name(&header)))?;
            }
        }
        arguments.push(format!("-idirafter{}", paths::text(&links)));
    }
    Ok(arguments)
}

/// Loads libclang, and returns the arguments with which it parses the headers as bindgen has it do.
pub(super) fn libclang_arguments(bindings: &Bindings, prover: &Prover<'_>) -> Result<Vec<String>> {
    let target = &prover.platform.target;
    let triple = if prover.compiler.is_like_msvc() || target.is_apple() {
        target.triple().to_owned()
    } else {
        let answer = prover.compiler.command()?.arg("-dumpmachine").read()?;
        answer.trim().to_owned()
    };
    let mut arguments = vec![format!("--target={triple}"), "-xc".to_owned()];
    arguments.append(&mut clang_args(bindings, prover)?);
    // bindgen adds these to its own parse.
    if let Some(extra) = settings::tool_var("BINDGEN_EXTRA_CLANG_ARGS")? {
        arguments.append(&mut extra.to_words()?);
    }
    arguments.push(paths::text(&prover.header()));
    // Asking for the version is how bindgen is made to load libclang.
    without_panic(&mut || drop(bindgen::clang_version()))?;
    Ok(arguments)
}

fn with_enum_styles(mut builder: Builder, bindings: &Bindings) -> Builder {
    let default_style = match bindings.default_enum_style {
        EnumStyle::Constants => EnumVariation::Consts,
        EnumStyle::Module => EnumVariation::ModuleConsts,
        EnumStyle::Rust => EnumVariation::Rust {
            non_exhaustive: false,
        },
        style => EnumVariation::NewType {
            is_bitfield: style != EnumStyle::Newtype,
            is_global: false,
        },
    };
    builder = builder
        .prepend_enum_name(false)
        .default_enum_style(default_style)
        // An anonymous enum has no name to give a module or a type.
        .constified_enum(".*_bindgen_ty_[0-9]+");
    let mut has_rust_enums = bindings.default_enum_style == EnumStyle::Rust;
    for (pattern, style) in &bindings.enum_styles {
        has_rust_enums |= *style == EnumStyle::Rust;
        builder = match style {
            EnumStyle::Constants => builder.constified_enum(pattern),
            EnumStyle::Module => builder.constified_enum_module(pattern),
            EnumStyle::Newtype => builder.newtype_enum(pattern),
            EnumStyle::Rust => builder.rustified_enum(pattern),
            EnumStyle::Flags | EnumStyle::FlagSet => builder.bitfield_enum(pattern),
        };
    }
    // bindgen's `Default` fills a struct with zeroes, which may be no value of a Rust enum in it.
    builder.derive_default(!has_rust_enums)
}

fn with_item_filters(mut builder: Builder, bindings: &Bindings) -> Builder {
    for pattern in &bindings.allowed {
        builder = builder.allowlist_item(pattern);
    }
    for pattern in &bindings.allowed_files {
        builder = builder.allowlist_file(pattern);
    }
    // Many names are matched far more quickly as one pattern.
    if !bindings.blocked.is_empty() {
        builder = builder.blocklist_item(one_pattern(&bindings.blocked));
    }
    for pattern in &bindings.blocked_files {
        builder = builder.blocklist_file(pattern);
    }
    for pattern in &bindings.opaque {
        builder = builder.opaque_type(pattern);
    }
    for name in &bindings.libc_types {
        // A type that is only blocked would still bring the types of its fields into the set.
        builder = builder.blocklist_item(name).opaque_type(name);
    }
    builder
}

/// Returns bindgen's output.
pub(super) fn run(builder: Builder) -> Result<String> {
    match without_panic(&mut || Ok::<_, BindgenError>(builder.clone().generate()?.to_string()))? {
        Ok(rust) => Ok(rust),
        Err(cause) => Err(error!(Bindings, "bindgen failed: {cause}")),
    }
}

/// bindgen panics when it cannot load libclang, so a panic becomes an error.
fn without_panic<T>(call: &mut dyn FnMut() -> T) -> Result<T> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    panic::set_hook(hook);
    result.map_err(|payload| error_for_panic(&*payload))
}

fn error_for_panic(payload: &(dyn Any + Send)) -> Error {
    let message = if let Some(message) = payload.downcast_ref::<String>() {
        message.as_str()
    } else if let Some(message) = payload.downcast_ref::<&str>() {
        message
    } else {
        "no reason given"
    };
    if !message.contains("libclang") {
        return error!(Bindings, "bindgen failed: {message}");
    }
    let install = install_command(&[Package::new("libclang-dev", "clang-devel")]);
    error!(
        MissingTool,
        "generating bindings needs libclang: run `{install}`, or set LIBCLANG_PATH to its directory"
    )
}
