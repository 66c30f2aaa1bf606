//! Configuring bindgen from a recipe, and running it.

use crate::bindings::{Bindings, EnumStyle, starts_with_any};
use crate::error::{Error, Result, error};
use crate::host::packages::{Package, install_command};
use crate::host::settings;
use crate::shipped::prove::Prover;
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

/// The arguments with which libclang sees the headers as the C compiler does.
fn clang_args(bindings: &Bindings, prover: &Prover<'_>) -> Result<Vec<String>> {
    let compiler = &prover.compiler;
    let mut arguments = prover.flags();
    let mut is_value = false;
    for flag in &compiler.flags {
        if is_value || starts_with_any(flag, &["-D", "-U", "-I", "--sysroot="]) {
            arguments.push(flag.clone());
        }
        // A bare option has its value in the next word.
        is_value = !is_value && matches!(flag.as_str(), "-D" | "-U" | "-I");
    }
    arguments.extend_from_slice(&bindings.clang_args);
    if prover.platform.target.is_cross() || compiler.is_like_msvc() {
        // libclang does not know where the target's C library is.
        for dir in compiler.identity()?.include_dirs {
            arguments.push("-idirafter".to_owned());
            arguments.push(dir.display().to_string());
        }
    }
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
    for pattern in &bindings.blocked {
        builder = builder.blocklist_item(pattern);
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

/// Returns bindgen's output. bindgen panics when it cannot load libclang, so a panic becomes an
/// error.
pub(super) fn run(builder: Builder) -> Result<String> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(|| generate(builder)));
    panic::set_hook(hook);
    match result {
        Ok(Ok(rust)) => Ok(rust),
        Ok(Err(cause)) => Err(error!(Bindings, "bindgen failed: {cause}")),
        Err(payload) => Err(error_for_panic(&*payload)),
    }
}

/// bindgen adds the headers of the `clang` on PATH. If libclang is of another version, the
/// stdatomic.h of each hides that of the other. So a second try has only libclang's own headers.
fn generate(builder: Builder) -> Result<String, BindgenError> {
    let with_own_headers = builder.clone().detect_include_paths(false);
    let output = match builder.generate() {
        Ok(output) => output,
        Err(first_error) => with_own_headers.generate().map_err(|_| first_error)?,
    };
    Ok(output.to_string())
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
