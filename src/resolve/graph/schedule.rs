//! Building every pending library, side by side where the graph allows.

use super::{Graph, Node};
use crate::error::{Error, Result, error};
use crate::probe::needs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};

pub(super) fn build_pending(graph: &mut Graph<'_>) -> Result<()> {
    check_needs(&graph.nodes)?;
    fetch_sources(&graph.nodes)?;
    let mut is_started = vec![false; graph.nodes.len()];
    let mut running = 0;
    let mut first_error: Option<Error> = None;
    let has_failed = &AtomicBool::new(false);
    let (sender, results) = mpsc::channel();
    std::thread::scope(|scope| {
        loop {
            let mut starting = startable(&graph.nodes);
            starting.retain(|&index| !is_started[index] && first_error.is_none());
            // A build that starts alone stays alone, because all the others are waiting for it.
            let has_siblings = running + starting.len() > 1;
            for index in starting {
                let Some(source) = graph.nodes[index].pending().map(Arc::clone) else {
                    continue;
                };
                let names = source.platform_names();
                let dependencies = graph.assemble()[index].dependencies.clone();
                let sender = sender.clone();
                is_started[index] = true;
                running += 1;
                scope.spawn(move || {
                    // A panic must send a result too, or the loop would wait for ever.
                    let work = || source.build(names, &dependencies, has_siblings, has_failed);
                    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
                        Err(error!(
                            Build,
                            "sysforge has a bug; please report the message above"
                        ))
                    });
                    let _ = sender.send((index, result));
                });
            }
            if running == 0 {
                break;
            }
            let Ok((index, result)) = results.recv() else {
                break;
            };
            running -= 1;
            let node = &mut graph.nodes[index];
            match result {
                Ok(installed) => node.installed = installed,
                Err(error) if first_error.is_none() => {
                    first_error = Some(node.search.failed(error))
                }
                Err(_) => {}
            }
        }
    });
    match first_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// The indices of the pending nodes below which everything is at hand. Direct dependencies are not
/// enough, since an installed archive may itself depend on a library that has yet to be built.
fn startable(nodes: &[Node<'_>]) -> Vec<usize> {
    let mut is_complete: Vec<bool> = Vec::new();
    let mut startable = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let has_all_below = node.dependencies.iter().all(|&below| is_complete[below]);
        if has_all_below && node.installed.is_none() {
            startable.push(index);
        }
        is_complete.push(has_all_below && node.installed.is_some());
    }
    startable
}

/// Fetches for all the builds before the first starts, so that one error names every missing file.
fn fetch_sources(nodes: &[Node<'_>]) -> Result<()> {
    let mut downloads = 0;
    for node in nodes {
        downloads += node.pending().map_or(0, |source| source.download_count());
    }
    // The build fetches a lone file by itself, which saves hashing it twice.
    if downloads < 2 {
        return Ok(());
    }
    let mut errors = Vec::new();
    for node in nodes {
        if let Some(source) = node.pending()
            && let Err(error) = source.fetch_ahead()
        {
            errors.push(node.search.failed(error));
        }
    }
    Error::combine(errors)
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
    // The error is given for the first library that lacks anything.
    for node in nodes {
        if needs::check_all(node.needs()).is_err() {
            return Err(node.search.failed(error));
        }
    }
    Err(error)
}
