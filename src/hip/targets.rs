//! Choosing the GPUs that kernels are compiled for.

use crate::error::{Result, bail};
use crate::host::settings;
use crate::text::unique;

/// The GPUs for the kernels `name`: those that the recipe has `requested`, or else all that the
/// libraries have, or else the user's `GPU_TARGETS`.
///
/// A -sys crate may have `published` fewer targets than there are `in_archives`. It has linked only
/// the former, so only they are available then.
pub(super) fn choose(
    name: &str,
    requested: &[String],
    published: &[String],
    in_archives: &[String],
) -> Result<Vec<String>> {
    let available = if published.is_empty() {
        in_archives
    } else {
        published
    };
    let wanted = if !requested.is_empty() {
        requested.to_vec()
    } else if !available.is_empty() {
        available.to_vec()
    } else if let Some(value) = settings::var("GPU_TARGETS")? {
        value.to_list()
    } else {
        bail!(
            Config,
            "no GPU is named for {name}; set GPU_TARGETS, for example to gfx942"
        );
    };
    let mut targets = Vec::new();
    for target in wanted {
        let mut variants = variants_of(&target, available);
        if !variants.is_empty() {
            targets.append(&mut variants);
        } else if in_archives.is_empty() || available.contains(&target) {
            targets.push(target);
        } else {
            bail!(
                Unsupported,
                "the library has no GPU code for {target}, only for {}; \
                 name one of those, or build it from source for {target}",
                available.join(", ")
            );
        }
    }
    Ok(unique(targets))
}

/// The `available` targets for a processor. `gfx90a` stands for `gfx90a:xnack-` and
/// `gfx90a:xnack+` too.
fn variants_of(processor: &str, available: &[String]) -> Vec<String> {
    let mut variants = available.to_vec();
    variants.retain(|target| target.split(':').next() == Some(processor));
    variants
}
