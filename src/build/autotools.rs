//! `configure` and make.

use super::step::Step;
use super::{Request, make};
use crate::error::Result;
use crate::host::env;
use crate::recipe::{Autotools, Need};

pub(super) fn plan(build: &Autotools, request: &Request<'_>) -> Result<(Vec<Step>, Vec<Need>)> {
    let (mut steps, mut needs) = (Vec::new(), vec![Need::tool("make")]);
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
        .args(build.args.iter().chain(&request.extra_args));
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
