//! The steps of a `configure` script and its Makefile.

use super::procedure::{Definitions, Procedure, Request};
use super::step::{Invocation, Retry, Step};
use super::{make, programs};
use crate::error::Result;
use crate::platform::Host;
use crate::recipe::{Autotools, Need};
use crate::text::strings;

pub(super) fn plan(build: &Autotools, request: &Request<'_>) -> Result<Procedure> {
    let mut steps = Vec::new();
    if build.autoreconf {
        let words = ["autoreconf", "--force", "--install"];
        steps.push(Step::Run(Invocation::new("{project}", &words)));
    }

    let mut variables = Definitions(build.make.vars.clone());
    variables.add("DESTDIR", "{destdir}");
    let arguments = variables.to_arguments("");
    let configure = configure(build, request);
    let dir = configure.dir.clone();
    if build.beside_configure.is_empty() {
        steps.push(Step::Run(configure));
    } else {
        steps.push(Step::SideBySide {
            serial: configure,
            others: make::invocations("{project}", &build.beside_configure, &arguments),
        });
    }
    for mut make in make::invocations(&dir, &build.make.targets, &arguments) {
        make.retry = Retry::WithStagingVariables;
        steps.push(Step::Run(make));
    }
    Ok(Procedure {
        steps,
        needs: needs(build, &request.platform.host)?,
        builds_in_source: build.in_source,
        uses_shell: true,
    })
}

fn configure(build: &Autotools, request: &Request<'_>) -> Invocation {
    let mut configure = if build.in_source {
        Invocation::new("{project}", &["./configure"])
    } else {
        Invocation::new("{build}", &["{project}/configure"])
    };
    let is_wanted = |argument: &String| {
        let name = argument.split('=').next().unwrap_or(argument);
        !build.omitted.iter().any(|omitted| omitted == name)
    };
    // make puts DESTDIR in front of the prefix, so a drive cannot be part of it.
    let prefix = format!("--prefix={}", request.prefix.trim_start_matches("C:"));
    if is_wanted(&prefix) {
        configure.add(&prefix);
    }

    let mut standard = strings(if request.is_static {
        ["--enable-static", "--disable-shared"]
    } else {
        ["--enable-shared", "--disable-static"]
    });
    if request.platform.target.is_cross() {
        standard.push("--host={configure-host}".to_owned());
        // With --host alone, configure finds out whether this is a cross build by trying to run a
        // program. That succeeds where an emulator is installed.
        standard.push(format!("--build={}", request.platform.host.gnu_triplet()));
    }
    standard.retain(is_wanted);
    configure.add_all(&standard);
    configure.add_all(&build.args);
    configure.add_all(&request.users_arguments);
    // What the recipe or the user has asked for is never dropped.
    standard.retain(|own| !build.args.contains(own) && !request.users_arguments.contains(own));
    configure.retry = Retry::WithoutRejected(standard);
    configure
}

fn needs(build: &Autotools, host: &Host) -> Result<Vec<Need>> {
    let mut needs = vec![programs::need("make")?];
    if host.is_windows() {
        // Autoconf's programs are scripts too, which only the shell can find there.
        needs.push(Need::tool("sh").because("configure is a shell script"));
    } else if build.autoreconf {
        // Homebrew renames GNU's libtoolize, as macOS has another libtool.
        let libtoolize = if host.is_macos() {
            "glibtoolize"
        } else {
            "libtoolize"
        };
        needs.push(Need::tool("autoreconf").package("autoconf", "autoconf"));
        needs.push(Need::tool("automake"));
        needs.push(Need::tool(libtoolize).package("libtool", "libtool"));
    }
    Ok(needs)
}
