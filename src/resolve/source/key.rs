//! Making a build's key, from everything that is known about it before it runs.
//!
//! The key holds:
//!
//! - the format, the name, the version, the target, and the number of sysforge's rules for running
//!   a build;
//! - the source's hash, commit or tree hash, and each patch's hash, in order. For a directory in
//!   which make has run, it also has the names of the files edited since;
//! - every command, with placeholders in place of paths, the hashes of the recipe's variables, and
//!   what the build is allowed;
//! - the flags, and the compiler's version, header directories and predefined macros under them.
//!   These include the C library's version, and tell processors apart under `-march=native`;
//! - the hashes of the inherited variables that count;
//! - each dependency's key, or for an installed one the hashes of its libraries and required
//!   headers, and what it depends on in turn;
//! - the recipe's `key_input`s.
//!
//! It does not hold the project's path, URLs, `PATH`, job counts, the launcher or the Cargo
//! profile.

use super::dependency::Dependencies;
use super::secrets;
use crate::error::Result;
use crate::fetch::SourceTree;
use crate::fields::Fields;
use crate::host::hash;
use crate::key::Key;
use crate::plan::Plan;
use crate::reads::Places;
use crate::recipe::Library;
use crate::store::entry;

/// What a key is made of.
pub(super) struct Ingredients<'a> {
    pub(super) recipe: &'a Library,
    /// `None` for a source of the user's own.
    pub(super) version: Option<&'a str>,
    pub(super) tree: &'a SourceTree,
    pub(super) plan: &'a Plan<'a>,
    pub(super) dependencies: &'a Dependencies,
}

/// A key, with the form of its inputs that must not leave this process.
pub(super) struct KeyWithSecrets {
    pub(super) key: Key,
    /// The key's inputs before their secrets were hidden.
    pub(super) plain_inputs: Fields,
}

impl Ingredients<'_> {
    /// The key. It is `None` if a compiler or a dependency is missing, which is reported later.
    pub(super) fn key(&self, places: &mut Places) -> Result<Option<KeyWithSecrets>> {
        if !self.plan.can_describe() || !self.dependencies.are_all_known() {
            return Ok(None);
        }
        let local_inputs = self.inputs(&self.dependencies.identities())?;
        let plain_inputs = places.apply_to(&local_inputs);
        let inputs = secrets::hidden(&plain_inputs, &local_inputs, &self.plan.users_arguments);
        let id = entry::key_id(&inputs);
        Ok(Some(KeyWithSecrets {
            key: Key { id, inputs },
            plain_inputs,
        }))
    }

    /// See [`Record::own_key`](crate::record::Record::own_key).
    pub(super) fn own_key(&self, places: &mut Places) -> Result<Option<String>> {
        if !self.plan.can_describe() {
            return Ok(None);
        }
        let inputs = self.inputs(&self.dependencies.identities_of_installed())?;
        Ok(Some(hash::of_bytes(places.apply_to(&inputs).to_string())))
    }

    fn inputs(&self, dependencies: &Fields) -> Result<Fields> {
        let mut inputs = Fields::default();
        inputs.add("format", entry::KEY_FORMAT);
        inputs.add("name", &self.recipe.name);
        inputs.add("version", self.version.unwrap_or("unknown"));
        inputs.add("target", self.plan.platform.target.triple());
        self.tree.describe(&mut inputs)?;
        self.plan.describe(&mut inputs)?;
        inputs.append(dependencies);
        for (name, value) in &self.recipe.key_inputs {
            inputs.add("recipe input", format!("{name}={value}"));
        }
        Ok(inputs)
    }
}
