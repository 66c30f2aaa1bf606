//! Obtaining every library that has to come from source, side by side where the graph allows.

use super::graph::{Node, assemble};
use crate::error::{Error, Result, error};
use crate::installed::Installed;
use crate::probe::needs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc;

pub(super) fn complete(nodes: &mut [Node<'_>]) -> Result<()> {
    let missing: Vec<usize> = (0..nodes.len()).filter(|&at| nodes[at].installed.is_none()).collect();
    check_needs(nodes, &missing)?;
    build_all(nodes, missing)
}

/// Reports all that any of the builds lacks, before the first download.
fn check_needs(nodes: &[Node<'_>], missing: &[usize]) -> Result<()> {
    let needs_of = |at: usize| nodes[at].build.iter().flat_map(|build| build.needs());
    needs::check_all(missing.iter().flat_map(|&at| needs_of(at))).map_err(|error| {
        let blamed = missing.iter().find(|&&at| needs::check_all(needs_of(at)).is_err()).unwrap_or(&missing[0]);
        nodes[*blamed].search.failed(error)
    })
}

fn build_all(nodes: &mut [Node<'_>], mut waiting: Vec<usize>) -> Result<()> {
    let has_company = waiting.len() > 1;
    let builds: Vec<_> = nodes.iter_mut().map(|node| node.build.take()).collect();
    let failed = AtomicBool::new(false);
    let mut first_error: Option<Error> = None;
    let (sender, results) = mpsc::channel();
    std::thread::scope(|scope| {
        let mut running = 0;
        loop {
            let is_ready = |at: &mut usize| {
                nodes[*at].dependencies.iter().all(|&dependency| nodes[dependency].installed.is_some())
            };
            for at in waiting.extract_if(.., is_ready).filter(|_| first_error.is_none()) {
                let Some(build) = &builds[at] else { continue };
                let (dependencies, sender, failed) = (assemble(nodes, at).dependencies, sender.clone(), &failed);
                running += 1;
                scope.spawn(move || {
                    let direct: Vec<&Installed> = dependencies.iter().collect();
                    // Without an answer, the loop below would wait for ever.
                    let result = catch_unwind(AssertUnwindSafe(|| build.build(&direct, has_company, failed)));
                    drop(sender.send((
                        at,
                        result.unwrap_or_else(|_| {
                            Err(error!(Build, "sysforge has a bug; please report the message above"))
                        }),
                    )));
                });
            }
            let Some((at, result)) = (running > 0).then(|| results.recv().ok()).flatten() else { break };
            running -= 1;
            match result {
                Ok(installed) => nodes[at].installed = installed,
                Err(error) => drop(first_error.get_or_insert(nodes[at].search.failed(error))),
            }
        }
    });
    first_error.map_or(Ok(()), Err)
}
