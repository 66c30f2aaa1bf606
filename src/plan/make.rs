//! The steps of a plain Makefile.

use super::procedure::{Definitions, Procedure, Request};
use super::programs;
use super::step::{Invocation, Parallel, Step};
use crate::error::Result;
use crate::recipe::{Make, MakeTarget};

pub(super) fn plan(build: &Make, request: &Request<'_>) -> Result<Procedure> {
    let mut variables = Definitions::default();
    // Many Makefiles overwrite CFLAGS, so the flags travel with the compiler.
    variables.add("CC", "{cc} {cflags}");
    variables.add("CXX", "{cxx} {cxxflags}");
    variables.add("AR", "{make-ar}");
    variables.add("RANLIB", "{ranlib}");
    // Many also ignore DESTDIR, so the prefix is the real staging directory.
    variables.add("PREFIX", "{prefix}");
    variables.add("prefix", "{prefix}");
    variables.override_with(&build.vars);
    let mut arguments = variables.to_arguments("");
    arguments.extend_from_slice(&request.users_arguments);

    let mut steps = Vec::new();
    for invocation in invocations("{project}", &build.targets, &arguments) {
        steps.push(Step::Run(invocation));
    }
    Ok(Procedure {
        steps,
        needs: vec![programs::need("make")?],
        builds_in_source: true,
        uses_shell: true,
    })
}

/// One run of make for each target, or else one for the default target and one for `install`.
pub(super) fn invocations(
    dir: &str,
    targets: &[MakeTarget],
    arguments: &[String],
) -> Vec<Invocation> {
    let make = |jobs: Parallel, last_words: &[&str]| {
        let mut make = Invocation::new(dir, &["make"]);
        make.jobs = jobs;
        make.add_all(arguments);
        for word in last_words {
            make.add(word);
        }
        make
    };
    if targets.is_empty() {
        // Install rules are seldom tested in parallel.
        return vec![make(Parallel::Make, &[]), make(Parallel::No, &["install"])];
    }
    let mut all = Vec::new();
    for target in targets {
        all.push(make(Parallel::Make, &["-C", &target.dir, &target.name]));
    }
    all
}
