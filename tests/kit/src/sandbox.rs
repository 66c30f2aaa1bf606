//! A private crate, `OUT_DIR`, home and store, in which a build script runs as Cargo would run it.

use crate::{Script, checkout, sh, which};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

/// A finished process.
#[derive(Debug)]
pub struct Run {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            success: output.status.success(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        let shown: Vec<&str> = self
            .stdout
            .lines()
            .filter(|line| !line.contains("rerun-if") && !line.starts_with('{'))
            .collect();
        assert!(
            self.success,
            "it failed:\n{}\n{}",
            shown.join("\n"),
            self.stderr
        );
        self
    }

    /// Asserts a failure, without a panic, whose message has all of `parts`.
    #[track_caller]
    pub fn fails(self, parts: &[&str]) -> Self {
        assert!(!self.success, "it succeeded, and {parts:?} was expected");
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
        parts.iter().for_each(|part| {
            assert!(
                self.stderr.contains(part),
                "no {part:?} in:\n{}",
                self.stderr
            )
        });
        self
    }

    /// The values of one kind of Cargo directive, without the marker that each build brings.
    pub fn directives(&self, name: &str) -> Vec<&str> {
        let mut values = self.all_directives(name);
        values.retain(|value| !value.ends_with("-only-copy"));
        values
    }

    fn all_directives(&self, name: &str) -> Vec<&str> {
        self.stdout
            .lines()
            .filter_map(|line| {
                line.strip_prefix("cargo::")?
                    .strip_prefix(name)?
                    .strip_prefix('=')
            })
            .collect()
    }

    #[track_caller]
    pub fn meta(&self, key: &str) -> &str {
        self.directives(&format!("metadata={key}"))
            .last()
            .unwrap_or_else(|| panic!("no metadata {key}:\n{}", self.stderr))
    }

    /// The link directives, as Cargo passes them to rustc.
    pub fn rustc_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for (directive, flag) in [
            ("rustc-link-search", "-L"),
            ("rustc-link-lib", "-l"),
            ("rustc-link-arg", "-Clink-arg="),
            ("rustc-cfg", "--cfg="),
        ] {
            flags.extend(
                self.all_directives(directive)
                    .iter()
                    .map(|value| format!("{flag}{value}")),
            );
        }
        flags
    }

    pub fn warnings(&self) -> String {
        self.directives("warning").join("\n")
    }
}

#[derive(Clone)]
pub struct Sandbox {
    dir: Arc<tempfile::TempDir>,
    variables: BTreeMap<String, String>,
    wrapper: Vec<String>,
    /// Whether the wrapper changes to a user who may be unable to read the checkout.
    is_other_user: bool,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// Its crate holds the `tiny` fixture, and its only origin is the directory `origin`.
    pub fn new() -> Self {
        let dir = Arc::new(
            tempfile::Builder::new()
                .prefix("sysforge-test-")
                .tempdir()
                .unwrap(),
        );
        let sandbox = Self {
            dir,
            variables: BTreeMap::new(),
            wrapper: Vec::new(),
            is_other_user: false,
        };
        sandbox.sh(&format!(
            "chmod 755 . && mkdir crate out home origin bin && cp -r '{}/tests/fixtures/tiny' crate",
            checkout().display()
        ));
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let directories = [
            ("CARGO_MANIFEST_DIR", "crate"),
            ("OUT_DIR", "out"),
            ("HOME", "home"),
            ("SYSFORGE_CACHE_DIR", "store"),
            ("SYSFORGE_ORIGINS", "origin"),
        ];
        let sandbox = directories
            .iter()
            .fold(sandbox.clone(), |with, (name, directory)| {
                with.env(name, sandbox.path(directory))
            });
        let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
        sandbox
            .env("PATH", path)
            .env("HOST", &target)
            .target(&target)
            .env("NUM_JOBS", "2")
            .env("OPT_LEVEL", "0")
            .env("DEBUG", "true")
            .env("PROFILE", "debug")
    }

    /// For a real library: sources come through apt, and builds are shared with other tests.
    pub fn with_shared_store() -> Self {
        Self::new()
            .env("SYSFORGE_ORIGINS", "apt")
            .env("SYSFORGE_CACHE_DIR", crate::shared_store())
    }

    /// The same directories, with one more variable.
    pub fn env(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut with = self.clone();
        with.variables
            .insert(name.to_owned(), value.as_ref().to_str().unwrap().to_owned());
        with
    }

    /// The same directories, with what Cargo sets for this target.
    pub fn target(&self, target: &str) -> Self {
        let mut with = self
            .env("TARGET", target)
            .env("RUSTC", crate::platforms::own_rustc());
        for (name, value) in crate::platforms::facts(target) {
            with = with.env(&format!("CARGO_CFG_TARGET_{}", name.to_uppercase()), value);
        }
        with
    }

    /// The value of one of its variables.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// The same directories, with scripts run through this command.
    pub fn under(&self, wrapper: &[&str]) -> Self {
        Self {
            wrapper: wrapper.iter().map(|word| (*word).to_owned()).collect(),
            ..self.clone()
        }
    }

    /// The same directories, for a user whom file permissions bind.
    pub fn unprivileged(&self) -> Self {
        self.sh("chmod -R a+rwX out");
        if self.sh("id -u") == "0" {
            let nobody = [
                "setpriv",
                "--reuid=65534",
                "--regid=65534",
                "--clear-groups",
            ];
            Self {
                is_other_user: true,
                ..self.under(&nobody)
            }
        } else {
            self.clone()
        }
    }

    /// The same directories, in a container that refuses `ptrace` or has a `listener` of its own.
    pub fn refusing(&self, what: &str) -> Self {
        self.sh(&format!(
            "cc '{}/tests/fixtures/refuse.c' -o refuse",
            checkout().display()
        ));
        self.under(&[&self.at("refuse"), what])
    }

    /// The same directories, which are then no part of the temporary directory that builds may
    /// write.
    pub fn with_own_temporary_dir(&self) -> Self {
        self.sh("mkdir -p temporary");
        self.env("TMPDIR", self.path("temporary"))
    }

    /// The same directories, with nothing on `PATH` but these programs.
    pub fn with_only(&self, programs: &[&str]) -> Self {
        let dir = self.path(&format!("only-{}", programs.len()));
        fs::create_dir_all(&dir).unwrap();
        programs.iter().for_each(|name| {
            drop(std::os::unix::fs::symlink(
                which(name).unwrap(),
                dir.join(name),
            ))
        });
        self.env("PATH", dir)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    /// [`Self::path`] as text.
    pub fn at(&self, relative: &str) -> String {
        self.path(relative).display().to_string()
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), contents).unwrap();
        self
    }

    /// The file's text, or nothing if it is not there.
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    #[track_caller]
    pub fn sh(&self, command: &str) -> String {
        sh(self.dir.path(), command)
    }

    /// Puts a shell script on `PATH`.
    pub fn tool(&self, name: &str, body: &str) -> &Self {
        self.write("tool.tmp", format!("#!/bin/sh\n{body}\n"))
            .sh(&format!("install -m 755 tool.tmp 'bin/{name}'"));
        self
    }

    /// Has a real program write its arguments to `NAME.calls` at each run.
    pub fn spy(&self, name: &str) -> &Self {
        self.tool(
            name,
            &format!(
                "echo \"$*\" >>'{}.calls'\nexec '{}' \"$@\"",
                self.at(name),
                which(name).unwrap().display()
            ),
        )
    }

    pub fn sha256(&self, relative: &str) -> String {
        self.sh(&format!("sha256sum <'{relative}'"))[..64].to_owned()
    }

    /// Packs the crate's `tiny` as `origin/tiny.tar.gz`, and sets `SHA` to its hash.
    pub fn with_archive(&self) -> Self {
        self.sh("tar -czf origin/tiny.tar.gz -C crate tiny");
        self.env("SHA", self.sha256("origin/tiny.tar.gz"))
    }

    /// Installs a `tiny` that returns `value` under `prefix`, without sysforge.
    pub fn install_tiny(&self, prefix: &str, value: u32, make_arguments: &str) -> String {
        let make = format!(
            "make -s -C built CC='cc -fPIC' DEFINES=-DV={value} PREFIX=\"$PWD/{prefix}\" {make_arguments}"
        );
        self.sh(&format!(
            "rm -rf built && cp -r crate/tiny built && {make} && {make} install"
        ));
        self.at(prefix)
    }

    /// Makes the archive `file`, with a member for each piece of C. `flags` are for the compiler.
    pub fn archive(&self, file: &str, members: &[&str], flags: &str) -> &Self {
        self.sh(&format!(
            "rm -rf members '{file}'; mkdir -p members \"$(dirname '{file}')\""
        ));
        for (number, code) in members.iter().enumerate() {
            self.write(&format!("members/m{number}.c"), code);
        }
        self.sh(&format!(
            "cd members; cc -O1 -fPIC {flags} -c *.c; ar rcs '../{file}' *.o"
        ));
        self
    }

    /// Writes `prefix/lib/pkgconfig/NAME.pc`, ending in `fields`, and a header `NAME.h` for it.
    pub fn pc_file(&self, prefix: &str, name: &str, fields: &str) -> &Self {
        let start = format!(
            "prefix={}\nlibdir=${{prefix}}/lib\nName: {name}\nDescription: d\nVersion: 1.0",
            self.at(prefix)
        );
        let text = format!("{start}\nCflags: -I${{prefix}}/include\n{fields}\n");
        self.write(&format!("{prefix}/include/{name}.h"), "")
            .write(&format!("{prefix}/lib/pkgconfig/{name}.pc"), text)
    }

    /// What one of the store's buckets holds.
    pub fn stored(&self, bucket: &str) -> Vec<PathBuf> {
        let format = if bucket == "builds" { "v3" } else { "v1" };
        let dir = Path::new(&self.variables["SYSFORGE_CACHE_DIR"])
            .join(format)
            .join(bucket);
        fs::read_dir(dir)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    pub fn command(&self, script: &Script) -> Command {
        let program = if self.is_other_user {
            script.copy_into(&self.path("scripts"))
        } else {
            script.program.clone()
        };
        let mut words = self
            .wrapper
            .iter()
            .map(|word| {
                which(word)
                    .filter(|_| word == &self.wrapper[0])
                    .unwrap_or(word.into())
            })
            .chain([program]);
        let mut command = Command::new(words.next().unwrap());
        let crate_dir = script
            .crate_dir
            .clone()
            .unwrap_or(self.variables["CARGO_MANIFEST_DIR"].clone().into());
        fs::create_dir_all(&self.variables["OUT_DIR"]).unwrap();
        command
            .args(words)
            .env_clear()
            .envs(&self.variables)
            .env("CARGO_MANIFEST_DIR", &crate_dir)
            .current_dir(crate_dir);
        command
    }

    pub fn run(&self, script: &Script) -> Run {
        Run::of(&mut self.command(script))
    }

    /// Runs the script, and returns how it obtained the library and what `tiny_value` then returns.
    #[track_caller]
    pub fn outcome(&self, script: &Script) -> (String, i32) {
        let run = self.run(script).ok();
        (run.meta("obtained").to_owned(), self.value(&run))
    }

    /// What `tiny_value` returns in a program that is linked as the run says.
    #[track_caller]
    pub fn value(&self, run: &Run) -> i32 {
        self.rust(
            run,
            "unsafe extern \"C\" { safe fn tiny_value() -> i32; } fn main() { print!(\"{}\", tiny_value()) }",
        )
        .parse()
        .unwrap()
    }

    /// Compiles and runs a Rust program with the run's directives. GNU ld links it, since it minds
    /// the order of libraries and rust-lld does not, unless `LINKER` says `lld`.
    #[track_caller]
    pub fn rust(&self, run: &Run, source: &str) -> String {
        Run::of(Command::new(self.rust_program(run, source, &[])).env_clear())
            .ok()
            .stdout
    }

    /// Compiles what [`Self::rust`] would run, with further flags.
    #[track_caller]
    pub fn rust_program(&self, run: &Run, source: &str, flags: &[String]) -> PathBuf {
        let out = Path::new(&self.variables["OUT_DIR"]);
        fs::write(out.join("main.rs"), source).unwrap();
        let mut rustc = Command::new("rustc");
        rustc.current_dir(out).env("OUT_DIR", out).args([
            "--edition=2024",
            "-Awarnings",
            "-Cprefer-dynamic",
            "-Crpath",
            "main.rs",
        ]);
        rustc
            .arg(self.linker_choice())
            .args(run.rustc_flags())
            .args(flags);
        Run::of(&mut rustc).ok();
        out.join("main")
    }

    /// Makes `libyours.a`, a Rust `staticlib` with the run's directives.
    #[track_caller]
    pub fn staticlib(&self, run: &Run, source: &str) -> &Self {
        self.write("yours.rs", source);
        let mut rustc = Command::new("rustc");
        rustc.current_dir(self.path("")).args([
            "--edition=2024",
            "--crate-type=staticlib",
            "yours.rs",
        ]);
        Run::of(rustc.args(run.rustc_flags())).ok();
        self
    }

    /// Like [`Self::value`], with the directives given to a library crate, as a -sys crate's are.
    #[track_caller]
    pub fn value_one_crate_down(&self, run: &Run) -> i32 {
        let out = Path::new(&self.variables["OUT_DIR"]);
        fs::write(
            out.join("sys.rs"),
            "unsafe extern \"C\" { pub safe fn tiny_value() -> i32; }",
        )
        .unwrap();
        fs::write(
            out.join("down.rs"),
            "fn main() { print!(\"{}\", sys::tiny_value()) }",
        )
        .unwrap();
        let rustc = |arguments: &[&str], kinds: &[&str]| {
            let flags = run
                .rustc_flags()
                .into_iter()
                .filter(|flag| kinds.iter().any(|kind| flag.starts_with(kind)));
            Run::of(
                Command::new("rustc")
                    .current_dir(out)
                    .arg("--edition=2024")
                    .args(arguments)
                    .args(flags),
            )
            .ok();
        };
        rustc(&["--crate-type=rlib", "sys.rs"], &["-L", "-l"]);
        rustc(
            &[
                "--extern=sys=libsys.rlib",
                "-Cprefer-dynamic",
                "-Crpath",
                &self.linker_choice(),
                "down.rs",
            ],
            &["-L"],
        );
        // As `cargo run` does.
        let loader_path = run
            .directives("rustc-link-search")
            .join(":")
            .replace("native=", "");
        Run::of(
            Command::new(out.join("down"))
                .env_clear()
                .env("LD_LIBRARY_PATH", loader_path),
        )
        .ok()
        .stdout
        .parse()
        .unwrap()
    }

    /// The flag that has rustc link with GNU ld, or with the linker in `LINKER`.
    pub fn linker_choice(&self) -> String {
        format!(
            "-Clink-arg=-fuse-ld={}",
            self.variables.get("LINKER").map_or("bfd", String::as_str)
        )
    }

    /// Compiles C or C++ for aarch64 with the run's directives, and runs it under qemu-user.
    #[track_caller]
    pub fn on_aarch64(&self, run: &Run, file: &str, source: &str) -> String {
        self.emulated("aarch64", run, file, source)
    }

    /// Like [`Self::on_aarch64`], for the architecture that Debian's cross compilers call `arch`.
    #[track_caller]
    pub fn emulated(&self, arch: &str, run: &Run, file: &str, source: &str) -> String {
        self.write(file, source);
        let mut gcc = Command::new(format!("{arch}-linux-gnu-gcc"));
        gcc.current_dir(self.path("")).args([file, "-o", "cross"]);
        let includes = run
            .directives("metadata")
            .into_iter()
            .filter_map(|pair| pair.split_once('='))
            .filter(|(key, _)| key.ends_with("include"));
        gcc.args(
            includes
                .flat_map(|(_, dirs)| dirs.split(':'))
                .map(|dir| format!("-I{dir}")),
        );
        gcc.args(
            run.directives("rustc-link-search")
                .iter()
                .map(|dir| dir.replace("native=", "-L")),
        );
        for (kind, name) in run
            .directives("rustc-link-lib")
            .iter()
            .map(|lib| lib.split_once('=').unwrap())
        {
            let whole = if kind.contains("+whole-archive") {
                "-Wl,--whole-archive"
            } else {
                "-Wl,--no-whole-archive"
            };
            gcc.args([whole, &format!("-l{name}"), "-Wl,--no-whole-archive"]);
        }
        Run::of(&mut gcc).ok();
        self.sh(&format!("qemu-{arch} -L /usr/{arch}-linux-gnu ./cross"))
    }

    /// Writes a Cargo package in `dir`, locked to the workspace's versions. `{checkout}` in the
    /// manifest's tail is replaced.
    pub fn package(&self, dir: &str, manifest_tail: &str, files: &[(&str, &str)]) -> PathBuf {
        let name = dir.rsplit('/').next().unwrap();
        let tail = manifest_tail.replace("{checkout}", checkout().to_str().unwrap());
        self.write(
            &format!("{dir}/Cargo.toml"),
            format!(
                "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n{tail}"
            ),
        );
        self.write(
            &format!("{dir}/Cargo.lock"),
            fs::read(checkout().join("Cargo.lock")).unwrap(),
        );
        for (file, text) in files {
            self.write(&format!("{dir}/{file}"), text);
        }
        self.path(dir)
    }
}
