//! What each placeholder stands for in one run.

use super::run::Run;
use super::{cmake, configure, job_slots, makefile, meson};
use crate::error::{Result, bail};
use crate::host::paths;
use crate::plan::placeholders::{self, Placeholder, Value};
use crate::recipe::decode_path;
use std::path::Path;

pub(super) fn expand(run: &Run<'_>, text: &str) -> Result<String> {
    placeholders::expand(text, &|placeholder| value(run, placeholder))
}

pub(super) fn expand_arguments(run: &Run<'_>, arguments: &[String]) -> Result<Vec<String>> {
    placeholders::expand_arguments(arguments, &|placeholder| value(run, placeholder))
}

fn value(run: &Run<'_>, placeholder: Placeholder<'_>) -> Result<Value> {
    Ok(match placeholder {
        Placeholder::Source => path(&run.workspace.source()),
        Placeholder::Build => path(&run.build_dir()),
        Placeholder::Prefix => path(&run.workspace.prefix()),
        Placeholder::Project => path(&run.project),
        Placeholder::Work => path(run.workspace.root()),
        Placeholder::Destdir => path(&run.workspace.destdir()),
        Placeholder::Path(encoded) => path(Path::new(&decode_path(encoded)?)),
        Placeholder::PrefixOf(name) => prefix_of(run, name)?,
        Placeholder::Has(name) => Value::Text(u8::from(run.dependency(name).is_some()).to_string()),
        Placeholder::Cc => Value::Words(run.tools()?.c.launched()),
        Placeholder::Cxx => Value::Words(run.tools()?.cxx.launched()),
        Placeholder::Ar => Value::Words(run.tools()?.ar.clone()),
        Placeholder::Ranlib => Value::Words(run.tools()?.ranlib.clone()),
        Placeholder::CFlags => Value::Words(run.tools()?.c.flags.clone()),
        Placeholder::CxxFlags => Value::Words(run.tools()?.cxx.flags.clone()),
        Placeholder::LdFlags => Value::Words(run.tools()?.ldflags.clone()),
        Placeholder::Jobs => Value::Text(job_slots::count(run)?.to_string()),
        Placeholder::ConfigureHost => Value::Text(configure::host(run)?),
        Placeholder::MakeAr => Value::Words(makefile::archiver(run)?),
        Placeholder::MesonMachine => Value::Text(meson::machine_file(run.tools()?, run.target())?),
        Placeholder::MesonPkgConfigPath => {
            Value::Text(run.pkg_config_path()?.replace(paths::LIST_SEPARATOR, ","))
        }
        Placeholder::CMake(which) => cmake::value(run, which)?,
        #[cfg(feature = "hip")]
        Placeholder::Rocm => {
            let dir = crate::rocm::release_layout(run.workspace.root())?;
            // That directory may be made of links, which lead out of the workspace.
            if let Some(watcher) = &run.watcher {
                watcher.look_for_links();
            }
            path(&dir)
        }
        #[cfg(not(feature = "hip"))]
        Placeholder::Rocm => return Err(crate::error::feature_off("{rocm}", "hip")),
    })
}

fn path(path: &Path) -> Value {
    Value::Text(paths::text(path))
}

fn prefix_of(run: &Run<'_>, name: &str) -> Result<Value> {
    let Some(dependency) = run.dependency(name) else {
        bail!(
            Config,
            "{{prefix:{name}}} names no dependency of {}; add it with `depends_on`",
            run.plan.name
        );
    };
    Ok(path(dependency.root().unwrap_or(Path::new("/usr"))))
}
