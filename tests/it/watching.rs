//! Whatever any process of a build looks up counts, also where it finds nothing.

use crate::got;
use testkit::{Sandbox, Script, require, require_namespaces, script};

/// `tiny`, built with CMake if `CMAKE_LINES` is set, and else with make.
pub(crate) fn recipe() -> Script {
    script! {
        let build: Build = if arg("CMAKE_LINES").is_empty() { Make::new().into() } else { CMake::new().into() };
        tiny().build_with(build).link()?;
    }
}

/// A sandbox whose Makefile starts with `lines`. `@` stands for the sandbox's directory there.
pub(crate) fn with_makefile(lines: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let lines = lines.replace('@', sandbox.at("").trim_end_matches('/'));
    sandbox.write(
        "crate/tiny/Makefile",
        format!("all:\n{lines}\n{}", sandbox.read("crate/tiny/Makefile")),
    );
    sandbox
}

/// A sandbox whose Makefile gives `tiny` the value that the shell command prints.
pub(crate) fn with_value_from(command: &str) -> Sandbox {
    with_makefile(&format!("DEFINES := -DV=$(shell {command})"))
}

/// A sandbox in which CMake runs `lines`, and `tiny` returns the variable `V`.
fn with_cmake(lines: &str) -> Sandbox {
    let sandbox = Sandbox::new().env("CMAKE_LINES", "1");
    let lines = lines.replace('@', sandbox.at("").trim_end_matches('/'));
    let project = sandbox.read("crate/tiny/CMakeLists.txt");
    let text =
        format!("{project}\nset(V 2)\n{lines}\ntarget_compile_definitions(tiny PRIVATE V=${{V}})");
    sandbox.write("crate/tiny/CMakeLists.txt", text);
    sandbox
}

/// Asserts that `tiny` returns 2 after the shell command `before`, also from the store after
/// `unrelated`, and 3 after `after`.
#[track_caller]
fn follows(sandbox: &Sandbox, before: &str, unrelated: &str, after: &str) {
    sandbox.sh(&format!("mkdir -p sdk; {before}"));
    assert_eq!(sandbox.outcome(&recipe()), got("built", 2), "{before}");
    sandbox.sh(unrelated);
    assert_eq!(
        sandbox.run(&recipe()).ok().meta("obtained"),
        "store",
        "{unrelated}"
    );
    sandbox.sh(after);
    assert_eq!(sandbox.outcome(&recipe()), got("built", 3), "{after}");
}

const TWO: &str = "echo 2 >sdk/v";
const THREE: &str = "echo 3 >sdk/v";
const OTHER: &str = "touch sdk/other";

#[test]
fn what_make_and_its_commands_look_up_counts() {
    follows(
        &with_makefile("-include @/sdk/site.mk\nDEFINES ?= -DV=2"),
        ":",
        ":",
        "echo DEFINES=-DV=3 >sdk/site.mk",
    );
    follows(
        &with_makefile("DEFINES := -DV=$(words $(wildcard @/sdk/*))"),
        "touch sdk/a sdk/b",
        "echo x >sdk/a",
        OTHER,
    );
    let linked = with_makefile("DEFINES := -DV=$(notdir $(realpath @/sdk/now))");
    follows(
        &linked,
        "touch sdk/2 sdk/3; ln -s 2 sdk/now",
        OTHER,
        "ln -sf 3 sdk/now",
    );
    let entered = with_value_from("cd @/now && cat v");
    follows(
        &entered,
        "echo 2 >sdk/v; ln -s sdk now",
        OTHER,
        "mkdir new; echo 3 >new/v; ln -sfn new now",
    );
    follows(
        &with_value_from("ln -sfn @/sdk way; cat way/v"),
        TWO,
        OTHER,
        THREE,
    );
    follows(
        &with_value_from("test -x @/sdk/v && echo 3 || echo 2"),
        TWO,
        OTHER,
        "chmod +x sdk/v",
    );
    follows(
        &with_value_from("cat $$HOME/v"),
        "echo 2 >home/v",
        "touch home/other",
        "echo 3 >home/v",
    );
}

#[test]
fn a_generator_counts_with_what_it_reads_and_loads() {
    require!("python3");
    let reader = r#"echo '#include <stdio.h>
        int main(int n, char **w) { putchar(getc(fopen(w[1], "r"))); }' | cc -static -x c - -o sdk/read"#;
    follows(
        &with_value_from("@/sdk/read @/sdk/v"),
        &format!("{reader}; {TWO}"),
        OTHER,
        THREE,
    );

    let library = |dir: &str, value: u32| {
        format!(
            "mkdir -p {dir}; echo 'int v(void) {{ return {value}; }}' | cc -shared -fPIC -x c - -o {dir}/libv.so"
        )
    };
    let program = r#"echo 'int v(void); int main() { __builtin_printf("%d", v()); }' | cc -x c - -Lsdk -lv -o bin/print-v"#;
    let loader = with_value_from("print-v");
    let with = loader.env("LD_LIBRARY_PATH", loader.path("sdk"));
    follows(
        &with,
        &format!("{}; {program}", library("sdk", 2)),
        OTHER,
        &library("sdk", 3),
    );
    loader.sh(&library("newer", 4));
    assert_eq!(
        loader
            .env("LD_LIBRARY_PATH", loader.path("newer"))
            .outcome(&recipe()),
        got("built", 4)
    );

    let python = with_value_from("python3 -c 'import site_v'");
    let with = python.env("PYTHONPATH", python.path("sdk"));
    follows(
        &with,
        "echo 'print(2)' >sdk/site_v.py",
        ":",
        "echo 'print(3)' >sdk/site_v.py",
    );
    python.write("newer/site_v.py", "print(4)");
    assert_eq!(
        python
            .env("PYTHONPATH", python.path("newer"))
            .outcome(&recipe()),
        got("built", 4)
    );
}

#[test]
fn another_path_or_home_counts_only_where_it_leads_elsewhere() {
    let sandbox = with_value_from("sdk-config || echo 1");
    let with = |dirs: &[&str]| {
        let dirs: Vec<String> = dirs.iter().map(|dir| sandbox.at(dir)).collect();
        sandbox.env("PATH", format!("{}:/usr/bin", dirs.join(":")))
    };
    // The two scripts are alike, and answer by where they are.
    sandbox.sh("mkdir 2 3; echo 'basename ${0%/*}' | tee 2/sdk-config >3/sdk-config; chmod +x ?/sdk-config");
    assert_eq!(with(&["bin"]).outcome(&recipe()), got("built", 1));
    assert_eq!(with(&["2"]).outcome(&recipe()), got("built", 2));
    assert_eq!(with(&["3", "2"]).outcome(&recipe()), got("built", 3));
    assert_eq!(
        with(&["home", "2", "3"])
            .env("HOME", sandbox.path("3"))
            .outcome(&recipe()),
        got("store", 2)
    );

    let sandbox = with_value_from("cat $$HOME/v || echo 1");
    sandbox.write("alice/v", "2").write("bob/v", "3");
    for (home, value) in [("home", 1), ("alice", 2), ("bob", 3)] {
        assert_eq!(
            sandbox.env("HOME", sandbox.path(home)).outcome(&recipe()),
            got("built", value)
        );
    }
}

#[test]
fn of_the_directories_that_cmake_searches_only_the_names_sought_count() {
    require!("cmake");
    let library = with_cmake("find_library(OPT NAMES opt HINTS @/sdk)\nif(OPT)\nset(V 3)\nendif()");
    follows(
        &library,
        ":",
        "touch sdk/libother.so sdk/libopt.so.1",
        "touch sdk/libopt.so",
    );
    let log = library.sh("cat store/v3/builds/*/build.log");
    assert!(
        log.contains("Configuring done") && !log.contains("\"args\""),
        "{log}"
    );

    let package = with_cmake("find_package(Kit QUIET HINTS @/sdk)");
    let install = |prefix: &str, value: u32| {
        format!(
            "mkdir -p {prefix}/bin {prefix}/lib/cmake/Kit; echo 'set(V {value})' >{prefix}/lib/cmake/Kit/KitConfig.cmake"
        )
    };
    follows(
        &package,
        ":",
        "mkdir -p sdk/lib/cmake/Other sdk/share",
        &install("sdk", 3),
    );
    // CMake also searches beside each directory on PATH, as after `module load`.
    package.sh(&format!(
        "rm -r sdk/lib; {}; {}",
        install("four", 4),
        install("five", 5)
    ));
    for (prefix, value) in [("four", 4), ("five", 5)] {
        let path = format!("{}/bin:/usr/bin", package.at(prefix));
        assert_eq!(
            package.env("PATH", path).outcome(&recipe()),
            got("built", value)
        );
    }

    let globbed =
        with_cmake("find_library(OPT opt HINTS @/sdk)\nfile(GLOB ALL @/sdk/*)\nlist(LENGTH ALL V)");
    follows(&globbed, "touch sdk/a sdk/b", "echo x >sdk/a", OTHER);
}

#[test]
fn of_other_modules_only_one_that_provides_the_absent_one_counts() {
    require!("pkgconf");
    let sandbox = with_value_from("pkgconf --exists opt && echo 3 || echo 2");
    let module = |name: &str, more: &str| {
        format!("printf 'Name: x\\nDescription: x\\nVersion: 1\\n{more}' >sdk/{name}.pc")
    };
    let with = sandbox.env("PKG_CONFIG_PATH", sandbox.path("sdk"));
    let unrelated = format!("rm sdk/a.pc; {}", module("b", ""));
    follows(
        &with,
        &module("a", ""),
        &unrelated,
        &module("c", "Provides: opt = 1"),
    );
    sandbox.sh("rm -r store sdk");
    follows(&with, ":", ":", &module("opt", ""));
}

#[test]
fn the_systems_headers_in_a_dependency_file_do_not_make_their_directories_count() {
    let sandbox = with_makefile("DEFINES := -MD -include stdio.h");
    sandbox.sh("echo '-include tiny.d' >>crate/tiny/Makefile; sed -i 's/^install:/& libtiny.a/' crate/tiny/Makefile");
    assert_eq!(sandbox.outcome(&recipe()), got("built", 1));
    let read = sandbox.sh("cat store/v3/builds/*/read.txt");
    assert!(
        read.contains("/usr/include/stdio.h") && !read.contains("listing:"),
        "{read}"
    );
}

#[test]
fn the_flags_of_a_watched_gcc_also_suit_another_compiler() {
    require!("clang", "cmake");
    let recipe = script! {
        tiny().build_with(CMake::new().define("CMAKE_C_COMPILER", "clang")).link()?;
    };
    assert_eq!(Sandbox::new().outcome(&recipe), got("built", 1));
    let with_two_compilers =
        with_makefile("all: second.o\nsecond.o:\n\tclang $$CFLAGS -c tiny.c -o second.o");
    assert_eq!(with_two_compilers.outcome(&self::recipe()), got("built", 1));
}

#[test]
fn a_header_counts_through_sccache_and_distcc() {
    require!("sccache", "distcc", "distccd");
    let sandbox = with_makefile("DEFINES := -I@/first -I@/sdk -include v.h");
    let (two, three) = (
        "echo '#define V 2' >sdk/v.h",
        "mkdir first; echo '#define V 3' >first/v.h",
    );

    let with = sandbox
        .env("SYSFORGE_LAUNCHER", "sccache")
        .env("SCCACHE_DIR", sandbox.path("sccache"));
    let port = testkit::free_port().to_string();
    let with = with
        .env("SCCACHE_SERVER_PORT", &port)
        .env("SCCACHE_IDLE_TIMEOUT", "60");
    follows(&with, two, OTHER, three);
    let report = sandbox.sh(&format!("SCCACHE_SERVER_PORT={port} sccache --stop-server"));
    assert!(
        report.split_whitespace().take(4).any(|word| word == "2") || report.contains(" 2\n"),
        "{report}"
    );

    sandbox.sh("rm -r store first; chmod 777 origin");
    let port = testkit::free_port();
    let listen = format!(
        "--listen 127.0.0.1 --port {port} --allow 127.0.0.1 --enable-tcp-insecure --lifetime 120"
    );
    sandbox.sh(&format!(
        "distccd --daemon {listen} --verbose --log-file $PWD/origin/log >/dev/null 2>&1"
    ));
    let with = sandbox
        .env("CC", "distcc gcc")
        .env("DISTCC_HOSTS", format!("127.0.0.1:{port}"));
    follows(&with.env("DISTCC_FALLBACK", "0"), two, OTHER, three);
    assert!(
        sandbox.read("origin/log").contains("COMPILE_OK"),
        "{}",
        sandbox.read("origin/log")
    );
}

/// The same sandbox, on a processor whose description has gone through `sed`.
fn on_other_processor(sandbox: &Sandbox, edit: &str) -> Sandbox {
    sandbox.sh(&format!("sed -E '{edit}' /proc/cpuinfo >cpuinfo"));
    let mount = format!(
        "mount --bind {} /proc/cpuinfo && exec \"$0\"",
        sandbox.at("cpuinfo")
    );
    sandbox.under(&["unshare", "-rm", "sh", "-c", &mount])
}

#[test]
fn a_build_that_may_have_chosen_instructions_stays_on_processors_that_have_them() {
    require_namespaces!();
    const FEWER: &str = "s/ (sse4_2|asimd)( |$)/ /";
    const MORE: &str = "s/^(flags|Features).*/& avx_next/";
    for (command, on_lesser, on_greater) in [
        ("echo 2", "store", "store"),
        (
            "echo 'int main() {}' | $(CC) -x c - -o try && ./try && echo 2",
            "built",
            "store",
        ),
        ("grep -q . /proc/cpuinfo && echo 2", "built", "built"),
        (
            "$(CC) -march=native -E -x c /dev/null >/dev/null && echo 2",
            "built",
            "built",
        ),
    ] {
        for (edit, expected) in [(FEWER, on_lesser), (MORE, on_greater)] {
            let sandbox = with_value_from(command);
            sandbox.run(&recipe()).ok();
            let run = on_other_processor(&sandbox, edit).run(&recipe()).ok();
            assert_eq!(run.meta("obtained"), expected, "{command}, {edit}");
        }
    }
}

#[test]
fn a_build_that_went_on_after_a_kill_or_a_full_disk_is_not_stored() {
    require_namespaces!();
    let is_rebuilt = |sandbox: &Sandbox, warning: &str, script: &Sandbox| {
        let run = script.run(&recipe()).ok();
        assert!(run.warnings().contains(warning), "{}", run.warnings());
        assert!(
            run.directives("rerun-if-changed")
                .iter()
                .any(|path| !std::path::Path::new(path).exists())
        );
        assert_eq!(
            (sandbox.value(&run), sandbox.stored("builds").len()),
            (2, 0)
        );
        assert_eq!(sandbox.outcome(&recipe()), got("built", 3));
    };
    let killed =
        with_value_from("sh -c 'test ! -e @/short-of-memory || kill -9 $$$$' && echo 3 || echo 2");
    killed.write("short-of-memory", "");
    let once = killed.under(&[
        "sh",
        "-c",
        &format!("\"$0\" && rm {}", killed.at("short-of-memory")),
    ]);
    is_rebuilt(&killed, "signal 9", &once);

    let full = with_value_from(
        "echo 'char big[1 << 20] = {1};' | $(CC) -x c - -shared -o big.so && echo 3 || echo 2",
    );
    let full = full.env("TMPDIR", full.path("origin"));
    let mount = "mount -t tmpfs -o size=256k none \"$TMPDIR\" && exec \"$0\"";
    is_rebuilt(
        &full,
        "was full",
        &full.under(&["unshare", "-rm", "sh", "-c", mount]),
    );
}

#[test]
fn it_works_without_root_and_below_another_listener() {
    let sandbox = with_value_from("cat @/sdk/v");
    sandbox.sh("mkdir store; chmod 777 store");
    follows(&sandbox.unprivileged(), TWO, OTHER, THREE);
    follows(
        &with_value_from("cat @/sdk/v").refusing("listener"),
        TWO,
        OTHER,
        THREE,
    );
}

#[test]
fn an_unwatched_build_serves_only_its_own_target_directory_unless_the_key_is_trusted() {
    let sandbox = Sandbox::new();
    let at = |sandbox: &Sandbox, out: &str| {
        sandbox
            .env("OUT_DIR", sandbox.path(out))
            .outcome(&recipe())
            .0
    };
    let unwatched = sandbox.refusing("ptrace");
    assert_eq!(
        ["a", "a", "b"].map(|out| at(&unwatched, out)),
        ["built", "store", "built"]
    );
    assert!(sandbox.stored("builds").is_empty());

    let trusting = unwatched.env("SYSFORGE_TRUST_KEY", "1");
    assert_eq!(["c", "d"].map(|out| at(&trusting, out)), ["built", "store"]);
    // Others do not take it, but a watched build serves everyone.
    assert_eq!(
        [at(&unwatched, "e"), at(&sandbox, "f"), at(&unwatched, "g")],
        ["built", "built", "store"]
    );
}

#[test]
fn an_unwatched_build_still_follows_what_its_recipe_names() {
    let sandbox = Sandbox::new().refusing("ptrace");
    let recipe = script! { tiny().build_with(Make::new().var("DEFINES", "-include $(SITE)").var_path("SITE", "v.h")).link()?; };
    for value in [2, 3] {
        assert_eq!(
            sandbox
                .write("crate/v.h", format!("#define V {value}"))
                .outcome(&recipe),
            got("built", value)
        );
    }
}
