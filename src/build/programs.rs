//! The variables through which users choose their cmake and make. No build tool is in the key.

use crate::error::Result;
use crate::host::command::which;
use crate::host::env;
use crate::recipe::Need;

/// The words that run the program `name`.
pub(crate) fn chosen(name: &str) -> Result<Vec<String>> {
    let variable = match name {
        "cmake" => env::tool_var("CMAKE")?,
        "make" => env::tool_var("MAKE")?,
        _ => None,
    };
    let Some(value) = variable else {
        return Ok(vec![name.to_owned()]);
    };
    if which(value.as_str()).is_some() {
        return Ok(vec![value.as_str().to_owned()]);
    }
    // `MAKE="make -j8"` is common, and would take the build out of Cargo's job limit.
    let is_job_count = |word: &&str| {
        word.starts_with("-j") || word.starts_with("--jobs") || word.parse::<u32>().is_ok()
    };
    let mut words = value.as_str().split_whitespace();
    Ok(words
        .next()
        .into_iter()
        .chain(words.filter(|word| !is_job_count(word)))
        .map(str::to_owned)
        .collect())
}

/// The need for the program `name`, or for what the user chose in its place.
pub(crate) fn need(name: &str) -> Result<Need> {
    let program = chosen(name)?.remove(0);
    if program == name {
        return Ok(Need::tool(name));
    }
    Ok(Need {
        package: None,
        ..Need::tool(program).because(format!("{} names it", name.to_uppercase()))
    })
}
