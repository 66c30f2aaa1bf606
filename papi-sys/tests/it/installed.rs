//! A PAPI that is already on the machine.

use crate::{compile, example, from_source, script, written_series};
use testkit::{Run, Sandbox, data, require};

#[test]
fn installed_versions_get_their_own_bindings() {
    let conda = data("papi-7.2");
    require!("/usr/include/papi.h", data("papi-7.1"), conda);
    let sandbox = Sandbox::new();
    let set = |with: Sandbox| {
        let run = with.run(&script()).ok();
        (run.meta("obtained").to_owned(), written_series(&sandbox))
    };
    assert_eq!(set(sandbox.clone()), ("system".into(), "7.0"));
    assert_eq!(
        set(sandbox.env("PAPI_DIR", data("papi-7.1/usr"))),
        ("prefix".into(), "7.1")
    );
    sandbox.sh(&format!(
        "mkdir bare bare/lib; cp -r {conda}/include bare; cp {conda}/lib/libpapi.so bare/lib"
    ));
    assert_eq!(
        set(sandbox.env("PAPI_PREFIX", sandbox.path("bare"))),
        ("prefix".into(), "7.2")
    );
    sandbox.sh(
        "sed -i 's/PAPI_VERSION_NUMBER(7,2,0,0)/PAPI_VERSION_NUMBER(7,3,0,0)/' bare/include/papi.h",
    );
    sandbox
        .env("PAPI_DIR", sandbox.path("bare"))
        .run(&script())
        .fails(&["set 7.2: `PAPI_VER_CURRENT` differs", "`bindgen` feature"]);

    let counters = |variables: &[(&str, &str)]| {
        Run::of(&mut example("counters", &sandbox, variables))
            .ok()
            .stdout
    };
    assert!(counters(&[]).starts_with("PAPI 7.0"));
    assert!(counters(&[("PAPI_DIR", &conda)]).starts_with("PAPI 7.2"));
}

#[test]
fn a_named_installation_is_used_when_it_has_the_components() {
    // Debian's PAPI has rocm_smi and sde, and neither io nor net.
    require!("/usr/include/papi.h");
    let sandbox = Sandbox::with_shared_store().env("PAPI_DIR", "/usr");
    let asking = sandbox.env("CARGO_FEATURE_ROCM_SMI", "1");
    for with in [
        asking.clone(),
        asking.env("SYSFORGE_USE", "system"),
        sandbox.env("PAPI_COMPONENTS", "rocm_smi"),
    ] {
        let run = with.run(&script()).ok();
        assert_eq!(
            [
                run.meta("obtained"),
                run.meta("components"),
                &run.warnings()
            ],
            ["prefix", "rocm_smi", ""]
        );
    }

    let lacking = sandbox.env("CARGO_FEATURE_IO", "1");
    let problem =
        "PAPI_DIR=/usr: it was built without the io component, which the `io` feature asks for";
    lacking
        .run(&script())
        .fails(&[problem, "SYSFORGE_PAPI_USE=source"]);
    lacking
        .env("PAPI_NO_VENDOR", "1")
        .run(&script())
        .fails(&[problem]);
}

#[test]
fn a_module_without_a_pc_file_is_used_when_it_has_the_components() {
    let conda = data("papi-7.2");
    require!("/usr/include/papi.h", conda);
    let sandbox = Sandbox::with_shared_store();
    sandbox.sh(&format!(
        "mkdir -p site/lib; cp -r {conda}/include site; cp -a {conda}/lib/libpapi.so* site/lib"
    ));
    let module = sandbox
        .env("CPATH", sandbox.path("site/include"))
        .env("LIBRARY_PATH", sandbox.path("site/lib"));
    for with in [module.clone(), module.env("PAPI_COMPONENTS", "perf_event")] {
        let run = with.run(&script()).ok();
        assert_eq!(
            [run.meta("root"), run.meta("version")],
            [&sandbox.at("site"), "7.2.0.0"]
        );
    }
}

#[test]
fn every_default_component_is_recognised_in_an_archive() {
    let built = from_source();
    let root = built.run(&script()).ok().meta("root").to_owned();
    let sandbox = Sandbox::new()
        .env("PAPI_DIR", root)
        .env("SYSFORGE_USE", "system");
    let all = "appio coretemp infiniband io net perf_event perf_event_uncore sysdetect";
    assert_eq!(
        sandbox
            .env("PAPI_COMPONENTS", all)
            .run(&script())
            .ok()
            .meta("components"),
        all.replace(' ', ",")
    );
    sandbox
        .env("PAPI_COMPONENTS", "cuda")
        .run(&script())
        .fails(&["without the cuda component"]);
}

#[test]
fn libpfm_is_linked_exactly_where_libpapi_lacks_it() {
    require!(data("papi-static"));
    let libraries = |run: &Run| run.directives("rustc-link-lib").join(" ");
    assert_eq!(
        libraries(&from_source().run(&script()).ok()),
        "static=papi dylib=dl dylib=pthread"
    );

    let sandbox = Sandbox::new().env("PAPI_STATIC", "1");
    sandbox.sh(&format!("cp -r {} debian", data("papi-static/usr")));
    let named = sandbox.env("PAPI_DIR", sandbox.path("debian"));
    let run = named.run(&script()).ok();
    assert!(
        libraries(&run).starts_with("static=papi static=pfm "),
        "{}",
        libraries(&run)
    );
    compile(&sandbox, &run, "list", &[]);
    assert!(sandbox.sh("./list").contains("perf_event"));

    // No libpfm is installed for aarch64, whatever this machine has for itself.
    require!("aarch64-linux-gnu-gcc");
    sandbox.sh("mkdir -p arm/lib; cp -r debian/include arm
        echo 'int pfm_initialize(void); int f(void) { return pfm_initialize(); }' | aarch64-linux-gnu-gcc -c -xc - -o f.o
        aarch64-linux-gnu-ar rcs arm/lib/libpapi.a f.o");
    let cross = sandbox
        .target("aarch64-unknown-linux-gnu")
        .env("PAPI_DIR", sandbox.path("arm"));
    cross.run(&script()).fails(&[
        "libpapi.a uses `pfm_initialize`, and there is no libpfm.a",
        "install libpfm4-dev",
    ]);
}

#[test]
fn debians_static_papi_links_or_is_passed_over_for_want_of_libpfm() {
    require!("/usr/include/papi.h");
    let sandbox = Sandbox::new()
        .env("PAPI_STATIC", "1")
        .env("SYSFORGE_USE", "system");
    let run = sandbox.run(&script());
    if sandbox.sh("cc -print-file-name=libpfm.a") == "libpfm.a" {
        run.fails(&[
            "pkg-config: ",
            "libpapi.a uses `pfm_",
            "install libpfm4-dev",
        ]);
    } else {
        compile(&sandbox, &run.ok(), "list", &[]);
    }
}
