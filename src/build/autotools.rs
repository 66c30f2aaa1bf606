//! `configure` and make.

use super::context::Run;
use super::step::Step;
use super::{Request, adviser, make, programs};
use crate::error::Result;
use crate::host::env;
use crate::recipe::{Autotools, Need};

pub(super) fn plan(build: &Autotools, request: &Request<'_>) -> Result<(Vec<Step>, Vec<Need>)> {
    let (mut steps, mut needs) = (Vec::new(), vec![programs::need("make")?]);
    if build.autoreconf {
        steps.push(Step::run("{project}", ["autoreconf", "--force", "--install"]));
        needs.push(Need::tool("autoreconf").package("autoconf", "autoconf"));
        needs.extend([Need::tool("automake"), Need::tool("libtoolize").package("libtool", "libtool")]);
    }
    let (dir, configure) =
        if build.in_source { ("{project}", "./configure") } else { ("{build}", "{project}/configure") };
    let linkage = if request.is_static {
        ["--enable-static", "--disable-shared"]
    } else {
        ["--enable-shared", "--disable-static"]
    };
    // With --host alone, configure decides by trying to run a program, which an emulator lets it do.
    let cross = request
        .is_cross
        .then(|| ["--host={triplet}".to_owned(), format!("--build={}", env::unwatched("HOST").unwrap_or_default())]);
    let configure = Step::run(dir, [configure, &format!("--prefix={}", request.prefix)])
        .args(linkage)
        .args(cross.into_iter().flatten())
        .args(build.args.iter().chain(&request.extra_args))
        .for_platform(for_platform);
    let vars: Vec<(String, String)> =
        build.make.vars.iter().cloned().chain([("DESTDIR".into(), "{destdir}".into())]).collect();
    if build.beside_configure.is_empty() {
        steps.push(configure);
    } else {
        let others = make::steps("{project}", &build.beside_configure, &vars, &[]);
        steps.push(Step::SideBySide { serial: Box::new(configure), others });
    }
    steps.extend(make::steps(dir, &build.make.targets, &vars, &[]));
    Ok((steps, needs))
}

/// Adds what the `autotools` crate advises.
fn for_platform(run: &Run<'_>, command: &mut Vec<String>) -> Result<()> {
    for argument in adviser::autotools(run.tools()?)? {
        let Some(host) = argument.strip_prefix("--host=") else {
            command.insert(1, argument);
            continue;
        };
        // The crate takes the host from the compiler's file name, folder and all, and gives one in a
        // native build too. Where that name is no triplet, the compiler's own answer stays.
        let (named, own) = (host.rsplit('/').next().unwrap_or(host), run.tools()?.c.triplet()?);
        let is_triplet = named.contains('-') && named.split('-').next() == own.split('-').next();
        let ours = command.iter_mut().find(|word| **word == format!("--host={own}"));
        if let Some(word) = ours.filter(|_| is_triplet) {
            *word = format!("--host={named}");
        }
    }
    Ok(())
}
