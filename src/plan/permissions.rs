//! What a recipe and its user allow a build beyond its own directories.

use crate::error::Result;
use crate::fields::Fields;
use crate::host::{env, paths, settings, typed};
use crate::recipe::{Library, expand_paths};
use std::path::PathBuf;

pub(crate) const NETWORK_VARIABLE: &str = "SYSFORGE_ALLOW_NETWORK";
pub(crate) const WRITE_VARIABLE: &str = "SYSFORGE_ALLOW_WRITE";

pub(crate) struct Permissions {
    pub(crate) writable: Vec<PathBuf>,
    /// Whether the recipe or the user allows the network. Being offline overrules that.
    asks_for_network: bool,
    pub(crate) is_offline: bool,
}

impl Permissions {
    pub(super) fn of(recipe: &Library) -> Result<Self> {
        let mut permissions = Self {
            writable: Vec::new(),
            asks_for_network: is_named_in(NETWORK_VARIABLE, recipe)?,
            is_offline: settings::is_offline()?,
        };
        if let Some(build) = &recipe.build {
            permissions.asks_for_network |= build.common.allows_network;
            for path in &build.common.writable {
                permissions.writable.push(expand_paths(path)?.into());
            }
        }
        if let Some(value) = settings::var(WRITE_VARIABLE)? {
            for path in value.to_locations(&[]) {
                let hint = typed::relative_hint(&path);
                if !hint.is_empty() {
                    return Err(value.invalid(&format!("`{path}` is no absolute path{hint}")));
                }
                permissions.writable.push(typed::typed_path(&path));
            }
        }
        Ok(permissions)
    }

    pub(crate) fn may_use_network(&self) -> bool {
        self.asks_for_network && !self.is_offline
    }

    /// The permissions are in the key, because a project may go on after a refusal, and then give
    /// another library.
    pub(super) fn describe(&self, inputs: &mut Fields) {
        for path in &self.writable {
            inputs.add("may write", paths::text(path));
        }
        if self.asks_for_network {
            inputs.add("network", "allowed");
        }
    }
}

/// Whether the user's `variable`, which lists libraries or says `all`, is about this library.
pub(crate) fn is_named_in(variable: &str, recipe: &Library) -> Result<bool> {
    let Some(value) = settings::var(variable)? else {
        return Ok(false);
    };
    for item in value.to_list() {
        let item = env::upper_name(&item);
        if matches!(item.as_str(), "ALL" | "1" | "TRUE" | "YES" | "ON")
            || item == env::upper_name(&recipe.name)
            || item == env::upper_name(recipe.source_name())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
