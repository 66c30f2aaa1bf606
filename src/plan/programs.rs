//! The variables through which users choose their cmake and make. No build tool is in the key.

use crate::error::Result;
use crate::host::{program, settings};
use crate::recipe::Need;

/// The words that run the program `name`.
pub(crate) fn chosen(name: &str) -> Result<Vec<String>> {
    let variable = match name {
        "cmake" => settings::tool_var("CMAKE")?,
        "make" => settings::tool_var("MAKE")?,
        _ => None,
    };
    let Some(value) = variable else {
        return Ok(vec![name.to_owned()]);
    };
    // A path may hold spaces.
    if program::which(value.as_str()).is_some() {
        return Ok(vec![value.as_str().to_owned()]);
    }
    let mut words = Vec::new();
    for word in value.as_str().split_whitespace() {
        // `MAKE="make -j8"` is common, and would take the build out of Cargo's job limit.
        let is_job_count =
            word.starts_with("-j") || word.starts_with("--jobs") || word.parse::<u32>().is_ok();
        if words.is_empty() || !is_job_count {
            words.push(word.to_owned());
        }
    }
    Ok(words)
}

/// The need for the program `name`, or for what the user chose in its place.
pub(super) fn need(name: &str) -> Result<Need> {
    let program = chosen(name)?.remove(0);
    if program == name {
        return Ok(Need::tool(name));
    }
    let mut need = Need::tool(program).because(format!("{} names it", name.to_uppercase()));
    need.package = None;
    Ok(need)
}

pub(super) fn need_ninja() -> Need {
    Need::tool("ninja").package("ninja-build", "ninja-build")
}
