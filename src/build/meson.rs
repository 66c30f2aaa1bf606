//! The machine file, which tells Meson the toolchain and the target.

use crate::error::Result;
use crate::host::{program, settings};
use crate::plan::Tools;
use crate::platform::Target;

pub(super) fn machine_file(tools: &Tools, target: &Target) -> Result<String> {
    let pkg_config = match settings::tool_var("PKG_CONFIG")? {
        Some(value) => [value.as_str().to_owned()],
        None => ["pkg-config".to_owned()],
    };
    let mut text = "[binaries]\n".to_owned();
    text += &array("c", &tools.c.launched());
    text += &array("cpp", &tools.cxx.launched());
    text += &array("ar", &tools.ar);
    // Meson 1.3 has renamed this entry, so both names are given.
    text += &array("pkgconfig", &pkg_config);
    text += &array("pkg-config", &pkg_config);
    let windres = tools.binutil("windres");
    if target.is_windows() && !target.is_msvc() && program::which(&windres).is_some() {
        text += &array("windres", &[windres]);
    }

    text += "[built-in options]\n";
    text += &array("c_args", &tools.c.flags);
    text += &array("cpp_args", &tools.cxx.flags);
    text += &array("c_link_args", &tools.ldflags);
    text += &array("cpp_link_args", &tools.ldflags);

    // To Meson, the host is the machine that will run the result.
    if target.is_cross() {
        let system = if target.is_apple() {
            "darwin"
        } else {
            target.os()
        };
        let family = target.arch().replace("powerpc", "ppc");
        let endian = if target.is_big_endian() {
            "big"
        } else {
            "little"
        };
        text += &format!("[host_machine]\nsystem = '{system}'\ncpu_family = '{family}'\n");
        text += &format!("cpu = '{}'\nendian = '{endian}'\n", target.processor());
    }
    Ok(text)
}

/// The line that sets `name` to an array of strings.
fn array(name: &str, words: &[String]) -> String {
    let mut quoted = Vec::new();
    for word in words {
        let escaped = word.replace('\\', "\\\\").replace('\'', "\\'");
        quoted.push(format!("'{escaped}'"));
    }
    format!("{name} = [{}]\n", quoted.join(", "))
}
