//! The steps of a Meson build.

use super::procedure::{Definitions, Procedure, Request, Targets};
use super::programs;
use super::step::{Invocation, Parallel, Step};
use crate::recipe::{Meson, Need};

const MACHINE_FILE: &str = "{work}/machine.ini";

pub(super) fn plan(build: &Meson, request: &Request<'_>) -> Procedure {
    let machine = Step::WriteFile {
        path: MACHINE_FILE.to_owned(),
        text: "{meson-machine}".to_owned(),
    };
    let machine_option = if request.platform.target.is_cross() {
        "--cross-file"
    } else {
        "--native-file"
    };
    let mut setup = Invocation::new(
        "{build}",
        &[
            "meson",
            "setup",
            machine_option,
            MACHINE_FILE,
            ".",
            "{project}",
        ],
    );
    let mut options = default_options(request);
    options.override_with(&build.defines);
    setup.add_all(&options.to_arguments("-D"));
    setup.add_all(&request.users_arguments);

    let targets = Targets::of(&build.targets);
    let mut compile = Invocation::new("{build}", &["ninja"]);
    compile.add_all(&targets.built);
    compile.jobs = Parallel::Ninja;

    let mut steps = vec![machine, Step::Run(setup), Step::Run(compile)];
    if targets.installs {
        let mut install = Invocation::new("{build}", &["meson", "install", "--no-rebuild"]);
        install.has_destdir = true;
        steps.push(Step::Run(install));
    }
    Procedure {
        steps,
        needs: vec![Need::tool("meson").at_least("0.56"), programs::need_ninja()],
        builds_in_source: false,
        uses_shell: false,
    }
}

fn default_options(request: &Request<'_>) -> Definitions {
    let target = &request.platform.target;
    let mut options = Definitions::default();
    options.add("prefix", &request.prefix);
    options.add("libdir", "lib");
    // The machine file has the optimisation level, which another build type would override.
    options.add("buildtype", "plain");
    let kind = if request.is_static {
        "static"
    } else {
        "shared"
    };
    options.add("default_library", kind);
    options.add("wrap_mode", "nodownload");
    options.add("pkg_config_path", "{meson-pkg-config-path}");
    if target.is_msvc() {
        let runtime = if target.has_static_runtime() {
            "mt"
        } else {
            "md"
        };
        options.add("b_vscrt", runtime);
    }
    options
}
