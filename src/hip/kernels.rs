//! Compiling HIP files, and linking them with a library's GPU code.

use super::stage::Stage;
use super::{Rocm, offload};
use crate::error::{Error, Result, bail, error};
use crate::host::binary::{self, Elf};
use crate::host::command::Command;
use crate::host::{cargo, directives, env, fs, hash, paths, settings, watches};
use crate::installed::{Installed, LibFile, Obtained};
use crate::link;
use crate::platform::{Platform, compile};
use crate::recipe::Script;
use crate::recipe::conditional_setters;
use crate::recipe::{Directory, Library};
use crate::resolve::Purpose;
use crate::script::BuildScript;
use crate::text::{is_name, strings, unique};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// HIP files, device-linked with the libraries whose GPU functions they call. The result is stored
/// like any other build.
///
/// A crate with kernels of its own that call a -sys crate's device functions:
///
/// ```no_run
/// sysforge::hip::Kernels::new("ring").files(["src/*.hip"]).against_crate("rocshmem").link()?;
/// # Ok::<(), sysforge::Error>(())
/// ```
///
/// That repeats the -sys crate's device link with the new files added, and takes its place. Only
/// one crate in a program can do so; a second gets duplicate symbols.
#[derive(Clone, Debug, Default)]
#[must_use = "kernels do nothing until they are linked"]
pub struct Kernels {
    name: String,
    files: Vec<String>,
    flags: Vec<String>,
    targets: Vec<String>,
    rocm_libs: Vec<String>,
    libraries: Vec<Installed>,
    sys_crate: Option<String>,
}

/// What the files are compiled against and linked with.
#[derive(Default)]
struct Base {
    archives: Vec<PathBuf>,
    include_dirs: Vec<PathBuf>,
    flags: Vec<String>,
    targets: Vec<String>,
    /// The libraries whose GPU code is already linked, and so out of a kernel's reach.
    shared: Vec<String>,
}

impl Base {
    /// Puts the cause in place of the linker's errors, where kernels call into a shared library.
    fn explain(&self, error: Error) -> Error {
        let text = error.to_string();
        let symbol = text.lines().find_map(|line| {
            line.split_once("error: undefined ")?
                .1
                .split_once("symbol: ")
        });
        let (Some((_, symbol)), false) = (symbol, self.shared.is_empty()) else {
            return error;
        };
        error!(
            Unsupported,
            "the kernels use `{symbol}`, and cannot call the GPU functions of {}, which is a shared library; \
             use its static library, through its crate's `static` or `vendored` feature",
            self.shared.join(" or ")
        )
    }
}

conditional_setters!(Kernels);

impl Kernels {
    /// `name` names the archive.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Files to compile as HIP. They start at the crate's directory, and may hold `*`.
    pub fn files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.files.extend(strings(patterns));
        self
    }

    /// A flag for compiling and linking. Crates further down get it too.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// The GPUs, such as `gfx942`. The default is all that the libraries have code for, or else
    /// `GPU_TARGETS`. One that they have no code for is an error.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.targets.extend(strings(targets));
        self
    }

    /// Further shared libraries of ROCm to link, besides `amdhip64`.
    pub fn rocm_libs(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.rocm_libs.extend(strings(names));
        self
    }

    /// A library that this script has resolved and not linked. Its archives of GPU code enter the
    /// device link, and the rest is linked as usual. The first one's metadata is published, with
    /// what [`against_crate`](Self::against_crate) needs.
    pub fn against(mut self, library: &Installed) -> Self {
        self.libraries.push(library.clone());
        self
    }

    /// The library of a -sys crate that used [`against`](Self::against). `links` is that crate's
    /// `links` name, and it must be a direct dependency.
    pub fn against_crate(mut self, links: impl Into<String>) -> Self {
        self.sys_crate = Some(links.into());
        self
    }

    /// Compiles and links. It does nothing where a library has only declarations.
    pub fn link(&self) -> Result<()> {
        if !is_name(&self.name) {
            bail!(
                Config,
                "{:?} cannot name kernels; use letters, digits, `_` and `-`",
                self.name
            );
        }
        let platform = Platform::current()?;
        if let Some(first) = self.libraries.first() {
            BuildScript::get()?.linker.publish(first, "")?;
        }
        let mut rest = self.libraries.clone();
        let Some(mut base) = self.base(&mut rest)? else {
            return Ok(());
        };
        let rocm = Rocm::find()?;
        let archives = base
            .archives
            .iter()
            .map(|archive| fs::read(archive))
            .collect::<Result<Vec<Vec<u8>>>>()?;
        let objects: Vec<&[u8]> = archives
            .iter()
            .flat_map(|archive| binary::objects(archive))
            .collect();
        let code = offload::inspect(&objects);
        base.targets = self.choose_targets(&base, &code.targets)?;
        base.flags
            .extend(code.driver_flag(&rocm.identity()?).map(str::to_owned));

        let dir = cargo::own_dir("hip")?.join(&self.name);
        let step = self.recipe(&rocm, &base, &objects, &dir)?;
        let built = run_step(step, &self.libraries).map_err(|error| base.explain(error))?;
        // Nothing is built while `cargo sysforge` only asks about recipes.
        let Some(root) = built.root() else {
            return Ok(());
        };
        let archive = dir.join(format!("lib{}.a", self.name));
        compile::archive(
            platform,
            &[finish(&root.join("linked.o"), &base.targets, &rocm, &dir)?],
            &archive,
            None,
        )?;

        let mut result = Installed::new(&built.name, "", Obtained::Built);
        // Whole, so that the -sys crate's copy of the same objects is never pulled in.
        result.files.push(LibFile {
            path: archive,
            is_static: true,
            whole_archive: self.sys_crate.is_some(),
        });
        result.runtime.cxx = true;
        let mut runtime = Installed::new("rocm", "", Obtained::System);
        let names = ["amdhip64"]
            .into_iter()
            .chain(self.rocm_libs.iter().map(String::as_str));
        runtime.files = names
            .map(|name| rocm.library(name))
            .collect::<Result<Vec<LibFile>>>()?;
        result.dependencies = rest.into_iter().chain([runtime]).map(Arc::new).collect();
        BuildScript::get()?.linker.link(&[&result])?;
        BuildScript::get()?.linker.publish_rpath(&result)?;

        base.archives.extend(fs::glob(root, Path::new("own-*.o")));
        link::publish_paths("hip_objects", &base.archives)?;
        link::publish_paths("hip_include", &base.include_dirs)?;
        directives::metadata("hip_targets", base.targets.join(","))?;
        directives::metadata("hip_flags", unique(base.flags).join("\x1f"))
    }

    /// `None` if there are only declarations. Archives of GPU code are taken out of `libraries`.
    fn base(&self, libraries: &mut [Installed]) -> Result<Option<Base>> {
        let mut base = Base::default();
        if let Some(links) = &self.sys_crate {
            let value = |key: &str| env::unwatched(&env::dep_name(links, key));
            let list = |key: &str, separator: &str| {
                value(key).map_or(Vec::new(), |text| strings(text.split(separator)))
            };
            match value("OBTAINED").as_deref() {
                None => bail!(
                    Config,
                    "no crate with `links = \"{links}\"` is in [dependencies]; add it there"
                ),
                Some(_) if value("HIP_TARGETS").is_none() => return Ok(None),
                Some(_) => {}
            }
            base.archives.extend(
                list("HIP_OBJECTS", paths::LIST_SEPARATOR)
                    .iter()
                    .map(PathBuf::from),
            );
            base.include_dirs.extend(
                list("HIP_INCLUDE", paths::LIST_SEPARATOR)
                    .iter()
                    .map(PathBuf::from),
            );
            (base.targets, base.flags) = (list("HIP_TARGETS", ","), list("HIP_FLAGS", "\x1f"));
            base.shared
                .extend((value("STATIC").as_deref() == Some("0")).then(|| links.clone()));
        }
        let first = libraries
            .first()
            .filter(|library| !library.files.is_empty() && !library.is_static());
        base.shared
            .extend(first.map(|library| library.name.clone()));
        for library in libraries {
            if library.obtained == Obtained::None {
                return Ok(None);
            }
            base.include_dirs.extend(
                library
                    .include_dirs()
                    .into_iter()
                    .filter(|dir| dir != Path::new("/usr/include")),
            );
            for file in library
                .files
                .clone()
                .into_iter()
                .filter(|file| file.is_static)
            {
                if !offload::inspect(&binary::objects(&fs::read(&file.path)?))
                    .targets
                    .is_empty()
                {
                    library.files.retain(|other| *other != file);
                    base.archives.push(file.path);
                }
            }
        }
        base.flags.extend(self.flags.iter().cloned());
        watches::watch_variable("DOCS_RS");
        Ok(env::unwatched("DOCS_RS").is_none().then_some(base))
    }

    fn choose_targets(&self, base: &Base, in_archives: &[String]) -> Result<Vec<String>> {
        let available = if base.targets.is_empty() {
            in_archives
        } else {
            &base.targets
        };
        let mut targets = if self.targets.is_empty() {
            available.to_vec()
        } else {
            self.targets.clone()
        };
        if targets.is_empty() {
            let listed = settings::var("GPU_TARGETS")?.map(|value| value.to_list());
            targets = listed.ok_or_else(|| {
                error!(
                    Config,
                    "no GPU is named for {}; set GPU_TARGETS, for example to gfx942", self.name
                )
            })?;
        }
        // `gfx90a` stands for `gfx90a:xnack-` and `gfx90a:xnack+`.
        let variants = |target: &String| {
            let with_features = available
                .iter()
                .filter(|known| known.split(':').next() == Some(target))
                .cloned();
            Some(with_features.collect::<Vec<String>>())
                .filter(|found| !found.is_empty())
                .unwrap_or(vec![target.clone()])
        };
        let targets = unique(targets.iter().flat_map(variants));
        if let Some(wrong) = targets
            .iter()
            .find(|target| !in_archives.is_empty() && !available.contains(target))
        {
            bail!(
                Unsupported,
                "the library has no GPU code for {wrong}, only for {}; name one of those, or build it from source for {wrong}",
                available.join(", ")
            );
        }
        Ok(targets)
    }

    /// The compile and the device link, as a build of a directory that holds all their inputs.
    fn recipe(&self, rocm: &Rocm, base: &Base, objects: &[&[u8]], dir: &Path) -> Result<Library> {
        let mut stage = Stage::new(dir.join("inputs"), &base.include_dirs)?;
        let mut common = vec![rocm.clang()?.display().to_string()];
        common.extend(
            rocm.flags()?
                .into_iter()
                .chain(strings(["-fgpu-rdc", "-fPIC", "-O2"])),
        );
        common.extend(
            base.targets
                .iter()
                .map(|target| format!("--offload-arch={target}")),
        );
        let real_includes = base
            .include_dirs
            .iter()
            .map(|dir| format!("-I{}", dir.display()));
        let flags: Vec<String> = real_includes.chain(base.flags.iter().cloned()).collect();
        let staged = |flag: &String| {
            flag.strip_prefix("-I").map_or(flag.clone(), |dir| {
                format!("-I{}", stage.name(Path::new(dir)))
            })
        };
        let clang: Vec<String> = common
            .iter()
            .cloned()
            .chain(flags.iter().map(staged))
            .collect();

        let (mut script, mut inputs) = (Script::new(), stage.add_objects(objects)?);
        for (number, source) in compile::expand(&cargo::in_crate(Path::new("")), &self.files)?
            .iter()
            .enumerate()
        {
            let scan = Command::tool(&common[0])?.args(&common[1..]).args(&flags);
            stage
                .add_source(scan, source)
                .map_err(|error| error.context(format!("cannot compile {}: ", source.display())))?;
            let object = format!("{{prefix}}/own-{number}.o");
            // clang would derive the unit's identity from its path.
            let identity = format!("-cuid={}-{number}", self.name);
            script = script.run(clang.iter().cloned().chain(strings([
                &identity,
                "-c",
                "-x",
                "hip",
                &stage.name(source),
                "-o",
                &object,
            ])));
            inputs.push(object);
        }
        let link = [
            "--hip-link",
            "-r",
            "-nostdlib",
            "-no-hip-rt",
            "-Wl,-z,noexecstack",
            "-o",
            "{prefix}/linked.o",
        ];
        script = script.run(clang.iter().cloned().chain(strings(link)).chain(inputs));
        Ok(Library::new(format!("{}-hip", self.name), "")
            .source(Directory::new(&stage.dir))
            .build_with(script)
            .key_input("rocm", rocm.identity()?)
            .key_input("other headers", hash::of_bytes(&stage.outside)))
    }
}

/// Runs the build `step`, or takes its result from the store. `inputs` are the libraries that it is
/// made from.
fn run_step(step: Library, inputs: &[Installed]) -> Result<Installed> {
    let mut script = BuildScript::get()?;
    // Whoever insists on the system's libraries, as packagers do, wants nothing written outside OUT_DIR.
    let general = settings::var("SYSFORGE_USE")?;
    let is_packaging = general.is_some_and(|value| value.as_str().eq_ignore_ascii_case("system"))
        || inputs
            .iter()
            .any(|input| script.resolver.had_to_be_the_systems(&input.name));
    let purpose = Purpose::Step {
        is_shared: !is_packaging,
    };
    Ok(script.resolve(&[step], purpose)?.remove(0))
}

/// Checks the linked object, which clang leaves without kernels and without a word when the targets
/// or the driver are wrong, and returns one that any linker takes.
fn finish(linked: &Path, targets: &[String], rocm: &Rocm, dir: &Path) -> Result<PathBuf> {
    let bytes = fs::read(linked)?;
    let elf = Elf::new(&bytes)
        .ok_or_else(|| error!(Build, "the device link did not produce an object"))?;
    let launches = elf
        .symbols(true)
        .iter()
        .any(|symbol| symbol.contains("__device_stub__"));
    let is_empty = |found: &[(String, usize)], target: &String| {
        !found
            .iter()
            .any(|(name, count)| name == target && *count > 0)
    };
    if let Some(target) = offload::kernels(&elf)
        .filter(|_| launches)
        .and_then(|found| targets.iter().find(|target| is_empty(&found, target)))
    {
        bail!(
            Build,
            "the device link left no kernels for {target}; use the clang that compiled the library, or a newer one"
        );
    }
    // The new driver finds its entries by symbols that rust-lld does not define for a section
    // which nothing else refers to.
    let undefined = elf.symbols(false);
    let sections = undefined
        .iter()
        .filter_map(|symbol| symbol.strip_prefix("__start_"))
        .filter(|name| name.contains("offload"));
    let rules: String = sections
        .map(|name| {
            format!("{name} 0 : {{ __start_{name} = .; KEEP(*({name})) __stop_{name} = .; }}\n")
        })
        .collect();
    if rules.is_empty() {
        return Ok(linked.to_owned());
    }
    let (script, object) = (dir.join("entries.ld"), dir.join("linked.o"));
    fs::write(&script, format!("SECTIONS {{\n{rules}}}\n"))?;
    Command::tool(rocm.clang()?)?
        .args(["-r", "-nostdlib", "-T"])
        .arg(script)
        .arg(linked)
        .arg("-o")
        .arg(&object)
        .read()?;
    Ok(object)
}
