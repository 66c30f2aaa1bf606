//! Naming a proof for the store, which remembers the proofs that have passed.

use super::{Prover, prelude};
use crate::store::StoredProof;

/// The store's record for proving `checks`, or `None` if this proof is not to be stored.
///
/// The outcome follows from the compiler and the preprocessed headers, and preprocessing is much
/// quicker than compiling the checks.
pub(super) fn proof(
    prover: &Prover<'_>,
    checks: &str,
    has_stable_abi: bool,
) -> Option<StoredProof> {
    let compiler = &prover.compiler;
    // A build that takes only installed libraries must write nothing outside `OUT_DIR`.
    if compiler.is_like_msvc() || !prover.library.obtained.is_from_source() {
        return None;
    }
    let depfile = prover.dir.join("headers.d");
    let command = prover
        .command()
        .ok()?
        .args(compiler.header_list_flags(&depfile))
        .args(["-E", "-P", "-dD", "-x", "c"])
        .arg(prover.header());
    let code = command.read().ok()?;
    prover.watch_headers(&depfile, "");

    let mut inputs = vec![
        code,
        prelude(has_stable_abi),
        checks.to_owned(),
        env!("CARGO_PKG_VERSION").to_owned(),
        compiler.identity().ok()?.version,
    ];
    inputs.append(&mut compiler.launched());
    inputs.extend_from_slice(&compiler.flags);
    // The effect of the prover's other flags shows in the preprocessed headers.
    for flag in prover.flags() {
        if flag.starts_with("-std") {
            inputs.push(flag);
        }
    }
    Some(StoredProof::on(&inputs))
}
