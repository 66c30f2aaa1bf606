//! A recipe's toolchain options and flags, as the user's variables change them.

use super::placeholders;
use crate::error::Result;
use crate::host::variable::Variable;
use crate::host::{env, settings};
use crate::recipe::{Flags, Library, Toolchain};
use crate::text::strings;

const OPT_LEVELS: &[&str] = &["0", "1", "2", "3", "s", "z", "g", "fast"];
const SANITIZERS: &[&str] = &["address", "undefined", "thread", "leak"];

/// The recipe's options, overridden by `SYSFORGE_NAME_OPTION` or else `SYSFORGE_OPTION`.
pub(crate) fn options(recipe: &Library) -> Result<Toolchain> {
    let mut options = recipe.toolchain.clone();

    let mut level = read(recipe, "OPT_LEVEL")?;
    if let (None, Some(own)) = (&level, &options.opt_level) {
        level = Some(Variable::new("Toolchain::opt_level", own));
    }
    if let Some(value) = level {
        let typed = value.as_str().trim_start_matches(['-', 'O']);
        options.opt_level = Some(value.one_of(typed, OPT_LEVELS)?.to_owned());
    }

    let own = Variable::new("Toolchain::sanitize", &options.sanitizers.join(","));
    let sanitize = read(recipe, "SANITIZE")?.unwrap_or(own);
    options.sanitizers.clear();
    if !is_off(&sanitize) {
        options.sanitizers = strings(sanitize.to_list_of(SANITIZERS)?);
    }

    if let Some(value) = read(recipe, "DEBUG")? {
        options.debug = Some(value.to_bool()?);
    }
    for (name, switch) in [
        ("LTO", &mut options.lto),
        ("STRIP", &mut options.strip),
        ("HIDDEN_VISIBILITY", &mut options.hidden_visibility),
        ("STATIC_RUNTIME", &mut options.static_runtime),
    ] {
        if let Some(value) = read(recipe, name)? {
            *switch = value.to_bool()?;
        }
    }

    // The launcher and the number of jobs cannot change the result, so Cargo does not watch them.
    let own_launcher = settings::setting(&own_variable(recipe, "LAUNCHER"))?;
    match own_launcher.or(settings::setting("SYSFORGE_LAUNCHER")?) {
        Some(value) if is_off(&value) => options.launcher = None,
        Some(value) => options.launcher = Some(value.as_str().to_owned()),
        None => {}
    }
    // SYSFORGE_JOBS is not read here, as it caps the whole process.
    if let Some(value) = settings::setting(&own_variable(recipe, "JOBS"))? {
        let most = options.jobs.unwrap_or(usize::MAX);
        options.jobs = Some((value.to_count()? as usize).clamp(1, most));
    }
    Ok(options)
}

/// The recipe's flags, followed by those of `SYSFORGE_NAME_CFLAGS` and its like.
pub(super) fn library_flags(recipe: &Library) -> Result<Flags> {
    let mut flags = recipe.flags.clone();
    for (name, list) in [
        ("CFLAGS", &mut flags.c),
        ("CXXFLAGS", &mut flags.cxx),
        ("LDFLAGS", &mut flags.link),
    ] {
        if let Some(value) = settings::var(&own_variable(recipe, name))? {
            for word in value.to_words()? {
                list.push(placeholders::escape(&word));
            }
        }
    }
    Ok(flags)
}

fn own_variable(recipe: &Library, option: &str) -> String {
    format!("SYSFORGE_{}_{option}", env::upper_name(&recipe.name))
}

fn read(recipe: &Library, option: &str) -> Result<Option<Variable>> {
    settings::first_var([own_variable(recipe, option), format!("SYSFORGE_{option}")])
}

fn is_off(value: &Variable) -> bool {
    matches!(value.to_bool(), Ok(false)) || value.as_str() == "none"
}
