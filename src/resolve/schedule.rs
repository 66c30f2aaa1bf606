//! Building every pending library, side by side where the graph allows.

use super::graph::Graph;
use super::node::{Node, State};
use crate::error::{Error, Result, error};
use crate::probe::needs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};

pub(super) fn complete(graph: &mut Graph<'_>) -> Result<()> {
    check_needs(&graph.nodes)?;
    let mut waiting: Vec<usize> = (0..graph.nodes.len())
        .filter(|&at| graph.nodes[at].installed().is_none())
        .collect();
    let failed = AtomicBool::new(false);
    let mut first_error: Option<Error> = None;
    let (sender, results) = mpsc::channel();
    std::thread::scope(|scope| {
        let mut running = 0;
        loop {
            let may_start = may_start(&graph.nodes);
            let starting: Vec<usize> = waiting
                .extract_if(.., |at| first_error.is_none() && may_start[*at])
                .collect();
            // A build that starts alone stays alone, as all the others wait for it.
            let has_siblings = running + starting.len() > 1;
            for at in starting {
                let State::Pending(build) = &graph.nodes[at].state else {
                    continue;
                };
                let (build, sender, failed) = (Arc::clone(build), sender.clone(), &failed);
                let dependencies = graph.assemble()[at].dependencies.clone();
                running += 1;
                scope.spawn(move || {
                    // Without an answer, the loop below would wait for ever.
                    let result = catch_unwind(AssertUnwindSafe(|| {
                        build.build(&dependencies, has_siblings, failed)
                    }));
                    let bug =
                        || error!(Build, "sysforge has a bug; please report the message above");
                    let _ = sender.send((at, result.unwrap_or_else(|_| Err(bug()))));
                });
            }
            if running == 0 {
                break;
            }
            let Ok((at, result)) = results.recv() else {
                break;
            };
            running -= 1;
            let node = &mut graph.nodes[at];
            match result {
                Ok(Some(installed)) => {
                    node.state = State::Ready {
                        installed: Box::new(installed),
                        key: node.key().cloned(),
                    }
                }
                Ok(None) => {}
                Err(error) => drop(first_error.get_or_insert(node.search.failed(error))),
            }
        }
    });
    first_error.map_or(Ok(()), Err)
}

/// For each node, whether all below it is at hand. An installed dependency may have one that is not.
fn may_start(nodes: &[Node<'_>]) -> Vec<bool> {
    let mut answers: Vec<bool> = Vec::new();
    for node in nodes {
        answers.push(
            node.dependencies
                .iter()
                .all(|&below| nodes[below].installed().is_some() && answers[below]),
        );
    }
    answers
}

/// Reports all that any of the builds lacks, before the first download.
fn check_needs(nodes: &[Node<'_>]) -> Result<()> {
    let mut all = Vec::new();
    for node in nodes {
        all.extend_from_slice(node.needs());
    }
    let Err(error) = needs::check_all(&all) else {
        return Ok(());
    };
    match nodes
        .iter()
        .find(|node| needs::check_all(node.needs()).is_err())
    {
        Some(blamed) => Err(blamed.search.failed(error)),
        None => Err(error),
    }
}
