//! Plain Makefiles.

use super::step::{Parallel, Step};
use super::{Request, merged, programs};
use crate::error::Result;
use crate::recipe::{Make, Need};

pub(super) fn plan(build: &Make, request: &Request<'_>) -> Result<(Vec<Step>, Vec<Need>)> {
    // Many hand-written Makefiles ignore DESTDIR, so the prefix is the real staging folder.
    let defaults = [
        ("CC", "{cc} {cflags}"),
        ("CXX", "{cxx} {cxxflags}"),
        ("AR", "{ar}"),
        ("RANLIB", "{ranlib}"),
        ("PREFIX", "{prefix}"),
        ("prefix", "{prefix}"),
    ];
    let vars = merged(defaults.map(|(name, value)| (name, value.to_owned())).into(), &build.vars);
    Ok((steps("{project}", &build.targets, &vars, &request.extra_args), vec![programs::need("make")?]))
}

/// One run of make for each target, or for the default and then `install`.
pub(super) fn steps(dir: &str, targets: &[(String, String)], vars: &[(String, String)], extra: &[String]) -> Vec<Step> {
    let make = || {
        let vars = vars.iter().map(|(name, value)| format!("{name}={value}"));
        Step::run(dir, ["make"]).args(vars).args(extra).parallel(Parallel::Make)
    };
    if targets.is_empty() {
        // Install rules are seldom tested in parallel.
        return vec![make(), make().args(["install"]).parallel(Parallel::No)];
    }
    targets.iter().map(|(dir, target)| make().args(["-C", dir, target])).collect()
}
