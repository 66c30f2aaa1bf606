//! Meson.

use super::step::{Parallel, Step};
use super::tools::Tools;
use super::{Request, merged, targets_and_install};
use crate::error::Result;
use crate::host::target::Target;
use crate::host::{cargo, env};
use crate::recipe::{Meson, Need};

pub(super) fn plan(build: &Meson, request: &Request<'_>) -> Result<(Vec<Step>, Vec<Need>)> {
    let defaults = [
        ("prefix", request.prefix.as_str()),
        ("libdir", "lib"),
        ("buildtype", "plain"),
        ("default_library", if request.is_static { "static" } else { "shared" }),
        ("wrap_mode", "nodownload"),
        ("pkg_config_path", "{pkg-config-path}"),
    ];
    let defines = merged(defaults.map(|(name, value)| (name, value.to_owned())).into(), &build.defines);
    let machine = if request.is_cross { "--cross-file" } else { "--native-file" };
    let (targets, install) = targets_and_install(&build.targets);
    let mut steps = vec![
        Step::MesonMachineFile { cpu: request.is_cross.then(processor).transpose()? },
        Step::run("{build}", ["meson", "setup", machine, "{work}/machine.ini", ".", "{project}"])
            .args(defines.iter().map(|(name, value)| format!("-D{name}={value}")))
            .args(&request.extra_args),
        Step::run("{build}", ["ninja"]).args(targets).parallel(Parallel::Count),
    ];
    steps.extend(install.then(|| Step::run("{build}", ["meson", "install", "--no-rebuild"]).with_destdir()));
    Ok((steps, vec![Need::tool("meson").at_least("0.56"), Need::tool("ninja").package("ninja-build", "ninja-build")]))
}

/// The toolchain in Meson's terms. `cpu` is given for a cross build.
pub(super) fn machine_file(tools: &Tools, target: &Target, cpu: Option<&str>) -> String {
    let array = |words: &[String]| {
        let quoted: Vec<String> =
            words.iter().map(|word| format!("'{}'", word.replace('\\', "\\\\").replace('\'', "\\'"))).collect();
        format!("[{}]", quoted.join(", "))
    };
    let (c, cpp, link) = (array(&tools.c.launched()), array(&tools.cxx.launched()), array(&tools.ldflags));
    let pkg_config = array(&[env::setting("PKG_CONFIG")
        .ok()
        .flatten()
        .map_or("pkg-config".to_owned(), |value| value.as_str().to_owned())]);
    let mut text = format!(
        "[binaries]\nc = {c}\ncpp = {cpp}\nar = {}\npkgconfig = {pkg_config}\npkg-config = {pkg_config}\n\
         [built-in options]\nc_args = {}\ncpp_args = {}\nc_link_args = {link}\ncpp_link_args = {link}\n",
        array(&tools.ar),
        array(&tools.c.flags),
        array(&tools.cxx.flags),
    );
    if let Some(cpu) = cpu {
        let families = [("i", "x86"), ("arm", "arm"), ("thumb", "arm"), ("ppc64", "ppc64")];
        let family = families.iter().find(|(start, _)| cpu.starts_with(start)).map_or(cpu, |(_, family)| family);
        let endian = if target.is_big_endian() { "big" } else { "little" };
        let system = if target.is_apple() { "darwin" } else { target.os() };
        text += &format!(
            "[host_machine]\nsystem = '{system}'\ncpu_family = '{family}'\ncpu = '{cpu}'\nendian = '{endian}'\n"
        );
    }
    text
}

/// The target's processor, as `uname -m` names it.
fn processor() -> Result<String> {
    let target = cargo::target()?;
    Ok(match target.split('-').next().unwrap_or("") {
        "powerpc64le" => "ppc64le",
        "powerpc64" => "ppc64",
        "powerpc" => "ppc",
        arch if arch.starts_with("riscv64") => "riscv64",
        arch => arch,
    }
    .to_owned())
}
